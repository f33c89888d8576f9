"""The marks over the slider, and the points that its buttons lead to."""

from collections.abc import Sequence
from dataclasses import dataclass

from toedac.projections.browsing.marks import Mark

_PLACES = 200


@dataclass(frozen=True)
class Slider:
    at: int
    last: int
    marks: Sequence[Mark]

    def share(self, version: int) -> float:
        return round(100 * (version - 1) / max(self.last - 1, 1), 3)

    def drawn(self) -> list[Mark]:
        """Of the marks of one kind that would cover each other, the first. Failures lie on top."""
        places = {(m.kind, m.version * _PLACES // self.last): m for m in reversed(self.marks)}
        return sorted(places.values(), key=lambda mark: (mark.kind == "failure", mark.version))

    def count(self, kind: str) -> int:
        return sum(mark.kind == kind for mark in self.marks)

    def earlier(self, kind: str) -> int | None:
        return max((v for v, k in self.marks if k == kind and v < self.at), default=None)

    def later(self, kind: str) -> int | None:
        return min((v for v, k in self.marks if k == kind and v > self.at), default=None)
