"""Rules for what happens to a task's files while it is not at work."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.decide.rules import Events, rule
from toedac.domain.state import TaskState


@rule(cmd.NoteFiles, while_stopping=True)
def note_files(state: TaskState, intent: cmd.NoteFiles, at: datetime) -> Events:
    yield ev.FilesFound(workspace=intent.workspace)


@rule(cmd.Revert, roles=("owner",), in_session=False, while_stopping=True, when_final=True)
def revert(state: TaskState, intent: cmd.Revert, at: datetime) -> Events:
    if paths := {*intent.reverted, *set(intent.unchanged).difference(state.trail.reverted)}:
        yield ev.FilesReverted(paths=tuple(sorted(paths)), refused=intent.refused)
