"""Before a task is stored: can its reasoners, agents, budgets and sandbox work at all?"""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from string import Template

from toedac.domain.budget import Budget
from toedac.domain.errors import BadInput
from toedac.domain.helpers import AgentSpec
from toedac.domain.spec import TaskSpec, Written
from toedac.engine.session.context import Runtime
from toedac.execution.sandbox import require_sandbox


def vet(
    runtime: Runtime, spec: TaskSpec, library: Mapping[str, Written], budget: Budget
) -> list[str]:
    """Warnings. Raises if something could only fail later, or a limit could not be kept."""
    warnings: list[str] = []
    limits = {name for name in ("tokens", "usd") if getattr(budget, name) is not None}
    unvisited, seen = [(spec, frozenset(limits), spec.grant.sandbox, spec.reasoner)], set()
    while unvisited:
        task, limited, sandboxed, reasoner = unvisited.pop()
        if reasoner:
            values = {**os.environ, **task.inputs}
            urls = {k: getattr(reasoner, k) for k in ("url", "base_url") if getattr(reasoner, k)}
            urls = {key: Template(url).safe_substitute(values) for key, url in urls.items()}
            for unset in re.findall(r"\$\{(\w+)\}", " ".join(urls.values())):
                raise BadInput(f"the reasoner's URL needs the variable {unset}, which is not set")
            made = runtime.reasoner_for(reasoner.model_copy(update=urls))
            hint = "; give reasoner.price" if reasoner.model else ""
            _require_measured(limited, made.measures, f"the reasoner {made.name}", hint)
        for action in task.offers:
            for place, agent in enumerate(action.agent.lineup if action.agent else ()):
                warnings += _vet_agent(runtime, agent, task, limited, sandboxed)
                # It is first started hours from now. A worker may have it, so this is no error.
                program = runtime.driver_for(agent).program
                if place and program and not shutil.which(program):
                    warnings.append(f"the fallback cannot take over: {program} is not on the PATH")
            if action.task:
                child = library[action.task].spec
                if child.outside:
                    raise BadInput(f"{action.task}: an outside agent cannot drive a child task")
                own = {
                    name for name in ("tokens", "usd") if getattr(child.budget, name) is not None
                }
                inherited = (
                    limited | own,
                    sandboxed or child.grant.sandbox,
                    child.reasoner or reasoner,
                )
                if (action.task, inherited) not in seen:
                    seen.add((action.task, inherited))
                    unvisited.append((child, *inherited))
        if sandboxed:
            require_sandbox()
    return list(dict.fromkeys(warnings))


def _vet_agent(
    runtime: Runtime, agent: AgentSpec, task: TaskSpec, limits: Collection[str], sandboxed: bool
) -> Iterator[str]:
    driver = runtime.driver_for(agent)
    _require_measured(limits, driver.measures, f"the agent {agent}")
    if not driver.takes_grant and not sandboxed:
        yield f"the agent {agent} runs commands that no grant limits"
    if task.grant.sandbox and not task.grant.network and not agent.command:
        yield f"in the sandbox, {agent} cannot reach its model without grant.network"
    if not task.target.protect:
        yield "nothing is in `protect`, so the agent may edit the tests"


def _require_measured(
    limits: Collection[str], measures: Collection[str], who: str, hint: str = ""
) -> None:
    for limit in sorted(set(limits) - set(measures)):
        raise BadInput(f"budget.{limit} cannot be kept: {who} does not report it{hint}")
