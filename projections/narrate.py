"""Telling an event in words: what it is about, and what happened."""

from collections.abc import Callable
from typing import Any, TypeVar

from toedac.domain import events as ev
from toedac.domain.base import format_duration
from toedac.domain.failures import Candidate
from toedac.domain.phases import name_of
from toedac.domain.record import Record
from toedac.domain.text import SHORT_ID, count, shorten

E = TypeVar("E", bound=ev.Event)
Line = tuple[str, str]
TELLERS: dict[type[ev.Event], Callable[[Any], Line]] = {}


def narrate(record: Record[ev.Event]) -> Line:
    subject, summary = TELLERS[type(record.data)](record.data)
    return subject, shorten(summary, 400)


def track_record(candidate: Candidate) -> str:
    """How a candidate did before, or nothing if it is new."""
    if not candidate.tried:
        return ""
    text = f"worked {candidate.recovered} of {count(candidate.tried, 'time')} on this failure"
    last = candidate.precedents[0].task[:SHORT_ID] if candidate.precedents else None
    return f"{text} (last in task {last})" if last else text


def _tells(kind: type[E]) -> Callable[[Callable[[E], Line]], None]:
    def register(teller: Callable[[E], Line]) -> None:
        TELLERS[kind] = teller

    return register


def _words(name: str) -> str:
    return name.replace("_", " ")


def _ended(exit_code: int | None) -> str:
    return "was stopped" if exit_code is None else f"exited with {exit_code}"


@_tells(ev.TaskCreated)
def _(event: ev.TaskCreated) -> Line:
    return "task", event.spec.target.goal


@_tells(ev.SessionStarted)
def _(event: ev.SessionStarted) -> Line:
    taken = ", taking over from a runner that was cut off" if event.takeover else ""
    return "task", f"session {event.epoch} started as process {event.runner.pid}{taken}"


@_tells(ev.TargetFixed)
def _(event: ev.TargetFixed) -> Line:
    criteria = count(len(event.criteria), "criterion", "criteria")
    return "target", f"{criteria} to prove: {', '.join(event.criteria)}"


@_tells(ev.Probed)
def _(event: ev.Probed) -> Line:
    return event.probe, event.result.detail


@_tells(ev.Observed)
def _(event: ev.Observed) -> Line:
    return "facts", f"{count(event.probes, 'probe')} run" if event.probes else "nothing to probe"


@_tells(ev.Estimated)
def _(event: ev.Estimated) -> Line:
    similar = event.forecast.similar
    if not similar:
        return "task", "; ".join(("go: no similar task in experience", *event.risks))
    completed = sum(task.status == "completed" for task in similar)
    seen = f"go: {completed} of {count(len(similar), 'similar task')} completed"
    return "task", "; ".join((seen, *event.risks))


@_tells(ev.Planned)
def _(event: ev.Planned) -> Line:
    if not event.actions:
        return "plan", "no actions, so the criteria are only checked"
    return "plan", f"{count(event.actions, 'action')}, as written in the task"


@_tells(ev.HandlingStarted)
def _(event: ev.HandlingStarted) -> Line:
    handling, chosen = event.handling, event.handling.chosen
    if chosen.strategy == "human-interrupt":
        return name_of(handling.step), "ask the owner"
    what = str(chosen.fix) if chosen.fix else f"try again in {format_duration(handling.delay)}"
    untried = "written in the task, and new to this failure" if chosen.fix else "it may pass"
    return name_of(handling.step), f"{what}: {track_record(chosen) or untried}"


@_tells(ev.GaveUp)
def _(event: ev.GaveUp) -> Line:
    return name_of(event.step), "nothing is left to try"


@_tells(ev.AttemptStarted)
def _(event: ev.AttemptStarted) -> Line:
    again = f"attempt {event.key.number}: " if event.key.number > 1 else ""
    return event.key.action, f"{again}{event.command}"


@_tells(ev.AttemptFinished)
def _(event: ev.AttemptFinished) -> Line:
    how = "ran" if event.ok and event.exit_code is None else _ended(event.exit_code)
    outputs = "".join(f", {name}={value}" for name, value in event.outputs.items())
    return event.key.action, f"{how} ({format_duration(event.seconds)}){outputs}"


@_tells(ev.EffectLost)
def _(event: ev.EffectLost) -> Line:
    return name_of(event.step), f"outcome unknown: {event.cause}"


@_tells(ev.ServiceDown)
def _(event: ev.ServiceDown) -> Line:
    return event.action, "the service is no longer up"


@_tells(ev.FixStarted)
def _(event: ev.FixStarted) -> Line:
    return name_of(event.step), f"fix: {event.command}"


@_tells(ev.FixFinished)
def _(event: ev.FixFinished) -> Line:
    return name_of(event.step), f"the fix {_ended(event.exit_code)}"


@_tells(ev.ActionChecked)
def _(event: ev.ActionChecked) -> Line:
    if not event.passed:
        unmet = sum(not result.proven for result in event.results)
        return event.key.action, f"{unmet} of {count(len(event.results), 'expectation')} not met"
    if event.after_crash:
        return event.key.action, "its checks show that the lost attempt did the work"
    later = f" on attempt {event.key.number}" if event.key.number > 1 else ""
    stored = f", {count(len(event.artifacts), 'artifact')} stored" if event.artifacts else ""
    return event.key.action, f"passed{later}{stored}"


@_tells(ev.TargetChecked)
def _(event: ev.TargetChecked) -> Line:
    met = sum(result.proven for result in event.results.values())
    text = f"{met} of {count(len(event.results), 'criterion', 'criteria')} met"
    if event.protected_changes:
        text += f", but protected files changed: {', '.join(event.protected_changes)}"
    return "target", text


@_tells(ev.FailureRecorded)
def _(event: ev.FailureRecorded) -> Line:
    failure = event.failure
    what = "the fix failed" if event.of_fix else "failed"
    return name_of(event.step), f"{what}: {failure.headline} [{failure.failure_class}]"


OUTCOMES = {
    "recovered": "worked",
    "changed": "led to a different failure",
    "unchanged": "did not help",
    "fix_failed": "could not be carried out",
    "rejected": "was answered with no",
    "abandoned": "was dropped",
}


@_tells(ev.HandlingFinished)
def _(event: ev.HandlingFinished) -> Line:
    asked = event.strategy == "human-interrupt"
    what = str(event.fix) if event.fix else "asking" if asked else "trying again"
    return name_of(event.step), f"{shorten(what, 120)} {OUTCOMES[event.outcome]}"


@_tells(ev.RequestOpened)
def _(event: ev.RequestOpened) -> Line:
    request = event.request
    subject = name_of(request.step) if request.step else "task"
    return subject, f"request {request.id[:SHORT_ID]}: {request.question.splitlines()[0]}"


@_tells(ev.RequestAnswered)
def _(event: ev.RequestAnswered) -> Line:
    answer = event.answer
    parts = [f"answered: {answer.verdict}"]
    if answer.fix:
        parts.append(f"run {answer.fix}")
    if budget := answer.budget:
        parts.append(f"{count(budget.attempts, 'attempt')} and {format_duration(budget.time)}")
    if answer.text:
        parts.append(f'"{answer.text}"')
    return name_of(event.step) if event.step else "task", ", ".join(parts)


@_tells(ev.RequestWithdrawn)
def _(event: ev.RequestWithdrawn) -> Line:
    return "task", f"request {event.request[:SHORT_ID]} needs no answer any more"


@_tells(ev.Stopping)
def _(event: ev.Stopping) -> Line:
    return "task", f"stopping: {event.detail}"


@_tells(ev.UndoStarted)
def _(event: ev.UndoStarted) -> Line:
    return event.action, f"undo: {event.command}"


@_tells(ev.UndoFinished)
def _(event: ev.UndoFinished) -> Line:
    failed = f"the undo failed: it {_ended(event.exit_code)}"
    return event.action, "undone" if event.exit_code == 0 else failed


@_tells(ev.Suspended)
def _(event: ev.Suspended) -> Line:
    missing = f": {', '.join(event.missing)}" if event.missing else ""
    return "task", f"{_words(event.status)} ({_words(event.reason)}){missing}"


@_tells(ev.Ended)
def _(event: ev.Ended) -> Line:
    why = "" if event.reason == event.status else f" ({_words(event.reason)})"
    return "task", f"{event.status} after {format_duration(event.seconds)}{why}"
