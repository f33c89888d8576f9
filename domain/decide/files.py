"""Rules for what happens to a task's files while it is not at work."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.decide.rules import Events, rule
from toedac.domain.state import TaskState


@rule(cmd.NoteFiles, while_stopping=True)
def note_files(state: TaskState, intent: cmd.NoteFiles, at: datetime) -> Events:
    yield ev.FilesFound(workspace=intent.workspace)
