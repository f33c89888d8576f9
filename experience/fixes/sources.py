"""Where the ways to recover come from. To add a source, write a function and list it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from toedac.domain.failures import ASKING, Candidate, Failure, Remedy
from toedac.domain.permissions import FixPermission
from toedac.domain.plan import Fix, When
from toedac.domain.progress import STALL, Try
from toedac.experience.search.memories import Memory
from toedac.experience.trials.results import TrialResult

RETRY = Candidate(strategy="agent-simple-retry")


class Rendered(NamedTuple):
    """What a template or a remedy makes of a failure."""

    origin: Literal["template", "remedy"]
    rule: str
    fix: Remedy
    why: str
    unattended: bool
    """Whether it may run if the grant covers it. If not, it is only offered."""
    tries: Sequence[Memory] = ()
    """The rule's own, on any failure."""

    @property
    def candidate(self) -> Candidate:
        given = {"fix": self.fix, "origin": self.origin, "rule": self.rule, "why": self.why}
        return Candidate.model_validate({"strategy": "agent-auto-retry", **given})


@dataclass(frozen=True)
class Situation:
    """A failure, and what is known about it. With no task, only the records are."""

    failure: Failure
    similar: Sequence[Memory] = ()
    """The latest first."""
    in_class: Sequence[Memory] = ()
    """Trusted records of the class's other failures."""
    rendered: Sequence[Rendered] = ()
    """Remedies in their own order, then templates."""
    workspace: str | None = None
    project: str | None = None
    written: Sequence[Fix] = ()
    output: str = ""
    """What `when.contains` is looked for in: the error, and what the event left out of it."""
    tries: Sequence[Try] = ()
    searched: bool = False
    """Whether someone only asks, with an error, a few of its words or none."""
    replaceable: bool = True
    """Whether a command may stand in for the step. None may for a check."""
    unmet: bool = False
    """Whether this is a criterion whose checker ran, and said no."""
    agent_goes_on: bool = False
    proposal: Remedy | None = None
    permissions: Sequence[FixPermission] = ()
    """The project's."""
    vouched: Sequence[FixPermission] = ()
    """Those of them that were given for this very failure."""
    trials: Sequence[TrialResult] = ()
    """The latest first."""


def _reasoner(situation: Situation) -> Iterator[Candidate]:
    if situation.proposal:
        yield Candidate(strategy="agent-auto-retry", fix=situation.proposal, origin="reasoner")


def _first_retry(situation: Situation) -> Iterator[Candidate]:
    if all(tried.strategy != RETRY.strategy for tried in situation.tries):
        yield from _retry(situation)


def _task_file(situation: Situation) -> Iterator[Candidate]:
    for fix in situation.written:
        when = fix.when or When()
        said = (when.contains or "").casefold() in situation.output.casefold()
        if said and when.failure_class in (None, situation.failure.failure_class):
            yield Candidate(strategy="agent-auto-retry", fix=fix.remedy, origin="file")


def _records(situation: Situation) -> Iterator[Candidate]:
    """What a remedy gave one project is tried on another only if the remedy gives it again."""
    looking_back = situation.searched and not (situation.workspace and situation.failure.command)
    own = (m for m in situation.similar if m.fix and (looking_back or not m.remedy))
    for fix, trusted in dict.fromkeys((memory.fix, memory.trusted) for memory in own):
        yield Candidate(
            strategy="agent-auto-retry", fix=fix, origin="experience" if trusted else "hint"
        )


def _rules(situation: Situation) -> Iterator[Candidate]:
    for each in situation.rendered:
        if situation.replaceable or each.fix.kind != "instead":
            yield each.candidate


def _permissions(situation: Situation) -> Iterator[Candidate]:
    """What a remedy or a template gave must come from it again, since that looks at the files."""
    for each in situation.vouched:
        fits = situation.replaceable or each.fix.kind != "instead"
        if fits and not (each.remedy or each.template):
            yield Candidate(strategy="agent-auto-retry", fix=each.fix, origin="owner")


def _trials(situation: Situation) -> Iterator[Candidate]:
    """As with permissions, what a remedy or a template gave must come from it again."""
    cured = (each for each in situation.trials if each.recovered and each.same_fingerprint)
    for fix in dict.fromkeys(each.fix for each in cured if not each.rule):
        if fix and (situation.replaceable or fix.kind != "instead"):
            yield Candidate(strategy="agent-auto-retry", fix=fix, origin="trial")


def _retry(situation: Situation) -> Iterator[Candidate]:
    """Until the same failure has outlasted two retries since a person last had a say."""
    retries = 0
    for tried in reversed(situation.tries):
        if tried.outcome == "changed" or tried.strategy in ASKING:
            break
        retries += tried.strategy == RETRY.strategy and not tried.slept
    # Asking an unmet criterion again would be polling, which is what `within` declares.
    if situation.failure.transient and not situation.unmet and retries < STALL - 1:
        yield RETRY


def _agent(situation: Situation) -> Iterator[Candidate]:
    if situation.unmet and situation.agent_goes_on:
        yield Candidate(strategy="agent-auto-retry", origin="agent")


def _agents_work(situation: Situation) -> Iterator[Candidate]:
    """A patch is told of, and never applied."""
    for memory in situation.similar:
        if memory.summary is not None:
            origin: Literal["experience", "hint"] = "experience" if memory.trusted else "hint"
            yield Candidate(strategy=memory.strategy, origin=origin, rule=memory.patch or memory.id)


def _records_without_fix(situation: Situation) -> Iterator[Candidate]:
    """Such as approvals and new plans. They can be told of, but not tried again."""
    plain = ((m.strategy, m.trusted) for m in situation.similar if not m.fix and m.summary is None)
    for strategy, trusted in dict.fromkeys(plain):
        yield Candidate(strategy=strategy, origin="experience" if trusted else "hint")


# Candidates that rank alike keep this order.
SOURCES: tuple[Callable[[Situation], Iterator[Candidate]], ...] = (
    *(_reasoner, _first_retry, _task_file, _records, _rules, _permissions, _trials),
    *(_retry, _agent, _agents_work, _records_without_fix),
)
