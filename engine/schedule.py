"""Which action is next. The cost of asking does not grow with the plan."""

import heapq
from collections.abc import Container
from graphlib import TopologicalSorter

from toedac.domain.phases import step_for
from toedac.domain.plan import Graph
from toedac.domain.state import TaskState


class Schedule:
    def __init__(self, graph: Graph, resets: int) -> None:
        self.resets = resets
        """It holds only until finished actions become pending again."""
        self._places = {name: place for place, name in enumerate(graph.actions)}
        self._sorter = TopologicalSorter(graph.needs)
        self._sorter.prepare()
        self._ready: list[tuple[int, str]] = []
        self._waiting: list[tuple[int, str]] = []

    @property
    def finished(self) -> bool:
        return not self._sorter.is_active()

    def next(self, state: TaskState, busy: Container[str], woken: Container[str]) -> str | None:
        """The first step in the file's order that is ready, and waits for no person."""
        while self._waiting:
            heapq.heappush(self._ready, self._waiting.pop())
        while True:
            for name in self._sorter.get_ready():
                heapq.heappush(self._ready, (self._places[name], name))
            if not self._ready:
                return None
            step = step_for("action", name := self._ready[0][1])
            progress = state.progress(step)
            if step in busy or (progress.awaiting and step not in woken):
                self._waiting.append(heapq.heappop(self._ready))
            elif progress.done:
                heapq.heappop(self._ready)
                self._sorter.done(name)
            elif can_proceed(state, step):
                return step
            else:
                self._waiting.append(heapq.heappop(self._ready))


def can_proceed(state: TaskState, step: str) -> bool:
    """After a rejection, only what a person has allowed since is still carried out."""
    progress = state.progress(step)
    return not progress.request and bool(
        not state.rejection or step in state.answered or progress.awaiting
    )
