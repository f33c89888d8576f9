"""Telling requests, sessions and endings."""

from datetime import UTC

from toedac.domain import events as ev
from toedac.domain.base import format_duration
from toedac.domain.phases import name_of
from toedac.domain.text import SHORT_ID
from toedac.projections.narrate.phrases import Line, in_words, tells, undo_fate


@tells(ev.SessionStarted)
def _(event: ev.SessionStarted) -> Line:
    taken = ", taking over from a runner that was cut off" if event.takeover else ""
    return "task", f"session {event.epoch} started as process {event.runner.pid}{taken}"


@tells(ev.RequestOpened)
def _(event: ev.RequestOpened) -> Line:
    request = event.request
    subject = name_of(request.step) if request.step else "task"
    return subject, f"request {request.id[:SHORT_ID]}: {request.question.splitlines()[0]}"


@tells(ev.RequestAnswered)
def _(event: ev.RequestAnswered) -> Line:
    answer = event.answer
    parts = [f"answered: {answer.verdict}"]
    if answer.fix:
        parts.append(f"run {answer.fix}")
    if budget := answer.budget:
        totals = budget.model_dump(exclude_defaults=True)
        parts += [
            f"{key} {format_duration(v) if key == 'time' else v}" for key, v in totals.items()
        ]
    if answer.text:
        parts.append(f'"{answer.text}"')
    return name_of(event.step) if event.step else "task", ", ".join(parts)


@tells(ev.RequestWithdrawn)
def _(event: ev.RequestWithdrawn) -> Line:
    return "task", f"request {event.request[:SHORT_ID]} needs no answer any more"


@tells(ev.UndoFinished)
def _(event: ev.UndoFinished) -> Line:
    failed = f"the undo {undo_fate(event.exit_code, event.left, event.cause)}"
    return event.action, "undone" if event.exit_code == 0 else failed


@tells(ev.Suspended)
def _(event: ev.Suspended) -> Line:
    missing = f": {', '.join(event.missing)}" if event.missing else ""
    until = f" until {event.until.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if event.until else ""
    return "task", f"{in_words(event.status)}{until} ({in_words(event.reason)}){missing}"


@tells(ev.Ended)
def _(event: ev.Ended) -> Line:
    why = "" if event.reason == event.status else f" ({in_words(event.reason)})"
    return "task", f"{event.status} after {format_duration(event.seconds)}{why}"


@tells(ev.Notified)
def _(event: ev.Notified) -> Line:
    how = f"failed: {event.error}" if event.error else "was sent"
    return "task", f"the notice of request {event.request[:SHORT_ID]} {how}"


@tells(ev.StopNotified)
def _(event: ev.StopNotified) -> Line:
    how = f"failed: {event.error}" if event.error else "was sent"
    return "task", f"the notice that it has stopped {how}"


@tells(ev.Slept)
def _(event: ev.Slept) -> Line:
    return "task", f"sleeping until {event.until.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


@tells(ev.ClockJumped)
def _(event: ev.ClockJumped) -> Line:
    span = format_duration(abs(event.by))
    if event.by < 0:
        return "task", f"the clock was set back, and had missed {span} of running time"
    return "task", f"the machine slept or its clock jumped: {span} is not counted as running time"


tells(ev.Submitted)(lambda event: ("task", f"submitted to the queue {event.queue}"))
tells(ev.Stopping)(lambda event: ("task", f"stopping: {event.detail}"))
tells(ev.UndoStarted)(lambda event: (event.action, f"undo: {event.command}"))
tells(ev.Noted)(lambda event: ("task", f"note: {event.text}"))
tells(ev.PauseRequested)(lambda event: ("task", "the owner asked for a pause"))
tells(ev.Dismissed)(lambda event: ("task", f"the owner dismissed it ({in_words(event.need)})"))
tells(ev.Woke)(lambda event: ("task", "awake"))
