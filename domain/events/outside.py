"""What an outside agent says. None of it is evidence."""

from toedac.domain.base import Digest
from toedac.domain.checks import Criterion
from toedac.domain.events.base import Blobs, Event
from toedac.domain.failures import Failure
from toedac.domain.plan import Probe
from toedac.domain.trace import Holder, Step, Tried


class TurnedBack(Event, name="outside.turned_back", phase="decide"):
    """The agent left its work, to observe or to estimate again."""


class AgentObserved(Event, name="outside.observed", phase="observe"):
    """The agent said what it has seen, and what the engine should look at."""

    facts: tuple[str, ...] = ()
    """In its own words."""
    probes: tuple[Probe, ...] = ()
    """Those that will run."""
    refused: tuple[str, ...] = ()
    """The ids of those that the grant does not cover."""


class AgentEstimated(Event, name="outside.estimated"):
    """The agent named its risks, and asked how similar tasks went."""

    risks: tuple[str, ...] = ()
    """In its own words."""


class AgentPlanned(Event, name="outside.planned"):
    """The agent said what it means to do."""

    steps: tuple[Step, ...]
    """They replace those that it has not reported on."""


class CriteriaAdded(Event, name="outside.criteria_added"):
    """The agent made the target stricter."""

    criteria: tuple[Criterion, ...]
    """The new ones."""
    granted: bool
    """If not, they count only once the owner has approved them."""


class AgentActed(Event, name="outside.acted", phase="act", version=2):
    """The agent says that it did something, or failed to."""

    action: str
    """The step's id."""
    said: str = ""
    """In its own words."""
    command: str = ""
    """What it ran."""
    log: Digest | None = None
    """What that is said to have printed."""
    failure: Failure | None = None
    """What went wrong."""

    def blobs(self) -> Blobs:
        if self.log:
            yield f"{self.action}: output as the agent reported it (trace)", self.log


class AgentHandled(Event, name="outside.handled", phase="act", version=2):
    """The agent says how a try at recovering went. Experience keeps that as `reported`."""

    action: str
    """The step that had failed."""
    tried: Tried
    """What it did, and whether that worked."""


class Claimed(Event, name="outside.claimed", version=2):
    """The agent says that it is done, so the engine checks the target."""

    number: int
    """Counts claims from 1."""
    said: str = ""
    """In its own words."""
    stop: int = 0
    """At which of its stops in a row a hook made the claim; 0 if none did."""
    last: bool = False
    """Whether its program would ignore a further refusal."""


class TaskTaken(Event, name="outside.taken"):
    """A conversation with an agent took the task. No other's stops are claims on it."""

    holder: Holder
    """Which one."""


class Moved(Event, name="outside.moved", phase="target"):
    """The agent is in another worktree of the repository, so the task is checked there."""

    workspace: str
    """The task's folder from here on."""


class FilesAccepted(Event, name="outside.files_accepted"):
    """The owner accepted the protected files as they are."""


class HandedBack(Event, name="outside.resumed"):
    """The owner resumed the task, and its agent may go on."""

    check: bool
    """Whether the target is checked first. That uses none of the agent's claims."""
