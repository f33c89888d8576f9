"""Trials. Each has a stream of its own, and adds nothing to those of the tasks that it repeats."""

from toedac.domain.events.base import Event
from toedac.domain.trials import PlannedFix, Reproduction, TrialEnding, TrialPlan, TryOutcome


class TrialStarted(Event, name="trial.started"):
    """The owner began a trial."""

    plan: TrialPlan
    """What it may run."""


class CaseRun(Event, name="trial.case"):
    """A case's step ran with no fix."""

    task: str
    """The case's task."""
    version: int
    """The event of its failure."""
    verdict: Reproduction
    """Whether it failed as before, passed, or failed otherwise."""
    replayed: bool = False
    """Whether the task's earlier commands were run to rebuild it."""
    activated: bool = False
    """Whether the workspace's virtual environment was put on the PATH."""
    detail: str = ""
    """The error if it was not reproduced, and how the copy is known to differ."""


class FixTried(Event, name="trial.tried"):
    """A fix was tried on a fresh copy of a case."""

    task: str
    """The case's task."""
    version: int
    """The event of its failure."""
    tried: PlannedFix
    """The fix."""
    given: bool = False
    """Whether the owner named it."""
    outcome: TryOutcome
    """How it ended."""
    seconds: float
    """How long the fix and the step took."""
    detail: str = ""
    """If the step did not pass, the most telling line of the error."""


class TrialStopped(Event, name="trial.stopped"):
    """A trial's runner stopped. Unless it has finished, another may go on."""

    ending: TrialEnding
    """Why."""
