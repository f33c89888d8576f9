"""Tools for experience and history."""

from typing import Annotated

from mcp.server import MCPServer
from pydantic import Field

from toedac.domain.state import Status
from toedac.domain.variables import concealed
from toedac.files import readable
from toedac.server.mcp.tools import TaskId, ToolAccess, add_tool

_PIECE = 10_000
After = Annotated[str, Field(description="The `next` of the page before.")]
Error = Annotated[str, Field(description="The error exactly as printed; its last lines will do.")]
Command = Annotated[str, Field(description="The command that failed.")]
Goal = Annotated[str, Field(description="What the work is for, in a sentence.")]


def add_experience_tools(server: MCPServer, access: ToolAccess) -> None:
    def recall_fixes(
        error: Error = "",
        goal: Goal = "",
        limit: Annotated[int, Field(ge=1, le=10)] = 5,
        command: Command = "",
    ) -> object:
        """Find what was tried on similar failures before. Call it when a command fails, before
        you guess at a fix.

        Matches come best first. Of `tried`, `cleared` made this error go away and `recovered`
        made the command pass, so 0 cleared warns against a fix; `trial_` counts are from
        experiments on past failures. `verified` ones were checked by toedac; `reported` ones are
        somebody's word. A `patch` is another agent's cure. `remedies` are built in, and fit this
        project's files. Read a fix before you run it. With `retry_at`, a rate limit lasts until
        then: wait, and only then retry.
        """
        with access.service() as service:
            here = next(iter(access.folders), None)
            found = service.experience.recall(goal, error, None, limit, None, command, here)
        shown = {"task", "version", "target", "error"}
        matches = [
            match.model_dump(exclude={"examples", "similarity"})
            | {"examples": [example.model_dump(include=shown) for example in match.examples[:1]]}
            for match in found.matches
        ]
        return dict(found, matches=matches)

    def report_fix(
        goal: Goal,
        error: Error,
        fix: Annotated[str, Field(description="The shell command that you tried.")],
        recovered: Annotated[bool, Field(description="Whether what had failed then passed.")],
        command: Command = "",
    ) -> object:
        """Remember how a fix went, whether it worked or not, for whoever meets that failure next.

        It is kept as a `reported` hint. For a failure that you sent to report_failure, use
        report_outcome instead.
        """
        with access.service() as service:
            kept, _ = service.experience.report(
                target=goal, error=error, fix=fix, recovered=recovered, command=command
            )
        return kept.model_dump(include={"id", "source", "failure_class", "retracted"})

    add_tool(server, recall_fixes, reads_only=True)
    add_tool(server, report_fix)


def add_history_tools(server: MCPServer, access: ToolAccess) -> None:
    def list_tasks(
        status: Status | None = None,
        project: str | None = None,
        after: After = "",
        limit: Annotated[int, Field(ge=1, le=50)] = 20,
    ) -> object:
        """List tasks, newest first, with their goal, status and workspace."""
        with access.service() as service:
            return service.history.tasks(status, project, after or None, limit)

    def show_task(
        task: TaskId,
        at: Annotated[
            int | str | None, Field(description="An event's version or an ISO time; now if absent.")
        ] = None,
    ) -> object:
        """Show any task's state, now or at a point of its history: criteria, actions, open
        failures, requests and spending. An `imported` task was not verified here.
        """
        with access.service() as service:
            report = service.history.show(task, at)
            imported = service.history.is_imported(report.id)
            return dict(report) | {"variables": concealed(report.variables), "imported": imported}

    def read_timeline(
        task: TaskId, after: After = "", limit: Annotated[int, Field(ge=1, le=50)] = 40
    ) -> object:
        """Read what happened in a task, oldest first, one line for each event. A line's `version`
        is a point for show_task.
        """
        with access.service() as service:
            page = service.history.timeline(task, after=after or None, limit=limit)
        shown = {"version", "at", "type", "phase", "subject", "summary"}
        return {"items": [line.model_dump(include=shown) for line in page.items], "next": page.next}

    def read_evidence(
        task: TaskId,
        digest: Annotated[str, Field(description="A hash, or a prefix; none lists them.")] = "",
        offset: Annotated[
            int, Field(description="The first character to read; below 0, from the end.")
        ] = 0,
        after: After = "",
    ) -> object:
        """List what is stored for a task (logs, reports, files), or read one piece as text.
        Long text comes in parts: pass `next_offset` as `offset`.
        """
        with access.service() as service:
            if not digest:
                return service.history.evidence(task, after or None, 50)
            text = readable(service.history.piece(task, digest)[1])
        start = max(len(text) + offset, 0) if offset < 0 else offset
        end = start + _PIECE
        following = end if end < len(text) else None
        return {"text": text[start:end], "characters": len(text), "next_offset": following}

    for tool in (list_tasks, show_task, read_timeline, read_evidence):
        add_tool(server, tool, reads_only=True)
