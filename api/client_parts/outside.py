"""The client's methods for a task whose work the caller does."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from toedac.client_parts.base import ClientBase, File, hosted
from toedac.domain.base import Model
from toedac.domain.failures import Strategy
from toedac.engine.outside.advice import Advice
from toedac.execution.documents.document import Document
from toedac.outside import messages as outside
from toedac.outside.standing import Facts, Outlook, Standing

M = TypeVar("M", bound=Model)
Items = Sequence[Mapping[str, Any]]


class OutsideMethods(ClientBase):
    @hosted
    def open(
        self,
        goal: str,
        criteria: Items,
        *,
        workspace: File = ".",
        protect: Sequence[str] = (),
        must_not: Sequence[str] = (),
    ) -> Standing:
        """Fix the target of a task whose work you do yourself."""
        limits = {"protect": protect, "must_not": must_not}
        folder = Path(workspace).absolute()
        told = _message(outside.Opening, goal=goal, criteria=criteria, workspace=folder, **limits)
        return self._service.outside.open(told)

    @hosted
    def standing(self, task: str) -> Standing:
        """Where such a task stands, and what to do next."""
        return self._service.outside.status(task)

    @hosted
    def observe(self, task: str, *, facts: Sequence[str] = (), probes: Items = ()) -> Facts:
        """Record what you have seen, and have the engine run probes."""
        told = _message(outside.ReportedFacts, facts=facts, probes=probes)
        return self._service.outside.observe(task, told)

    @hosted
    def estimate(self, task: str, *, risks: Sequence[str] = ()) -> Outlook:
        """Record the risks that you see, and learn how similar tasks went."""
        return self._service.outside.estimate(task, _message(outside.ReportedRisks, risks=risks))

    @hosted
    def plan(self, task: str, *, steps: Items = (), criteria: Items = ()) -> Standing:
        """Record your steps, and add criteria."""
        told = _message(outside.ReportedPlan, steps=steps, criteria=criteria)
        return self._service.outside.plan(task, told)

    @hosted
    def act(
        self, task: str, action: str, *, summary: str = "", command: str = "", output: str = ""
    ) -> Standing:
        """Record what you did. That is trace, never evidence."""
        told = _message(
            outside.ReportedAction, action=action, summary=summary, command=command, output=output
        )
        return self._service.outside.act(task, told)

    @hosted
    def fail(self, task: str, action: str, *, error: str, command: str = "") -> Advice:
        """Record a failure, and get the ways to recover from it, the best first."""
        told = _message(outside.ReportedFailure, action=action, error=error, command=command)
        return self._service.outside.fail(task, told)

    @hosted
    def handled(
        self,
        task: str,
        failure: int,
        *,
        recovered: bool,
        fix: str = "",
        instead: bool = False,
        strategy: Strategy | None = None,
    ) -> Standing:
        """Record how your try at recovering went."""
        tried = {"fix": fix, "instead": instead, "strategy": strategy}
        told = _message(outside.ReportedOutcome, failure=failure, recovered=recovered, **tried)
        return self._service.outside.handled(task, told)

    @hosted
    def claim(self, task: str, *, summary: str = "") -> Standing:
        """Have the engine check the target. It completes the task, or says what is missing."""
        return self._service.outside.claim(task, _message(outside.DoneClaim, summary=summary))


def _message(kind: type[M], **fields: object) -> M:
    return Document.from_data("argument", fields).to(kind)
