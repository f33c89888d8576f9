"""Codex, through `codex exec`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from toedac.domain.helpers import AgentSpec, Usage
from toedac.engine.reasoning.agent import TurnRequest, TurnResult
from toedac.engine.reasoning.reasoner import Measure
from toedac.reasoners.agents.output import Output, last
from toedac.reasoners.agents.shell import has_option, with_prompt_on_input
from toedac.reasoners.agents.usage import share

_SANDBOX_OPTIONS = (
    "-s",
    "--sandbox",
    "--approve-for-me",
    "--dangerously-bypass-approvals-and-sandbox",
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_RESET = re.compile(
    r"[Tt]ry again at (?:(?P<month>\w{3}) (?P<day>\d\d?)\w\w, (?P<year>\d{4}) )?"
    r"(?P<hour>\d\d?):(?P<minute>\d\d) (?P<half>[AP]M)"
)


@dataclass(frozen=True)
class Codex:
    spec: AgentSpec
    measures: tuple[Measure, ...] = ("tokens",)
    takes_grant: bool = False

    def command(self, turn: TurnRequest) -> str:
        words = ["codex", "exec", "--json", "--skip-git-repo-check"]
        if not has_option(self.spec.args, *_SANDBOX_OPTIONS):
            words += ["--sandbox", "workspace-write"]
        if self.spec.model:
            words.append(f"--model={self.spec.model}")
        resume = ["resume", turn.conversation.id] if turn.conversation else []
        return with_prompt_on_input([*words, *self.spec.args, *resume, "-"], turn)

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
            retry_at=_reset(error or ""),
        )


def _error(events: Output) -> str | None:
    if failed := events.last("turn.failed"):
        return failed["error"]["message"].text or "Codex reports that the turn failed"
    # It also prints errors that it goes on to recover from.
    return None if events.last("turn.completed") else events.last("error")["message"].text or None


def _reset(error: str) -> datetime | None:
    """Codex gives local time, cut down to the minute, and leaves out the date if that is today."""
    if found := _RESET.search(error):
        today = datetime.now().astimezone()
        with suppress(ValueError, OverflowError, OSError):
            moment = datetime(
                int(found["year"] or today.year),
                _MONTHS.index(found["month"]) + 1 if found["month"] else today.month,
                int(found["day"] or today.day),
                int(found["hour"]) % 12 + (12 if found["half"] == "PM" else 0),
                int(found["minute"]),
            ).astimezone(UTC)
            return moment + timedelta(minutes=1)
    return None
