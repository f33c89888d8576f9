"""What makes a well-typed task senseless.

These rules are not pydantic validators, so that a stricter one never makes a stored task
unreadable.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from toedac.domain.checks import Check, Criterion
from toedac.domain.errors import suggest
from toedac.domain.helpers import OUTSIDE, AgentSpec
from toedac.domain.plan import Action, Fix, Graph, Probe, Stop
from toedac.domain.spec import TaskSpec
from toedac.domain.text import shorten
from toedac.domain.variables import RESERVED

Location = tuple[str | int, ...]
MAX_ACTIONS = 20_000
SOURCES = ("file", "http", "junit", "coverage", "screenshot", "diff")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FUNCTION = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


class Problem(NamedTuple):
    where: Location
    message: str

    def __str__(self) -> str:
        path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in self.where)
        return f"{path.removeprefix('.')}: {self.message}" if path else self.message


def problems(spec: TaskSpec) -> Iterator[Problem]:
    yield from _target(spec)
    for name in spec.inputs:
        yield from variable_problems(("inputs", name), name)
    for index, name in enumerate(spec.secrets):
        yield from variable_problems(("secrets", index), name)
        if name in spec.inputs:
            yield Problem(("inputs", name), "is a secret, so it must come from the environment")
    yield from probe_problems(spec.observe)
    yield from plan_problems(spec.plan)
    for index, action in enumerate(spec.offer):
        yield from _action(("offer", index), action)
        if action.run is not None:
            yield Problem(("offer", index, "run"), "commands are offered by grant.allow")
    yield from _stop(("stop",), spec.stop)
    yield from _helpers(spec)


def _target(spec: TaskSpec) -> Iterator[Problem]:
    target, has_model = spec.target, spec.reasoner is not None and spec.reasoner.model is not None
    yield from _filled(("target",), target, "goal")
    if not target.criteria and not has_model:
        yield Problem(("target", "criteria"), "a target needs at least one criterion")
    yield from criteria_problems(target.criteria)
    for index, criterion in enumerate(target.criteria):
        if criterion.judge and not has_model:
            yield Problem(("target", "criteria", index, "judge"), "needs a model as the reasoner")
    for index, pattern in enumerate(target.protect):
        if not pattern.strip("! ") or pattern.startswith("~") or ".." in pattern.split("/"):
            yield Problem(("target", "protect", index), "must name files inside the workspace")


def criteria_problems(criteria: Sequence[Criterion]) -> Iterator[Problem]:
    yield from _ids(("target", "criteria"), criteria)
    for index, criterion in enumerate(criteria):
        yield from _filled(("target", "criteria", index), criterion, "judge", "human")
        yield from _check(("target", "criteria", index), criterion)


def probe_problems(probes: Sequence[Probe]) -> Iterator[Problem]:
    yield from _ids(("observe",), probes)
    for index, probe in enumerate(probes):
        yield from _check(("observe", index), probe)
        yield from _fixes(("observe", index), probe.fixes, replaceable=probe.run is not None)


def plan_problems(plan: Sequence[Action], finished: Collection[str] = ()) -> Iterator[Problem]:
    if len(plan) > MAX_ACTIONS:
        yield Problem(("plan",), f"has {len(plan):,} actions; the limit is {MAX_ACTIONS:,}")
        return
    yield from _ids(("plan",), plan)
    graph = Graph(plan)
    known = graph.actions
    for index, action in enumerate(plan):
        yield from _action(("plan", index), action)
        for place, need in enumerate(action.needs or ()):
            if need not in known and need not in finished:
                message = f'no action is called "{need}"{suggest(need, known)}'
                yield Problem(("plan", index, "needs", place), message)
    if len(known) < len(plan):
        return
    try:
        TopologicalSorter(graph.needs).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"actions wait for each other in a cycle: {shorten(' needs '.join(cycle))}"
        yield Problem(("plan", list(known).index(cycle[0]), "needs"), message)


def _action(where: Location, action: Action) -> Iterator[Problem]:
    yield from _filled(where, action, "run", "undo", "prompt")
    yield from _one_of(where, action, "run", "call", "agent", "task")
    if action.call is not None and not _FUNCTION.fullmatch(action.call):
        yield Problem((*where, "call"), 'must look like "package.module:function"')
    for key, present, allowed, partner in (
        ("with", action.arguments, action.call or action.task, "call or task"),
        ("service", action.service, action.run, "run"),
        ("prompt", action.prompt, action.agent, "agent"),
        ("stop", action.stop, not (action.once or action.service), "an action that can repeat"),
    ):
        if present and not allowed:
            yield Problem((*where, key), f"only goes with {partner}")
    for name, value in action.arguments.items() if action.task else ():
        yield from variable_problems((*where, "with", name), name)
        if not isinstance(value, str):
            yield Problem((*where, "with", name), "must be text, since it becomes an input")
    for index, name in enumerate(action.outputs):
        yield from variable_problems((*where, "outputs", index), name)
    for index, check in enumerate(action.expect):
        yield from _check((*where, "expect", index), check)
    yield from _fixes(where, action.fixes, replaceable=True)
    yield from _stop((*where, "stop"), action.stop)
    yield from _agent((*where, "agent"), action.agent)
    if action.agent and action.agent.name == OUTSIDE.name:
        yield Problem((*where, "agent"), "an outside agent drives a whole task, not one action")


def _check(where: Location, check: Check) -> Iterator[Problem]:
    yield from _filled(where, check, "run", *SOURCES)
    reads = [key for key in SOURCES if getattr(check, key) is not None]
    judged = isinstance(check, Criterion) and (check.judge or check.human)
    if not reads and check.run is None and (not judged or check.contains or check.bounded):
        yield Problem(where, f"a check needs one of run, {', '.join(SOURCES)}")
    if len(reads) > 1:
        yield Problem((*where, reads[1]), f"cannot go with {reads[0]}; write two checks")
    if check.diff is not None and not isinstance(check, Criterion):
        yield Problem((*where, "diff"), "only goes in a criterion")
    if check.contains == "":
        yield Problem((*where, "contains"), "is empty, so it could never fail")
    if check.contains is not None and check.run is None and (check.junit or check.coverage):
        yield Problem((*where, "contains"), "only goes with run, file or http")
    if check.http and not check.http.lower().startswith(("http://", "https://", "$")):
        yield Problem((*where, "http"), "must start with http:// or https://")
    yield from _numbers(where, check)


def _numbers(where: Location, check: Check) -> Iterator[Problem]:
    for key in ("min_tests", "max_skipped"):
        if getattr(check, key) is not None and check.junit is None:
            yield Problem((*where, key), "only goes with junit")
    if check.bounded and (check.junit or check.screenshot or check.diff):
        yield Problem(where, "at_least and at_most need a number from run, file, http or coverage")
    if check.at_least is not None and check.at_most is not None and check.at_least > check.at_most:
        yield Problem((*where, "at_least"), "is above at_most, so it could never pass")
    if check.coverage is not None and not 0 <= (check.at_least or 0) <= 100:
        yield Problem((*where, "at_least"), "is a percentage, from 0 to 100")


def _stop(where: Location, stop: Stop | None) -> Iterator[Problem]:
    if stop:
        yield from _check((*where, "metric"), stop.metric)
        if stop.metric.bounded or stop.metric.junit or stop.metric.screenshot:
            yield Problem((*where, "metric"), "must give a number, with no bounds of its own")


def _helpers(spec: TaskSpec) -> Iterator[Problem]:
    yield from _agent(("agent",), spec.agent)
    for key in ("plan", "stop", "offer") if spec.outside else ():
        if getattr(spec, key):
            yield Problem((key,), "does not go with an outside agent, which plans its own work")
    if spec.outside and not spec.target.criteria:
        yield Problem(("target", "criteria"), "an outside agent needs at least one criterion")
    if reasoner := spec.reasoner:
        yield from _one_of(("reasoner",), reasoner, "model", "url")
        if reasoner.url and (reasoner.base_url or reasoner.output or reasoner.price):
            yield Problem(("reasoner",), "base_url, output and price only go with model")
    elif spec.offer:
        yield Problem(("offer",), "needs a reasoner to offer them to")
    if notify := spec.notify:
        yield from _one_of(("notify",), notify, "run", "url")
        if notify.on == ():
            yield Problem(("notify", "on"), "is empty; name request, stop or both")
        if notify.url and not notify.url.lower().startswith(("http://", "https://", "$")):
            yield Problem(("notify", "url"), "must start with http:// or https://")


def _agent(where: Location, agent: AgentSpec | None) -> Iterator[Problem]:
    if agent:
        yield from _one_of(where, agent, "name", "acp", "command")
        yield from _filled(where, agent, "name", "acp", "command")
        if agent.command and (agent.model or agent.args):
            yield Problem(where, "model and args do not go with command; write them into it")
        if agent.name == OUTSIDE.name and (agent.timeout or agent.idle or agent.fallback):
            yield Problem(where, "timeout, idle and fallback do not go with an outside agent")
        if agent.fallback and agent.fallback.name == OUTSIDE.name:
            yield Problem((*where, "fallback"), "an outside agent cannot be a fallback")
        yield from _agent((*where, "fallback"), agent.fallback)


def _one_of(where: Location, model: object, *keys: str) -> Iterator[Problem]:
    if sum(getattr(model, key) is not None for key in keys) != 1:
        yield Problem(where, f"needs exactly one of {', '.join(keys[:-1])} and {keys[-1]}")


def _fixes(where: Location, fixes: Sequence[Fix], replaceable: bool) -> Iterator[Problem]:
    for index, fix in enumerate(fixes):
        here = (*where, "fixes", index)
        yield from _filled(here, fix, "run", "instead")
        yield from _one_of(here, fix, "run", "instead")
        if fix.instead is not None and not replaceable:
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


def variable_problems(where: Location, name: str) -> Iterator[Problem]:
    if not _VARIABLE.fullmatch(name):
        yield Problem(where, f'"{name}" is not a variable name; use letters, digits and _')
    elif RESERVED.fullmatch(name):
        yield Problem(where, f"{name} is set by toedac itself")
