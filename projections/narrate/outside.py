"""Telling what an outside agent says."""

from toedac.domain import events as ev
from toedac.domain.text import both_ends, count, shorten
from toedac.projections.narrate.phrases import Line, tells, what_was_tried


@tells(ev.TurnedBack)
def _(event: ev.TurnedBack) -> Line:
    return "agent", "takes another look"


@tells(ev.AgentObserved)
def _(event: ev.AgentObserved) -> Line:
    parts = [f"says: {'; '.join(event.facts)}"] if event.facts else []
    parts += [f"asks for {count(len(event.probes), 'probe')}"] if event.probes else []
    parts += [f"not granted: {', '.join(event.refused)}"] if event.refused else []
    return "agent", "; ".join(parts) or "asks for the facts"


@tells(ev.AgentEstimated)
def _(event: ev.AgentEstimated) -> Line:
    return (
        "agent",
        f"sees risks: {'; '.join(event.risks)}" if event.risks else "asks for a forecast",
    )


@tells(ev.AgentPlanned)
def _(event: ev.AgentPlanned) -> Line:
    return "agent", f"plans: {', '.join(step.id for step in event.steps) or 'nothing more'}"


@tells(ev.CriteriaAdded)
def _(event: ev.CriteriaAdded) -> Line:
    names = ", ".join(criterion.id for criterion in event.criteria)
    return "target", f"the agent {'added' if event.granted else 'asks to add'} {names}"


@tells(ev.AgentActed)
def _(event: ev.AgentActed) -> Line:
    if failure := event.failure:
        return event.action, f"reported as failed: {failure.headline} [{failure.failure_class}]"
    what = event.said or event.command
    return event.action, "reported as done" + f": {what}" * bool(what)


@tells(ev.AgentHandled)
def _(event: ev.AgentHandled) -> Line:
    tried = event.tried
    how = "worked" if tried.recovered else "did not help"
    return event.action, f"reported that {shorten(what_was_tried(tried.strategy, tried.fix))} {how}"


@tells(ev.Claimed)
def _(event: ev.Claimed) -> Line:
    said = f', saying "{both_ends(event.said, 160)}"' if event.said else ""
    return "agent", f"claim {event.number}: done{said}"


@tells(ev.HandedBack)
def _(event: ev.HandedBack) -> Line:
    return "task", "the owner asked for a check" if event.check else "the owner resumed it"


@tells(ev.TaskTaken)
def _(event: ev.TaskTaken) -> Line:
    return "agent", f"its conversation {shorten(event.holder.conversation, 40)} has the task"


@tells(ev.Moved)
def _(event: ev.Moved) -> Line:
    return "agent", f"has moved to {shorten(event.workspace, 500)}"


@tells(ev.FilesAccepted)
def _(event: ev.FilesAccepted) -> Line:
    return "target", "the owner accepted the protected files as they are"
