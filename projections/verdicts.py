"""The answers that are offered for a request."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from toedac.domain.phases import ESTIMATE_STEP, kind_of

LESSONS = ("fix", "instead", "set")


class Choice(NamedTuple):
    verdict: str
    meaning: str
    takes: str | None = None
    """What comes with it: one of `LESSONS`, "text", or a key of the budget."""

    @property
    def word(self) -> str:
        """What a person calls it. Every lesson is the verdict "fix"."""
        return self.takes if self.takes in LESSONS else self.verdict


def takes_always(request: Mapping[str, Any]) -> bool:
    """Whether it is about a failure, so that its fix can be permitted for good."""
    return any(each.verdict == "fix" for each in verdicts(request))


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
    instead = [Choice("fix", "run CMD in its place", "instead")] * (kind_of(step) == "action")
    return [
        Choice("approve", "try once more" + ", with the offered fix" * bool(request["offer"])),
        Choice("fix", "run CMD and try once more", "fix"),
        *instead,
        Choice("fix", "set a variable and try once more", "set"),
        *more,
        *skip,
        reject,
    ]
