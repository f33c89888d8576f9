"""Rules for forks and purges."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.state import TaskState


@rule(cmd.Fork, roles=("owner",), in_session=False)
def fork(state: TaskState, intent: cmd.Fork, at: datetime) -> Events:
    require(state.version == 1 and state.parent is None, "only a new task can become a fork")
    yield intent.inheritance


@rule(cmd.NoteStartInFork)
def note_start_in_fork(state: TaskState, intent: cmd.NoteStartInFork, at: datetime) -> Events:
    require(intent.action in state.graph.actions, f"{intent.action} is not planned")
    yield ev.StartedInFork(action=intent.action, fork=intent.fork)


@rule(cmd.Purge, roles=("owner",), in_session=False, while_stopping=True, when_final=True)
def purge(state: TaskState, intent: cmd.Purge, at: datetime) -> Events:
    yield intent.purged
