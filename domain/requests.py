"""Questions to a person, and their answers."""

from typing import Literal

from toedac.domain.base import Model
from toedac.domain.budget import Budget, Limit
from toedac.domain.failures import Remedy

DeadEnd = Literal[
    "no_recovery", "stalled", "infeasible", "budget_exhausted", "approval", "no_worker"
]
Verdict = Literal["approve", "reject", "fix", "budget", "skip"]


class Request(Model):
    """A question that keeps a step, or the whole task, waiting."""

    id: str
    """What `answer` takes."""
    kind: Literal["input", "approval", "acceptance", "budget"]
    """What is asked for."""
    reason: DeadEnd
    """Why the engine cannot go on by itself."""
    step: str | None = None
    """The step that waits; the whole task if absent."""
    question: str
    """What happened, what was tried and what has worked elsewhere."""
    offer: Remedy | None = None
    """The fix that an approval authorises."""
    evidence: tuple[str, ...] = ()
    """Hashes of the evidence to look at."""
    variables: dict[str, str] | None = None
    """Those that the command to approve names. If one changes, the approval lapses."""
    limit: Limit | None = None
    """The part of the whole task's budget that is spent."""
    said: str | None = None
    """The last words of the agent whose work has come to this."""
    handed_up: bool = False
    """Whether a parent task may answer too, by having the step tried again."""


class Answer(Model):
    """A person's word on one request."""

    verdict: Verdict
    """What to do."""
    fix: Remedy | None = None
    """The command that is authorised, once."""
    budget: Budget | None = None
    """The new totals."""
    text: str | None = None
    """A remark, kept in the task's focus."""
