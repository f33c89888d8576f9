"""A thread: one line of a user's work, which holds tasks."""

from toedac.domain.base import Model
from toedac.domain.commands import Command, CreateTask
from toedac.domain.errors import Refused
from toedac.domain.events import Event, TaskJoined, ThreadOpened
from toedac.domain.record import Record, make_record
from toedac.domain.text import shorten


class ThreadState(Model):
    id: str
    version: int
    title: str
    tasks: tuple[str, ...] = ()


def decide_thread(state: ThreadState | None, command: Command) -> list[Record[Event]]:
    """A new task joins its thread, and opens it if it is the first."""
    intent = command.intent
    if not isinstance(intent, CreateTask):
        raise Refused("a thread only takes new tasks")
    events: list[Event] = [TaskJoined(task=intent.task, origin=intent.origin)]
    if state is None:
        title = shorten(intent.spec.target.goal)
        events.insert(0, ThreadOpened(title=title, project=intent.project))
    return [
        make_record(event, intent.thread, version, command.at, command.id, command.actor)
        for version, event in enumerate(events, (state.version if state else 0) + 1)
    ]


def evolve_thread(state: ThreadState | None, record: Record[Event]) -> ThreadState:
    event = record.data
    if isinstance(event, ThreadOpened):
        return ThreadState(id=record.stream, version=record.version, title=event.title)
    if state is None or not isinstance(event, TaskJoined):
        raise Refused(f"{record.stream} is not a thread")
    return state.model_copy(update={"version": record.version, "tasks": (*state.tasks, event.task)})
