"""Telling the six phases."""

from toedac.domain import events as ev
from toedac.domain.base import format_duration
from toedac.domain.text import SHORT_ID, both_ends, count
from toedac.domain.variables import concealed
from toedac.projections.narrate.phrases import Line, cost, how_it_ended, in_words, outlook, tells


@tells(ev.TaskCreated)
def _(event: ev.TaskCreated) -> Line:
    if (heritage := event.heritage) is None:
        return "task", event.spec.target.goal
    kept = count(len(heritage.criteria), "criterion", "criteria")
    dropped = ", ".join(dict.fromkeys(proof.id for proof in heritage.dropped))
    taken = f"follows {heritage.follows[:SHORT_ID]}, inherits {kept}"
    return "task", f"{event.spec.target.goal} ({taken}{f', drops {dropped}' * bool(dropped)})"


@tells(ev.TargetProposed)
def _(event: ev.TargetProposed) -> Line:
    criteria = ", ".join(criterion.id for criterion in event.target.criteria)
    return "target", f"proposed: {event.target.goal}, proven by {criteria}"


@tells(ev.TargetFixed)
def _(event: ev.TargetFixed) -> Line:
    criteria = count(len(event.criteria), "criterion", "criteria")
    return "target", "; ".join(
        (f"{criteria} to prove: {', '.join(event.criteria)}", *event.omissions)
    )


@tells(ev.ProbesChosen)
def _(event: ev.ProbesChosen) -> Line:
    refused = f"; not granted: {', '.join(event.refused)}" if event.refused else ""
    return "facts", f"the reasoner chose {count(len(event.probes), 'probe')}{refused}"


@tells(ev.Observed)
def _(event: ev.Observed) -> Line:
    return "facts", f"{count(event.probes, 'probe')} run" if event.probes else "nothing to probe"


@tells(ev.Estimated)
def _(event: ev.Estimated) -> Line:
    first = f"{event.verdict}: {outlook(event.forecast)}"
    return "task", "; ".join(filter(None, (first, event.question, *event.risks)))


@tells(ev.Planned)
def _(event: ev.Planned) -> Line:
    if event.source == "agent":
        return "plan", "the outside agent does the work"
    if not event.actions:
        return "plan", "no actions to run, so the criteria are only checked"
    source = "as written in the task" if event.source == "file" else "from the reasoner"
    added = [f"added criterion {criterion.id}" for criterion in event.criteria]
    return "plan", "; ".join(
        (f"{count(event.actions, 'action')}, {source}", *added, *event.remarks)
    )


@tells(ev.ReasonerCalled)
def _(event: ev.ReasonerCalled) -> Line:
    failed = f" failed: {event.error} [{event.failure_class}]" if event.error else ""
    took = f"{format_duration(event.seconds)}{cost(event.usage)}"
    return "reasoner", f"{event.purpose} ({event.reasoner}, {took}){failed}"


@tells(ev.AttemptStarted)
def _(event: ev.AttemptStarted) -> Line:
    again = f"attempt {event.key.number}: " if event.key.number > 1 else ""
    again = f"round {event.key.round}, {again or 'again: '}" if event.key.round > 1 else again
    child = f" as {event.child[:SHORT_ID]}" if event.child else ""
    return event.key.action, f"{again.replace(', again', '')}{event.command}{child}"


@tells(ev.AttemptFinished)
def _(event: ev.AttemptFinished) -> Line:
    how = "ran" if event.ok and event.exit_code is None else how_it_ended(event.exit_code)
    said = f', saying "{both_ends(event.said, 160)}"' if event.said else ""
    outputs = "".join(f", {name}={value}" for name, value in concealed(event.outputs).items())
    return (
        event.key.action,
        f"{how} ({format_duration(event.seconds)}{cost(event.usage)}){outputs}{said}",
    )


@tells(ev.ActionChecked)
def _(event: ev.ActionChecked) -> Line:
    return event.key.action, "; ".join((_verdict(event), *event.omissions))


def _verdict(event: ev.ActionChecked) -> str:
    if not event.passed:
        unmet = sum(not result.proven for result in event.results)
        if not unmet:
            return "its metric could not be measured"
        return f"{unmet} of {count(len(event.results), 'expectation')} not met"
    if event.broken_turn:
        return "its turn ended badly, but the criteria decide about its work"
    if event.after_crash:
        return "its checks show that the lost attempt did the work"
    later = f" on attempt {event.key.number}" if event.key.number > 1 else ""
    stored = f", {count(len(event.artifacts), 'artifact')} stored" if event.artifacts else ""
    return f"passed{later}{stored}"


@tells(ev.Surveyed)
def _(event: ev.Surveyed) -> Line:
    met = sum(result.proven for result in event.results.values())
    when = "at the start" if event.baseline else "so far"
    return "target", f"{met} of {count(len(event.results), 'criterion', 'criteria')} met {when}"


@tells(ev.TargetChecked)
def _(event: ev.TargetChecked) -> Line:
    met = sum(result.proven for result in event.results.values())
    text = f"{met} of {count(len(event.results), 'criterion', 'criteria')} met"
    if event.protected_changes:
        text += f", but protected files changed: {', '.join(event.protected_changes)}"
    elif event.doubtful_changes:
        text += f"; a check may rest on {', '.join(event.doubtful_changes)}"
    return "target", text


@tells(ev.Measured)
def _(event: ev.Measured) -> Line:
    verdicts = {"continue": "", "plateau": ", a plateau", "met": ", and the criteria are met"}
    return (
        event.action or "metric",
        f"round {event.round}: {event.value:.6g}{verdicts[event.verdict]}",
    )


@tells(ev.ChildReturned)
def _(event: ev.ChildReturned) -> Line:
    missing = f": {', '.join(event.missing)}" if event.status == "insufficient_evidence" else ""
    more = f"; {event.not_passed_up:,} more of its files are only in its own evidence"
    missing += more * bool(event.not_passed_up)
    return (
        event.action,
        f"child {event.child[:SHORT_ID]} returned {in_words(event.status)}{missing}",
    )


@tells(ev.Allotted)
def _(event: ev.Allotted) -> Line:
    return "task", f"its parent raised its time to {format_duration(event.time)}"


tells(ev.Amended)(lambda event: ("task", f"amended: {event.spec.target.goal}"))
tells(ev.Probed)(lambda event: (event.probe, event.result.detail))
tells(ev.RoundStarted)(lambda event: (event.action or "plan", f"round {event.round} begins"))
tells(ev.ChildContinued)(lambda event: (event.action, "its child goes on"))
tells(ev.ChildAwaited)(lambda event: (event.action, "waits until its child has an answer"))
