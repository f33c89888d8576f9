"""The answers that are offered for a request."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from toedac.domain.phases import ESTIMATE_STEP, kind_of


class Choice(NamedTuple):
    verdict: str
    meaning: str
    takes: str | None = None
    """What comes with it: "fix", "text", or a key of the budget."""


def verdicts(request: Mapping[str, Any]) -> list[Choice]:
    step, reject = request["step"], Choice("reject", "fail the task")
    if request["reason"] == "no_worker":
        return [Choice("approve", "have the workers try again"), reject]
    if step is None:
        total = Choice("budget", "set a new total", request["limit"])
        return [total, Choice("approve", "as much again"), reject]
    skip = (
        [Choice("skip", "go on without it")]
        if kind_of(step) in ("action", "probe", "addition")
        else []
    )
    if request["kind"] in ("approval", "acceptance") and not request["offer"]:
        return [Choice("approve", "say yes"), *skip, reject]
    if step == ESTIMATE_STEP and request["reason"] == "infeasible":
        return [Choice("approve", "answer, and go on", "text"), reject]
    more = [Choice("budget", "set a new total", "attempts")] if request["kind"] == "budget" else []
    return [
        Choice("approve", "try once more" + ", with the offered fix" * bool(request["offer"])),
        Choice("fix", "run CMD and try once more", "fix"),
        *more,
        *skip,
        reject,
    ]
