"""Before a task is stored: can its reasoners, agents, budgets and sandbox work at all?"""

import os
from collections.abc import Collection, Mapping
from string import Template

from toedac.domain.budget import Budget
from toedac.domain.errors import BadInput
from toedac.domain.spec import TaskSpec, Written
from toedac.engine.context import Services


def vet(
    services: Services, spec: TaskSpec, library: Mapping[str, Written], budget: Budget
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
            made = services.reasoner_for(reasoner.model_copy(update=urls))
            hint = "; give reasoner.price" if reasoner.model else ""
            _require_measured(limited, made.measures, f"the reasoner {made.name}", hint)
        for action in task.offers:
            if action.call and sandboxed:
                raise BadInput(f"{action.id}: a call cannot be sandboxed, as its task is; use run")
            if action.agent:
                driver = services.driver_for(action.agent)
                _require_measured(limited, driver.measures, f"the agent {action.agent}")
                if not driver.takes_grant and not sandboxed:
                    warnings.append(f"the agent {action.agent} runs commands that no grant limits")
            if action.task:
                child = library[action.task].spec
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
            from toedac.engine.sandbox import require_sandbox

            require_sandbox()
    return list(dict.fromkeys(warnings))


def _require_measured(
    limits: Collection[str], measures: Collection[str], who: str, hint: str = ""
) -> None:
    for limit in sorted(set(limits) - set(measures)):
        raise BadInput(f"budget.{limit} cannot be kept: {who} does not report it{hint}")
