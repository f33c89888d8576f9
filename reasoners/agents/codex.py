"""Codex, through `codex exec`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from toedac.domain.helpers import AgentSpec, Usage
from toedac.engine.reasoning.agent import TurnRequest, TurnResult
from toedac.engine.reasoning.reasoner import Measure
from toedac.experience.diagnosis.outages import OutageReport, in_error
from toedac.reasoners.agents.output import Data, Output, last, told
from toedac.reasoners.agents.shell import has_option, with_prompt_on_input
from toedac.reasoners.agents.usage import share

_SANDBOX_OPTIONS = (
    "-s",
    "--sandbox",
    "--approve-for-me",
    "--dangerously-bypass-approvals-and-sandbox",
)


@dataclass(frozen=True)
class Codex:
    spec: AgentSpec
    measures: tuple[Measure, ...] = ("tokens",)
    takes_grant: bool = False
    streams: bool = True
    program: str = "codex"

    def command(self, turn: TurnRequest) -> str:
        words = ["codex", "exec", "--json", "--skip-git-repo-check"]
        if not has_option(self.spec.args, *_SANDBOX_OPTIONS):
            words += ["--sandbox", "workspace-write"]
        if self.spec.model:
            words.append(f"--model={self.spec.model}")
        resume = ["resume", turn.conversation.id] if turn.conversation else []
        return with_prompt_on_input([*words, *self.spec.args, *resume, "-"], turn)

    def tell(self, line: str) -> str:
        return told(line, _tell)

    def read(self, turn: TurnRequest, output: str) -> TurnResult:
        events = Output(output)
        thread = events.last("thread.started")["thread_id"].id
        lost = [line for line in events.plain if "no rollout found" in line]
        if turn.conversation and lost and not thread:
            return TurnResult(error=lost[-1], forgotten=True)
        items = (event["item"] for event in events.all("item.completed"))
        counts = events.last("turn.completed")["usage"]
        total = Usage(
            input_tokens=counts["input_tokens"].count, output_tokens=counts["output_tokens"].count
        )
        error = _error(events)
        return TurnResult(
            conversation=thread,
            said=last(item for item in items if item["type"].text == "agent_message")["text"].text,
            usage=share(turn, thread, total),
            error=error,
            report=_report(error or ""),
        )


def _tell(event: Data) -> Iterator[str]:
    item = event["item"]
    match event["type"].text, item["type"].text:
        case "item.started", "command_execution":
            yield f"$ {item['command'].text}"
        case "item.completed", "command_execution" if item["exit_code"].count:
            yield f"! exit code {item['exit_code'].count}"
        case "item.started", "mcp_tool_call":
            yield f"> {item['server'].text} {item['tool'].text}"
        case "item.completed", "web_search":
            yield f"> search {item['query'].text}"
        case "item.completed", "file_change":
            yield from (f"> {c['kind'].text} {c['path'].text}" for c in item["changes"].members)
        case "item.completed", "agent_message":
            yield item["text"].text
        case ("item.completed", "error") | ("error", _):
            yield f"! {item['message'].text or event['message'].text}"
        case "turn.failed", _:
            yield f"! {event['error']['message'].text}"


def _error(events: Output) -> str | None:
    if failed := events.last("turn.failed"):
        return failed["error"]["message"].text or "Codex reports that the turn failed"
    # It also prints errors that it goes on to recover from.
    return None if events.last("turn.completed") else events.last("error")["message"].text or None


def _report(error: str) -> OutageReport | None:
    report = in_error(error, datetime.now(UTC))
    if report and (reset := report.retry_at) and not (reset.second or reset.microsecond):
        return report._replace(retry_at=reset + timedelta(minutes=1))  # It cuts the seconds off.
    return report
