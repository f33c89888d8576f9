"""What makes a well-typed task senseless.

These rules are not pydantic validators, so that a stricter one never makes a stored task
unreadable.
"""

import re
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from toedac.domain.checks import Check, Criterion
from toedac.domain.errors import suggest
from toedac.domain.plan import Action, Fix, Probe
from toedac.domain.spec import Target, TaskSpec
from toedac.domain.text import shorten

Location = tuple[str | int, ...]
MAX_ACTIONS = 20_000
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FUNCTION = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
_RESERVED = re.compile(r"TOEDAC_(TASK|ACTION|ATTEMPT|IDEMPOTENCY_KEY|ROUND\w*|OUTPUT|MARKS)")


class Problem(NamedTuple):
    where: Location
    message: str

    def __str__(self) -> str:
        path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in self.where)
        return f"{path.removeprefix('.')}: {self.message}" if path else self.message


def problems(spec: TaskSpec) -> Iterator[Problem]:
    yield from _target(spec.target)
    for name in spec.inputs:
        yield from _variable(("inputs", name), name)
    for index, name in enumerate(spec.secrets):
        yield from _variable(("secrets", index), name)
        if name in spec.inputs:
            yield Problem(("inputs", name), "is a secret, so it must come from the environment")
    yield from _ids(("observe",), spec.observe)
    for index, probe in enumerate(spec.observe):
        yield from _check(("observe", index), probe)
        yield from _fixes(("observe", index), probe.fixes, replaceable=probe.run is not None)
    yield from _plan(spec)


def _target(target: Target) -> Iterator[Problem]:
    yield from _filled(("target",), target, "goal")
    if not target.criteria:
        yield Problem(("target", "criteria"), "a target needs at least one criterion")
    yield from _ids(("target", "criteria"), target.criteria)
    for index, criterion in enumerate(target.criteria):
        yield from _check(("target", "criteria", index), criterion)
    for index, pattern in enumerate(target.protect):
        if not pattern.strip("! ") or pattern.startswith("~") or ".." in pattern.split("/"):
            yield Problem(("target", "protect", index), "must name files inside the workspace")


def _plan(spec: TaskSpec) -> Iterator[Problem]:
    if len(spec.plan) > MAX_ACTIONS:
        yield Problem(("plan",), f"has {len(spec.plan):,} actions; the limit is {MAX_ACTIONS:,}")
        return
    yield from _ids(("plan",), spec.plan)
    known = spec.graph.actions
    for index, action in enumerate(spec.plan):
        yield from _action(("plan", index), action)
        for place, need in enumerate(action.needs or ()):
            if need not in known:
                message = f'no action is called "{need}"{suggest(need, known)}'
                yield Problem(("plan", index, "needs", place), message)
    if len(known) < len(spec.plan):
        return
    try:
        TopologicalSorter(spec.graph.needs).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"actions wait for each other in a cycle: {shorten(' needs '.join(cycle))}"
        yield Problem(("plan", list(known).index(cycle[0]), "needs"), message)


def _action(where: Location, action: Action) -> Iterator[Problem]:
    yield from _filled(where, action, "run", "undo")
    if (action.run is None) == (action.call is None):
        yield Problem(where, "an action needs exactly one of run and call")
    if action.call is not None and not _FUNCTION.fullmatch(action.call):
        yield Problem((*where, "call"), 'must look like "package.module:function"')
    if action.call is None and action.arguments:
        yield Problem((*where, "with"), "only goes with call")
    if action.service and action.run is None:
        yield Problem((*where, "service"), "only goes with run")
    for index, name in enumerate(action.outputs):
        yield from _variable((*where, "outputs", index), name)
    for index, check in enumerate(action.expect):
        yield from _check((*where, "expect", index), check)
    yield from _fixes(where, action.fixes, replaceable=True)


def _check(where: Location, check: Check) -> Iterator[Problem]:
    yield from _filled(where, check, "run", "file", "http", "junit", "coverage")
    reads = [k for k in ("file", "http", "junit", "coverage") if getattr(check, k) is not None]
    if not reads and check.run is None:
        yield Problem(where, "a check needs one of run, file, http, junit and coverage")
    if len(reads) > 1:
        yield Problem((*where, reads[1]), f"cannot go with {reads[0]}; write two checks")
    if check.contains == "":
        yield Problem((*where, "contains"), "is empty, so it could never fail")
    if check.contains is not None and check.run is None and (check.junit or check.coverage):
        yield Problem((*where, "contains"), "only goes with run, file or http")
    for key in ("min_tests", "max_skipped"):
        if getattr(check, key) is not None and check.junit is None:
            yield Problem((*where, key), "only goes with junit")
    if check.bounded and check.junit is not None:
        yield Problem(where, "at_least and at_most do not go with junit; use min_tests")
    if check.at_least is not None and check.at_most is not None and check.at_least > check.at_most:
        yield Problem((*where, "at_least"), "is above at_most, so it could never pass")
    if check.coverage is not None and not 0 <= (check.at_least or 0) <= 100:
        yield Problem((*where, "at_least"), "is a percentage, from 0 to 100")
    if check.http and not check.http.lower().startswith(("http://", "https://", "$")):
        yield Problem((*where, "http"), "must start with http:// or https://")


def _fixes(where: Location, fixes: Sequence[Fix], replaceable: bool) -> Iterator[Problem]:
    for index, fix in enumerate(fixes):
        here = (*where, "fixes", index)
        yield from _filled(here, fix, "run", "instead")
        if (fix.run is None) == (fix.instead is None):
            yield Problem(here, "a fix needs exactly one of run and instead")
        elif fix.instead is not None and not replaceable:
            yield Problem((*here, "instead"), "has no command to replace")


def _ids(where: Location, items: Sequence[Action | Probe | Criterion]) -> Iterator[Problem]:
    seen: set[str] = set()
    for index, item in enumerate(items):
        if not item.id.strip() or len(item.id) > 200 or not item.id.isprintable():
            yield Problem((*where, index, "id"), "must be 1 to 200 printable characters")
        elif item.id in seen:
            yield Problem((*where, index, "id"), f'duplicate id: "{item.id}" is used twice')
        seen.add(item.id)


def _filled(where: Location, model: object, *keys: str) -> Iterator[Problem]:
    for key in keys:
        value = getattr(model, key)
        if value is not None and not value.strip():
            yield Problem((*where, key), "is empty")


def _variable(where: Location, name: str) -> Iterator[Problem]:
    if not _VARIABLE.fullmatch(name):
        yield Problem(where, f'"{name}" is not a variable name; use letters, digits and _')
    elif _RESERVED.fullmatch(name):
        yield Problem(where, f"{name} is set by toedac itself")
