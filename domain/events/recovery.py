"""Failures, and what is done about them."""

from toedac.domain.base import Digest
from toedac.domain.events.base import Blobs, Event
from toedac.domain.failures import Failure, Handling, Impasse, Outcome, Remedy, Strategy
from toedac.domain.phases import Phase, phase_of
from toedac.domain.work import Process


class FailureRecorded(Event, name="failure.recorded", version=2):
    """A step, or a fix for it, failed."""

    step: str
    """The step, as kind:id."""
    failure: Failure
    """What went wrong."""
    of_fix: bool = False
    """Whether the fix failed, which leaves the step's own failure as the one to handle."""

    def moves_to(self) -> Phase:
        return "check" if self.failure.phase == "check-fail" else phase_of(self.step)

    def blobs(self) -> Blobs:
        yield from ((f"failure of {self.step}", digest) for digest in self.failure.evidence)
        if self.failure.workspace:
            yield "workspace at the failure", self.failure.workspace


class HandlingStarted(Event, name="decide.chose", phase="decide", version=2):
    """A way to recover was chosen."""

    handling: Handling
    """The choice, and what it rested on."""


class FixStarted(Event, name="fix.started"):
    """The intent to run a fix command."""

    step: str
    """The step that it repairs."""
    command: str
    """The command."""
    process: Process
    """Its process, still held."""

    def moves_to(self) -> Phase:
        return phase_of(self.step)


class FixFinished(Event, name="fix.finished"):
    """A fix command ended."""

    step: str
    """The step that it repairs."""
    exit_code: int | None = None
    """Absent after a timeout."""
    seconds: float
    """How long it took."""
    log: Digest | None = None
    """What it printed."""

    def blobs(self) -> Blobs:
        if self.log:
            yield f"fix for {self.step}: output", self.log


class Replanning(Event, name="decide.replanning", phase="decide"):
    """The task goes back to Observe, to be planned again."""

    step: str
    """The step whose failure led to it."""


class HandlingFinished(Event, name="handling.finished", version=2):
    """A try at recovering ended."""

    step: str
    """The step, as kind:id."""
    number: int
    """The handling's number."""
    strategy: Strategy
    """The kind of recovery."""
    fix: Remedy | None = None
    """The command that was tried, a person's included."""
    outcome: Outcome
    """How it ended; `changed` means that the step went on to fail in another way."""
    seconds: float
    """The running time that it cost."""
    tokens: int = 0
    """What the task spent on models and agents since the failure, or since the try before."""
    usd: float = 0.0
    """Their cost."""


class GaveUp(Event, name="decide.gave_up", phase="decide", version=2):
    """Nothing is left to try for a step."""

    step: str
    """The step, as kind:id."""
    impasse: Impasse | None = None
    """What was weighed."""


class AgentCured(Event, name="agent.cured", version=2):
    """A criterion that failed before an agent's work is now proven. Experience keeps the work."""

    step: str
    """The criterion, as kind:id."""
    failure: Failure
    """How it failed. Its command is the check that now passes."""
    summary: str = ""
    """What the agent said of its work."""
    files: tuple[str, ...] = ()
    """The first of the files that changed."""
    patch: Digest | None = None
    """A unified diff, masked and bounded. It is data for later agents, and is never applied."""

    def blobs(self) -> Blobs:
        if self.patch:
            yield f"patch that cured {self.step}", self.patch


class FixLearnt(Event, name="fix.learnt"):
    """A command of `exec` that had failed has passed, after its owner ran others through it."""

    task: str
    """The task in which it failed."""
    step: str
    """What failed there, as kind:id."""
    failure: Failure
    """How it failed, without its evidence."""
    fix: Remedy
    """The commands that came between."""
    given_in: tuple[str, ...]
    """Their tasks."""
