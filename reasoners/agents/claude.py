"""Claude Code, through `claude -p`."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from toedac.domain.failures import Outage
from toedac.domain.grant import Grant
from toedac.domain.helpers import AgentSpec, Usage
from toedac.engine.reasoning.agent import TurnRequest, TurnResult
from toedac.engine.reasoning.reasoner import Measure
from toedac.experience.diagnosis.outages import OutageReport, in_error
from toedac.reasoners.agents.output import Data, Output, last, told
from toedac.reasoners.agents.shell import has_option, with_prompt_on_input
from toedac.reasoners.agents.usage import share, tokens

_SMALLEST_BUDGET = 0.000001  # It refuses zero.
_OWN_LIMITS = ("error_max_turns", "error_max_budget_usd")
_SESSION_TOTALS_SINCE = (2, 1, 277)
_OUTAGES: dict[str, Outage] = {
    "billing_error": "spent",
    "model_not_found": "no-model",
    "rate_limit": "limit",
    "server_error": "fault",
    "overloaded": "fault",
}
# The arguments that say what a tool is used on.
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")
_WIDENING = (
    "--allowedTools",
    "--allowed-tools",
    "--dangerously-skip-permissions",
    "--permission-mode",
    "--settings",
)


@dataclass(frozen=True)
class ClaudeCode:
    spec: AgentSpec
    measures: tuple[Measure, ...] = ("tokens", "usd")
    streams: bool = True
    program: str = "claude"

    @property
    def takes_grant(self) -> bool:
        return not has_option(self.spec.args, *_WIDENING)

    def command(self, turn: TurnRequest) -> str:
        words = ["claude", "-p", "--output-format", "stream-json", "--verbose"]
        # Not acceptEdits, which also runs rm, mv and the like whether granted or not.
        words += ["--permission-mode", "dontAsk", "--settings", _settings(turn.grant)]
        if turn.conversation:
            words.append(f"--resume={turn.conversation.id}")
        if self.spec.model:
            words.append(f"--model={self.spec.model}")
        if turn.usd_left is not None:
            words.append(f"--max-budget-usd={max(turn.usd_left, _SMALLEST_BUDGET):.6f}")
        return with_prompt_on_input([*words, *self.spec.args], turn)

    def tell(self, line: str) -> str:
        return told(line, _tell)

    def read(self, turn: TurnRequest, output: str) -> TurnResult:
        events = Output(output)
        result = events.last("result")
        error = _error(result)
        if turn.conversation and error and _is_lost(result, error):
            return TurnResult(error=error, forgotten=True)
        named = [*events.all("system"), result]
        conversation = last(e["session_id"] for e in named if e["session_id"].id).id
        unfinished = result["subtype"].text in _OWN_LIMITS
        return TurnResult(
            conversation=conversation,
            said=("" if error else result["result"].text) or _last_words(events),
            usage=_usage(turn, conversation, events) if result else _streamed_usage(events),
            error=error,
            report=_report(events, error) if error and not unfinished else None,
            unfinished=unfinished,
        )


def _tell(event: Data) -> Iterator[str]:
    kind = event["type"].text
    if kind == "result" and (error := _error(event)):
        yield f"! {error}"
    for block in () if event["error"] else event["message"]["content"].members:
        if block["type"].text == "tool_use":
            name, given = block["name"].text, block["input"]
            subject = next(filter(None, (given[key].text for key in _SUBJECTS)), "")
            yield f"$ {subject}" if name == "Bash" else f"> {name} {subject}"
        elif block["is_error"].value is True:
            result = block["content"].text or last(block["content"].members)["text"].text
            yield "! " + result.strip().partition("\n")[0]
        elif kind == "assistant":
            yield block["text"].text


def _settings(grant: Grant) -> str:
    allow = ["Edit(./**)", *map(_rule, grant.allow)]
    deny = [_rule(pattern) for pattern in (*grant.ask, *grant.deny)]
    # Its own sandbox, where the user has turned that on, would run any command unasked.
    sandbox = {"autoAllowBashIfSandboxed": False}
    return json.dumps({"permissions": {"allow": allow, "deny": deny}, "sandbox": sandbox})


def _rule(pattern: str) -> str:
    escaped = re.sub(r"[\\()]", r"\\\g<0>", pattern.strip())
    # To Claude Code, a final ":*" means " *". An empty rule would mean every command.
    return f"Bash({escaped}*)" if escaped.endswith(":*") else f"Bash({escaped or ':'})"


def _error(result: Data) -> str | None:
    subtype = result["subtype"].text
    failed = result["is_error"].value is True or result["api_error_status"].count
    if not failed and not subtype.startswith("error"):
        return None
    listed = "\n".join(error.text for error in result["errors"].members).strip()
    return listed or result["result"].text or f"Claude Code reports an error ({subtype})"


def _is_lost(result: Data, error: str) -> bool:
    reason = result["startup_failure_reason"].text
    return reason == "resume_target_not_found" or error.startswith("No conversation found")


def _last_words(events: Output) -> str:
    own = (event for event in events.all("assistant") if not event["error"])
    blocks = (block for event in own for block in event["message"]["content"].members)
    return last(block["text"] for block in blocks if block["text"].text).text


def _usage(turn: TurnRequest, conversation: str | None, events: Output) -> Usage:
    """Not from the result's `usage`, which leaves out the call that ends a budget."""
    result = events.last("result")
    total = _by_model(result["modelUsage"], result["total_cost_usd"].amount)
    recent = result["model_usage_since_last_result"]
    if not recent and _version(events) < _SESSION_TOTALS_SINCE:
        return total
    cost = sum(model["costUSD"].amount or 0 for model in recent.members)
    return share(turn, conversation, total, _by_model(recent, cost) if recent else None)


def _version(events: Output) -> tuple[int, ...]:
    """The oldest versions do not name themselves."""
    named = last(v for e in events.all("system") if (v := e["claude_code_version"])).text
    return tuple(map(int, re.findall(r"[0-9]{1,9}", named)[:3]))


def _by_model(table: Data, usd: float | None) -> Usage:
    if not table:
        return Usage(usd=usd)
    inputs = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    return Usage(
        input_tokens=tokens(table.members, *inputs) or 0,
        output_tokens=tokens(table.members, "outputTokens") or 0,
        usd=usd,
    )


def _streamed_usage(events: Output) -> Usage:
    """Of a turn that was cut short. A message is printed once for each of its blocks."""
    calls = {e["message"]["id"].text: e["message"]["usage"] for e in events.all("assistant")}
    inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return Usage(
        input_tokens=tokens(calls.values(), *inputs),
        output_tokens=tokens(calls.values(), "output_tokens"),
    )


def _report(events: Output, error: str) -> OutageReport | None:
    status = events.last("result")["api_error_status"].count
    report = in_error(error, datetime.now(UTC), status)
    if report is None and (outage := _OUTAGES.get(events.last("assistant")["error"].text)):
        report = OutageReport(outage, error)
    limited = report.outage == "limit" if report else status is None
    reset = _reset(events) if limited else None
    return OutageReport("limit", report.line if report else "", reset) if reset else report


def _reset(events: Output) -> datetime | None:
    limit = events.last("rate_limit_event")["rate_limit_info"]
    stopped = limit["status"].text == "rejected" and limit["isUsingOverage"].value is not True
    if stopped and (seconds := limit["resetsAt"].amount):
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromtimestamp(seconds, UTC)
    return None
