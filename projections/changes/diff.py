"""What changed in a task between two points of its history."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.state import TaskState
from toedac.domain.variables import concealed
from toedac.projections.changes.files import Files, compare_files
from toedac.projections.family import descendants
from toedac.projections.report import report
from toedac.storage.log import Log

Part = Literal[
    "task", "target", "plan", "actions", "criteria", "failures", "children", "variables", "budget",
    "spent", "requests",
]  # fmt: skip


class Point(Model):
    """One event of a task."""

    version: int
    """Its version."""
    at: AwareDatetime
    """Its time."""


class Change(Model):
    """One thing that differs."""

    part: Part
    """Where: "target" and "plan" hold definitions, "criteria" and "actions" where those stand."""
    name: str
    """What, such as "status" or an action's id."""
    before: Any
    """Its value at the first point; null if it had none."""
    after: Any
    """Its value at the second."""


class Difference(Model):
    """A task at one point, compared with itself at another."""

    task: str
    """Its id."""
    before: Point
    """The first point."""
    after: Point
    """The second point, which may be the earlier one."""
    changes: tuple[Change, ...]
    """What differs."""
    files: Files | None = None
    """How the workspace differs, if that was asked for."""


def compare(log: Log, task: str, before: int, after: int, files: bool = False) -> Difference:
    old, new = log.load(task, before).state, log.load(task, after).state
    return Difference(
        task=task,
        before=Point(version=old.version, at=old.at),
        after=Point(version=new.version, at=new.at),
        changes=tuple(_changes(_parts(log, old), _parts(log, new))),
        files=compare_files(log, task, before, after) if files else None,
    )


def unequal(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """Each name whose value differs, with both values."""
    pairs = ((name, old.get(name), new.get(name)) for name in {**old, **new})
    return ((name, before, after) for name, before, after in pairs if before != after)


def _changes(old: dict[Part, Any], new: dict[Part, Any]) -> Iterator[Change]:
    for part in get_args(Part):
        for name, before, after in unequal(old[part], new[part]):
            yield Change(part=part, name=name, before=_plain(before), after=_plain(after))


def _plain(value: Any) -> Any:
    return (
        value.model_dump(mode="json", exclude_defaults=True) if isinstance(value, Model) else value
    )


def _parts(log: Log, state: TaskState) -> dict[Part, Any]:
    shown, target = report(state, descendants(log, state, as_then=True)), state.spec.target
    return {
        "task": shown.model_dump(include={"status", "reason", "phase", "session"}),
        "target": target.model_dump(mode="json", exclude={"criteria"})
        | {f"criterion:{criterion.id}": criterion for criterion in target.criteria},
        "plan": dict(state.graph.actions),
        "actions": {
            a.id: {"status": a.standing, "attempts": a.attempts, "round": a.round}
            for a in shown.actions
        },
        "criteria": {c.id: {"status": c.status, "detail": c.detail} for c in shown.criteria},
        "failures": {failing.step: failing.failure.headline for failing in shown.failures},
        "children": {child.id: child.status for child in shown.descendants},
        "variables": concealed(shown.variables),
        "budget": dict(shown.budget),
        "spent": dict(shown.spent),
        "requests": {request.id: request.question for request in shown.requests},
    }
