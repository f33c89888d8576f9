"""A task together with its descendants, each folded from its own stream."""

from collections.abc import Callable, Iterator

from toedac.domain.requests import Request
from toedac.domain.state import TaskState
from toedac.storage.log import Log


def descendants(
    log: Log,
    root: TaskState,
    as_then: bool = False,
    load: Callable[[str, int | None], TaskState] | None = None,
) -> Iterator[TaskState]:
    """Depth first. ``as_then`` gives each as it was at the root's last event, not as it is now."""

    def below(state: TaskState) -> Iterator[TaskState]:
        for name in state.children:
            version = log.version_when(name, root.id, root.version) if as_then else None
            child = load(name, version) if load else log.load(name, version).state
            yield child
            yield from below(child)

    return below(root)


def open_requests(
    log: Log, state: TaskState, awaited_only: bool = False
) -> list[tuple[TaskState, Request]]:
    """Its own and its descendants'. ``awaited_only`` leaves out those that a parent is handling."""
    found = [(state, request) for request in state.requests.values()]
    for name in state.awaited().values() if awaited_only else state.children:
        found += open_requests(log, log.load(name).state, awaited_only)
    return found


def is_waiting(log: Log, state: TaskState) -> bool:
    """Whether a session could do nothing, since neither it nor a child has had an answer."""
    if state.status != "needs_input":
        return False
    blocked = any(request.step is None for request in state.requests.values())
    children = (log.load(name).state for name in state.awaited().values())
    return blocked or all(is_waiting(log, child) for child in children)
