"""Telling what happens to a task's files while it is not at work."""

from toedac.domain import events as ev
from toedac.domain.text import at_most, count
from toedac.projections.narrate.phrases import Line, tells


@tells(ev.FilesReverted)
def _(event: ev.FilesReverted) -> Line:
    refused = f", but not {count(len(event.refused), 'other file')}" * bool(event.refused)
    return "task", f"the owner reverted {', '.join(at_most(5, event.paths))}{refused}"


tells(ev.FilesFound)(lambda event: ("task", "took a checkpoint of the files as they are now"))
