"""Putting each family of tasks into one of the three lists."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple, get_args

from toedac.domain.text import safe
from toedac.projections.status.families import Family
from toedac.projections.status.needs import Circumstances, activity, ending, matter
from toedac.projections.status.overview import Glance, Need, NeedKind, Overview

_KINDS = get_args(NeedKind)


def overview(families: Iterable[Family], around: Circumstances, since: datetime) -> Overview:
    needs, running, finished = [], [], []
    for family in sorted(families, key=lambda family: family.at, reverse=True):
        root, found = family.root, matter(family, around)
        if found and found.kind != root.facts.dismissed:
            needs.append(Need(**found._asdict() | _glance(family, found.why)))
        elif root.ended:
            if root.ended >= since:
                finished.append(Glance(**_glance(family, ending(root).removeprefix("was "))))
        elif not found or (root.facts.runner and not around.is_dead(root)):
            running.append(Glance(**_glance(family, activity(family, around))))
    needs.sort(key=lambda need: (need.command, _KINDS.index(need.kind)))
    return Overview(needs_you=needs, running=running, finished=finished)


def _glance(family: Family, why: str) -> dict[str, Any]:
    root = family.root
    return {
        "task": root.id,
        "why": safe(why).replace("\n", " ⏎ "),
        "goal": root.goal,
        "project": root.project,
        "thread": root.thread,
        "status": root.status,
        "at": family.at,
        "command": root.attached is not None,
        "changes": None if root.facts.runner else root.facts.changes,
    }


class Abridged(NamedTuple):
    """An overview for people."""

    needs_you: list[tuple[Need, int]]
    """Each with the number of further tasks that its command moves on."""
    running: Sequence[Glance]
    finished: Sequence[Glance]
    commands: str
    """How the finished commands of `exec` have ended, in sum. They are not listed."""


def abridged(whole: Overview) -> Abridged:
    alike: dict[str, list[Need]] = {}
    for need in whole.needs_you:
        alike.setdefault(need.next, []).append(need)
    statuses = [each.status for each in whole.finished if each.command]
    words = {"completed": "passed", "failed": "failed", "cancelled": "stopped"}
    return Abridged(
        needs_you=[(first, len(rest)) for first, *rest in alike.values()],
        running=sorted(whole.running, key=lambda each: each.command),
        finished=[each for each in whole.finished if not each.command],
        commands=", ".join(f"{statuses.count(s):,} {words[s]}" for s in words if s in statuses),
    )
