"""Laying out the action graph. A long plan is drawn one part at a time, under a map of it all."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from statistics import fmean
from typing import NamedTuple

WINDOW = 24
WIDTH, HEIGHT = 146, 58
_COLUMN, _GAP, _LANE, _MARGIN = WIDTH + 34, 14, 4, 16
_CELLS = 100
_MOST_TELLING = (
    *("undo_failed", "failed", "unknown", "waiting", "running"),
    *("pending", "undone", "succeeded", "skipped"),
)

Needs = Mapping[str, Sequence[str]]


class GraphNode(NamedTuple):
    id: str
    x: int
    y: int
    needs_more: bool
    """Whether it also needs actions that are not drawn."""


class Edge(NamedTuple):
    source: str
    target: str
    path: str


class Cell(NamedTuple):
    """A stretch of the plan on the map, which leads to its most telling action."""

    first: int
    last: int
    action: str
    status: str
    drawn: bool


@dataclass(frozen=True)
class Drawing:
    nodes: list[GraphNode]
    edges: list[Edge]
    width: int
    height: int
    start: int
    earlier: str | None
    later: str | None
    cells: list[Cell]
    tally: Counter[str]


def draw(needs: Needs, statuses: Mapping[str, str], focus: str | None) -> Drawing:
    """The part of the plan that holds ``focus``. Parts are fixed, so stepping moves no box."""
    names = list(needs)
    start = names.index(focus) // WINDOW * WINDOW if focus and focus in needs else 0
    shown = dict.fromkeys(names[start : start + WINDOW])
    inside = {name: [need for need in needs[name] if need in shown] for name in shown}
    layers = _layers(inside)
    middles = _stack(inside, layers)
    nodes = [
        GraphNode(
            name,
            _left(layers[name]),
            middles[name, layers[name]] - HEIGHT // 2,
            len(inside[name]) < len(needs[name]),
        )
        for name in shown
    ]
    return Drawing(
        nodes=nodes,
        edges=[Edge(a, b, _path(a, b, layers, middles)) for b in shown for a in inside[b]],
        width=max((node.x for node in nodes), default=0) + WIDTH + _MARGIN,
        height=max(middles.values(), default=0) + HEIGHT // 2 + _MARGIN,
        start=start,
        earlier=names[start - 1] if start else None,
        later=names[start + WINDOW] if start + WINDOW < len(names) else None,
        cells=_map(names, statuses, start) if len(names) > WINDOW else [],
        tally=Counter(statuses.values()),
    )


def _left(layer: int) -> int:
    return _MARGIN + layer * _COLUMN


def _layers(needs: Needs) -> dict[str, int]:
    layers: dict[str, int] = {}
    for name in TopologicalSorter(needs).static_order():
        layers[name] = max((layers[need] + 1 for need in needs[name]), default=0)
    return layers


def _stack(needs: Needs, layers: Mapping[str, int]) -> dict[tuple[str, int], int]:
    """The height of each box, and of the lane in which its edges pass later layers."""
    columns: dict[int, dict[str, Sequence[str]]] = defaultdict(dict)
    for name, sources in needs.items():
        columns[layers[name]][name] = sources
        for source in sources:
            for layer in range(layers[source] + 1, layers[name]):
                columns[layer][source] = [source]
    middles: dict[tuple[str, int], int] = {}
    for layer, column in sorted(columns.items()):
        wanted = {
            name: fmean(middles[source, layer - 1] for source in sources) if sources else 0
            for name, sources in column.items()
        }
        top = _MARGIN
        for name in sorted(column, key=lambda name: (wanted[name], layers[name] < layer)):
            size = HEIGHT if layers[name] == layer else _LANE
            level = min((middles[source, layer - 1] for source in column[name]), default=0)
            middles[name, layer] = max(top + size // 2, level)
            top = middles[name, layer] + size // 2 + _GAP
    return middles


def _path(
    source: str, target: str, layers: Mapping[str, int], middles: Mapping[tuple[str, int], int]
) -> str:
    y = middles[source, layers[source]]
    path = f"M{_left(layers[source]) + WIDTH} {y}"
    for layer in range(layers[source] + 1, layers[target] + 1):
        arrived, x = layer == layers[target], _left(layer)
        bend, to = x - (_COLUMN - WIDTH) // 2 - 3, middles[target if arrived else source, layer]
        path += f"C{bend} {y} {bend} {to} {x - 6} {to}H{x - 1 if arrived else x + WIDTH}"
        y = to
    return path


def _map(names: Sequence[str], statuses: Mapping[str, str], start: int) -> list[Cell]:
    size = -(-len(names) // _CELLS)
    cells = []
    for first in range(0, len(names), size):
        part = names[first : first + size]
        examples = {statuses[name]: name for name in reversed(part)}
        status = min(examples, key=_MOST_TELLING.index)
        drawn = first < start + WINDOW and start < first + size
        cells.append(Cell(first + 1, first + len(part), examples[status], status, drawn))
    return cells
