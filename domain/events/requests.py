"""Between a task and its owner."""

from toedac.domain.events.base import Event
from toedac.domain.requests import Answer, Request


class RequestOpened(Event, name="request.opened", version=2):
    """A person was asked."""

    request: Request
    """The question."""


class RequestAnswered(Event, name="request.answered", version=2):
    """A person answered."""

    request: str
    """The request's id."""
    step: str | None = None
    """The step that waited."""
    answer: Answer
    """What they said."""


class RequestWithdrawn(Event, name="request.withdrawn"):
    """A question no longer needs an answer."""

    request: str
    """The request's id."""


class Notified(Event, name="request.notified"):
    """The owner was told of a request, of this task or of a descendant."""

    request: str
    """The request's id."""
    error: str | None = None
    """Why that did not work."""


class StopNotified(Event, name="task.notified"):
    """The owner was told that the task has stopped."""

    ending: int
    """The task's version when it had."""
    error: str | None = None
    """Why that did not work."""


class Noted(Event, name="task.noted"):
    """The owner left a remark for the reasoner and the agents."""

    text: str
    """The remark."""


class Dismissed(Event, name="task.dismissed"):
    """The owner wants to hear no more of this family, until something new happens in it."""

    need: str
    """The kind of need that `status` showed."""
