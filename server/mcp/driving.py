"""Tools for driving a task."""

from collections.abc import Sequence
from typing import Annotated, Any

from mcp.server import MCPServer
from pydantic import BaseModel, ConfigDict, Field

from toedac.domain.errors import NotFound
from toedac.domain.failures import Strategy
from toedac.outside import messages as said
from toedac.server.mcp.tools import TaskId, ToolAccess, add_tool

Action = Annotated[str, Field(description="The step's short name, from your plan or new.")]
# What every answer repeats, and only the first needs.
_KNOWN = {"goal", "workspace", "must_not", "references", "protect", "criteria"}


class ToolCheck(BaseModel):
    """Something that toedac can test. Give run, file or http; junit and coverage go with run."""

    model_config = ConfigDict(extra="forbid")
    id: str = Field(description="A short name.")
    run: str | None = Field(None, description="A shell command that must exit with 0.")
    file: str | None = Field(None, description="A path in the workspace that must exist.")
    http: str | None = Field(None, description="A URL that must answer 2xx. The owner is asked.")
    contains: str | None = Field(None, description="Text that the output or file must hold.")
    junit: str | None = Field(None, description="A JUnit report that `run` writes; no failures.")
    min_tests: int | None = Field(None, description="How many tests that report must hold.")
    coverage: str | None = Field(None, description="A Cobertura or LCOV report that `run` writes.")
    at_least: float | None = Field(None, description="Least coverage, or number on the last line.")
    at_most: float | None = Field(None, description="The highest such number.")
    timeout: str | None = Field(None, description="Such as 30s or 5m; 10m if absent.")


class ToolStep(BaseModel):
    """One piece of your plan."""

    model_config = ConfigDict(extra="forbid")
    id: str = Field(description="A short name.")
    goal: str = Field("", description="What it is for.")


def _plain(models: Sequence[BaseModel]) -> Any:
    return [model.model_dump(exclude_none=True) for model in models]


def add_gate_tools(server: MCPServer, access: ToolAccess) -> None:
    def open_task(
        goal: Annotated[str, Field(description="What is to be achieved, in a sentence.")],
        criteria: Annotated[
            list[ToolCheck], Field(description="What will prove it; at least one.")
        ],
        protect: Annotated[
            Sequence[str],
            Field(description="Files that must stay as they are, as in .gitignore: tests/**"),
        ] = (),
        workspace: Annotated[
            str | None, Field(description="The folder for the checks; this project's if absent.")
        ] = None,
    ) -> object:
        """Open a task before you start on work whose result can be tested. First call task_status:
        the owner may have opened one for you.

        Choose criteria that fail now and pass only when the goal is reached; you cannot change
        them later. Checker settings (conftest.py, pyproject.toml, Makefile, package.json …) and
        scripts that criteria run are protected from here on: list "!pyproject.toml" in `protect`
        to edit more than its dependencies. A command that the owner has not granted needs their
        approval.
        """
        fields = {"goal": goal, "protect": protect, "workspace": workspace}
        opening = said.Opening.model_validate(fields | {"criteria": _plain(criteria)})
        with access.service() as service:
            return service.outside.open(opening, access.allow, access.folders)

    def task_status(
        task: Annotated[str, Field(description="An id; if absent, this project's open task.")] = "",
    ) -> object:
        """Show the task that you drive: its goal, criteria, protected files, the owner's notes,
        open requests, and in `next` what to do. It runs nothing and uses no claim.
        """
        with access.service() as service:
            if task:
                return service.outside.status(task)
            if found := service.outside.open_in(access.folders):
                return found[0]
        raise NotFound("no task is open for an agent here; open_task opens one")

    def claim_done(
        task: TaskId, summary: Annotated[str, Field(description="What you did.")] = ""
    ) -> object:
        """Say that the work is finished. toedac runs every criterion itself and compares the
        protected files; your word counts for nothing.

        The task is complete only if the answer has `done: true`. Otherwise it names what is
        missing, with the output: put that right and claim again. Claims are few (`claims_left`),
        so run the checks yourself first. Never tell the user it is done after a refusal.
        """
        with access.service() as service:
            return service.outside.claim(task, said.DoneClaim(summary=summary))

    add_tool(server, open_task)
    add_tool(server, task_status, reads_only=True)
    add_tool(server, claim_done)


def add_phase_tools(server: MCPServer, access: ToolAccess) -> None:
    def observe(
        task: TaskId,
        facts: Annotated[Sequence[str], Field(description="What you have found out.")] = (),
        probes: Annotated[Sequence[ToolCheck], Field(description="Up to 8 checks to run.")] = (),
    ) -> object:
        """Optional. Record what you know of the situation, and get what the task's probes and
        yours show. A probe that the owner has not granted is not run, and is named in `refused`.
        """
        seen = said.ReportedFacts(facts=tuple(facts), probes=_plain(probes))
        with access.service() as service:
            return service.outside.observe(task, seen).model_dump(exclude=_KNOWN)

    def estimate(
        task: TaskId,
        risks: Annotated[Sequence[str], Field(description="What could go wrong.")] = (),
    ) -> object:
        """Optional, before you plan. Learn how similar tasks ended, which failures they met and
        what fixed those.
        """
        view = said.ReportedRisks(risks=tuple(risks))
        with access.service() as service:
            return service.outside.estimate(task, view).model_dump(exclude=_KNOWN)

    def plan(
        task: TaskId,
        steps: Annotated[Sequence[ToolStep], Field(description="What you mean to do.")] = (),
        add_criteria: Annotated[Sequence[ToolCheck], Field(description="More to prove.")] = (),
    ) -> object:
        """Optional. Record or revise your plan, and add criteria. You carry the steps out
        yourself. Existing criteria cannot be changed or dropped.
        """
        intention = said.ReportedPlan(steps=_plain(steps), criteria=_plain(add_criteria))
        with access.service() as service:
            return service.outside.plan(task, intention)

    def report_action(
        task: TaskId,
        action: Action,
        summary: Annotated[str, Field(description="What you did.")] = "",
        command: Annotated[str, Field(description="The command, if you ran one.")] = "",
    ) -> object:
        """Record a step that you have finished, for the task's history. It proves nothing: only
        claim_done can complete the task.
        """
        deed = said.ReportedAction(action=action, summary=summary, command=command)
        with access.service() as service:
            return service.outside.act(task, deed).model_dump(exclude=_KNOWN)

    def report_failure(
        task: TaskId,
        action: Action,
        error: Annotated[str, Field(description="The error exactly as printed.")],
        command: Annotated[str, Field(description="The command that failed.")] = "",
    ) -> object:
        """Record that a step failed, and get ways to recover, best first, ranked by how they did
        on similar failures. Read one, carry it out yourself, then call report_outcome with the
        `failure` number. What you have tried in vain is not offered again.
        """
        with access.service() as service:
            return service.outside.fail(
                task, said.ReportedFailure(action=action, error=error, command=command)
            )

    def report_outcome(
        task: TaskId,
        failure: Annotated[int, Field(description="The number that report_failure gave.")],
        recovered: Annotated[bool, Field(description="Whether the step then passed.")],
        fix: Annotated[str, Field(description="The command you tried; none for a retry.")] = "",
        instead: Annotated[bool, Field(description="Whether it replaced the step.")] = False,
        strategy: Annotated[Strategy | None, Field(description="Needed only with no fix.")] = None,
    ) -> object:
        """Say how a try at recovering went, whether it worked or not, and whether it was offered
        or your own. Later agents get it as a `reported` hint.
        """
        sequel = said.ReportedOutcome(
            failure=failure, recovered=recovered, fix=fix, instead=instead, strategy=strategy
        )
        with access.service() as service:
            return service.outside.handled(task, sequel).model_dump(exclude=_KNOWN)

    for tool in (observe, estimate, plan, report_action, report_failure, report_outcome):
        add_tool(server, tool)
