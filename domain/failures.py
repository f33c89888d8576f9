"""Failures, and the handlings that try to recover from them."""

from typing import Literal, cast

from pydantic import AwareDatetime

from toedac.domain.base import Digest, Model
from toedac.domain.phases import phase_of

FailurePhase = Literal[
    "target-fail", "observe-fail", "estimate-fail", "decide-fail", "act-fail", "check-fail"
]
Strategy = Literal[
    "agent-simple-retry", "agent-auto-retry", "replan", "agent-interrupt", "human-interrupt"
]
ASKING = ("agent-interrupt", "human-interrupt")
OWNER = "owner"
"""Stands for the policy of a handling that the owner began, by giving a fix unasked."""
Outcome = Literal["recovered", "changed", "unchanged", "fix_failed", "rejected", "abandoned"]
Outage = Literal["limit", "fault", "spent", "no-model"]
"""Why a provider does not serve. A limit and a fault pass; "spent" is an empty account."""
PASSING = ("limit", "fault")
Lookup = Literal["vectors", "words", "empty"]


def failing_in(step: str) -> FailurePhase:
    return cast(FailurePhase, f"{phase_of(step)}-fail")


class Failure(Model):
    """Something that went wrong."""

    phase: FailurePhase
    """Where in the loop it happened."""
    failure_class: str
    """Its kind, as the rules named it."""
    transient: bool
    """Whether failures of this class may pass by themselves."""
    fingerprint: str
    """Equal for failures that have one cause."""
    headline: str
    """The most telling line of the error."""
    error: str
    """The masked error text, from which class and fingerprint can be recomputed."""
    command: str
    """What was being run or checked."""
    evidence: tuple[Digest, ...] = ()
    """The full output and other observations."""
    workspace: Digest | None = None
    """The workspace's manifest at that moment."""
    measure: str | None = None
    """A digest of what was measured. If it differs, the same failure is still progress."""
    retry_at: AwareDatetime | None = None
    """When a rate limit says that it resets."""
    outage: Outage | None = None
    """Set if the provider behind a model or an agent did not serve."""
    wording: str | None = None
    """A digest of the criteria's errors. If it differs and so do the files, that is progress."""


class Remedy(Model):
    """A fix, identified by its command."""

    kind: Literal["run", "instead", "set"] = "run"
    """Whether it runs before the step, runs in its place, or sets a variable for the task."""
    command: str
    """The shell command. One that sets a variable reads `export NAME=VALUE`."""

    def __str__(self) -> str:
        return f"{self.command} (instead)" if self.kind == "instead" else self.command


class Precedent(Model):
    """A past handling that a choice relied on."""

    task: str
    """The task in which it happened."""
    version: int
    """The event at which it was chosen."""
    similarity: float
    """How like the present failure its failure was, from 0 to 1."""
    outcome: Outcome
    """How it ended."""
    report: str | None = None
    """The id of a reported record, whose `task` is the batch that brought it."""


class Candidate(Model):
    """One way to recover that Decide weighed."""

    strategy: Strategy
    """The kind of recovery."""
    fix: Remedy | None = None
    """The command, if the strategy has one."""
    origin: Literal[
        "policy",
        "file",
        "experience",
        "template",
        "remedy",
        "hint",
        "reasoner",
        "agent",
        "owner",
        "trial",
    ] = "policy"
    """Who proposed it; "hint" is an untrusted report, "agent" another turn of the coding agent,
    "owner" a standing permission, "trial" a trial's result."""
    probability: float = 0.0
    """The chance that it was to be chosen."""
    promise: float = 0.5
    """Its estimated chance to recover; 0.5 with no experience."""
    tried: int = 0
    """How often it was tried on similar failures."""
    recovered: int = 0
    """How often the step then passed."""
    precedents: tuple[Precedent, ...] = ()
    """The most recent of those handlings."""
    class_tried: int = 0
    """How often it was tried on other failures of this class, which count for less."""
    class_recovered: int = 0
    """How often the step then passed."""
    seconds: int = 0
    """How long a try took on similar failures: the median, in whole seconds."""
    cleared: int = 0
    """How many of its tries made the error go away, whether or not the step then passed."""
    same_failure: bool = False
    """Whether all of those tries were on this very failure."""
    rule: str | None = None
    """The id of the template or the remedy that gave the command."""
    why: str | None = None
    """What that remedy says to the owner, that template's text, or what a wait is for."""
    permission: str | None = None
    """The id of the owner's standing permission, if only that lets it run unattended."""
    trial_tried: int = 0
    """On how many past failures like this one trials have tried it. `tried` leaves those out."""
    trial_recovered: int = 0
    """On how many of them the step then passed."""

    @property
    def worth(self) -> float:
        """What candidates are ordered by: the promise, less up to a quarter for being slow."""
        return self.promise * (1 - 0.25 * self.seconds / (self.seconds + 10))


class Handling(Model):
    """One try at recovering from a failure, as it was chosen."""

    number: int
    """Counts the task's handlings from 1."""
    step: str
    """What failed, as kind:id."""
    failure: int
    """The version of the event that recorded the failure."""
    episode: int
    """The version of the first failure in this step's present run of failures."""
    place: int
    """Counts the episode's handlings from 1."""
    policy: str
    """The name and version of the policy that chose."""
    lookup: Lookup
    """How experience was searched: by vectors and words, by words only, or there was none."""
    chosen: Candidate
    """What is tried."""
    others: tuple[Candidate, ...] = ()
    """What else was weighed, best first."""
    delay: float = 0.0
    """Seconds of backoff before the next attempt."""
    until: AwareDatetime | None = None
    """The end of a wait for a limit or a provider. Sleeping until then spends no attempt."""


class Impasse(Model):
    """What Decide had before it when it stopped trying, and asked nobody."""

    step: str
    """The step, as kind:id."""
    failure: int
    """The version of the event that recorded its last failure."""
    place: int
    """One more than the tries on this run of failures."""
    lookup: Lookup
    """How experience was searched."""
    untried: tuple[Candidate, ...] = ()
    """What was known and could not be tried, best first."""
