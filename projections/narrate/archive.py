"""Telling forks and purges."""

from toedac.domain import events as ev
from toedac.domain.text import SHORT_ID
from toedac.projections.narrate.phrases import Line, tells


def forked_from(origin: ev.Origin) -> str:
    files = f", with the files of event {origin.files_at}" * (origin.files_at != origin.version)
    return f"from {origin.task[:SHORT_ID]} at event {origin.version}{files}"


@tells(ev.Forked)
def _(event: ev.Forked) -> Line:
    return "task", f"forked {forked_from(event.origin)}"


@tells(ev.StartedInFork)
def _(event: ev.StartedInFork) -> Line:
    return event.action, f"fork {event.fork[:SHORT_ID]} has started it already"


@tells(ev.EvidencePurged)
def _(event: ev.EvidencePurged) -> Line:
    why = f": {event.reason}" if event.reason else ""
    return "task", f"purged {event.hash[:12]} ({event.label}){why}"
