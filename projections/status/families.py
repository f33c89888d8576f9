"""A root task with those below it that matter to `status`, as the projections have them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from toedac.domain.state import Status
from toedac.domain.text import SHORT_ID
from toedac.projections.status.outlines import Outline


class Member(NamedTuple):
    id: str
    root: str
    thread: str
    project: str
    workspace: str
    goal: str
    status: Status
    reason: str | None
    phase: str
    version: int
    updated: datetime
    attached: str | None
    ended: datetime | None
    facts: Outline
    queue: str | None
    requests: list[dict[str, Any]]
    unmended: bool
    """Whether it has failed, and that is still news."""

    @property
    def short(self) -> str:
        return self.id[:SHORT_ID]


@dataclass(frozen=True)
class Family:
    members: list[Member]
    """The root first, and a parent before its children."""

    @property
    def root(self) -> Member:
        return self.members[0]

    @property
    def at(self) -> datetime:
        return self.root.ended or max(member.updated for member in self.members)


def families(rows: Iterable[Mapping[str, Any]]) -> list[Family]:
    found: dict[str, list[Member]] = {}
    for row in rows:
        member = Member(**{**row, "facts": Outline.model_validate(row["facts"])})
        found.setdefault(member.root, []).append(member)
    return [Family(members) for members in found.values()]
