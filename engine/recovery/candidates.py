"""The ways to recover from a failure, best first. This is the policy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from toedac.domain.authority import fix_permission
from toedac.domain.failures import Candidate, Failure, Lookup, Remedy
from toedac.domain.phases import kind_of, name_of
from toedac.domain.plan import Fix
from toedac.domain.planning import worker
from toedac.domain.progress import Episode
from toedac.domain.state import TaskState
from toedac.domain.text import readable
from toedac.engine.recovery.hints import hints
from toedac.engine.session.context import Context
from toedac.experience.fixes.ranking import bears_on, weigh
from toedac.experience.search.memories import Memory
from toedac.experience.search.similarity import CLOSE

# Raise the number with any change to how candidates are found or ordered.
POLICY = "nearest-recent/4"
_RETRY = Candidate(strategy="agent-simple-retry")
_AGENTS_TURN = Candidate(strategy="agent-auto-retry", origin="agent")
STALL = 3
_RETRIES_BEFORE_STALL = STALL - 1


@dataclass(frozen=True)
class Options:
    automatic: list[Candidate]
    """What may be tried unattended."""
    offers: list[Candidate]
    """Fixes that need a person's word."""

    @property
    def proposed(self) -> bool:
        return any(candidate.origin == "reasoner" for candidate in self.offers)


def weigh_options(context: Context, step: str, episode: Episode) -> tuple[Options, Lookup]:
    state, failure = context.state, episode.failure
    with context.asking_experience():
        memories, lookup = context.experience.remember(failure, state.spec.target.goal, state.id)
    # `when.contains` may be about a part of the output that the event left out.
    logs = (readable(context.journal.blob(key)) for key in failure.evidence[:2])
    return options(state, step, episode, memories, "\n".join([failure.error, *logs])), lookup


def could_try(context: Context, step: str, failure: Failure) -> bool:
    """Whether a parent should take up its child's failure, rather than leave it to a person."""
    state = context.state
    if state.handling(step) or context.can_reason("plan"):
        return True
    episode = state.episodes.get(step) or Episode(first=0, latest=0, failure=failure)
    found, _ = weigh_options(context, step, episode.model_copy(update={"failure": failure}))
    return bool(found.automatic) and episode.attempts < state.budget.attempts


def is_unmet(state: TaskState, step: str) -> bool:
    """Whether this is a criterion whose checker ran, and said no."""
    result = (state.survey or {}).get(name_of(step)) if kind_of(step) == "criterion" else None
    return result is not None and result.verdict == "unmet"


def options(
    state: TaskState, step: str, episode: Episode, memories: Sequence[Memory], error: str
) -> Options:
    memories = [memory for memory in memories if bears_on(memory, episode.failure)]
    history: dict[Remedy | None, list[Memory]] = defaultdict(list)
    for memory in memories:
        if memory.trusted and (memory.fix or memory.strategy == _RETRY.strategy):
            history[memory.fix].append(memory)

    tried = {_normal(t.fix) for t in episode.tries if t.fix and t.outcome != "abandoned"}
    applicable = [f for f in state.written_fixes(step) if _applies(f, episode.failure, error)]
    written = [fix for fix in dict.fromkeys(map(_remedy, applicable)) if fix not in tried]
    automatic = [Candidate(strategy="agent-auto-retry", fix=fix, origin="file") for fix in written]

    offers = []
    for fix, past in history.items():
        helpful = (m for m in past if m.helped and m.similarity)
        successes = [m for m in helpful if _transfers(m, episode.failure, step)]
        if fix is None or not successes or fix in tried or fix in written:
            continue
        candidate = Candidate(strategy="agent-auto-retry", fix=fix, origin="experience")
        permission = fix_permission(state, fix.command)
        # A fix that the file keeps for other failures is not tried on this one unasked.
        reserved = fix in map(_remedy, state.written_fixes(step))
        if permission == "allow" and not reserved and max(m.similarity for m in successes) >= CLOSE:
            automatic.append(candidate)
        elif permission != "deny":
            offers.append(candidate)

    retries = sum(t.strategy == _RETRY.strategy for t in episode.tries)
    # Asking an unmet criterion again would be polling, which is what `within` declares.
    if is_unmet(state, step):
        automatic += [_AGENTS_TURN] if worker(state) and episode.repeats < STALL else []
    elif episode.failure.transient and not _retrying_has_stalled(episode):
        automatic.insert(len(automatic) if retries else 0, _RETRY)

    def ranked(candidates: list[Candidate]) -> list[Candidate]:
        weighed = (c if c is _AGENTS_TURN else weigh(c, history.get(c.fix, [])) for c in candidates)
        return sorted(weighed, key=lambda candidate: -candidate.worth)

    settled = {*tried, *(candidate.fix for candidate in (*automatic, *offers))}
    usable = [m for m in memories if m.fix not in settled and _transfers(m, episode.failure, step)]
    return Options(ranked(automatic), [*ranked(offers), *hints(state, usable)])


def _normal(fix: Remedy) -> Remedy:
    return Remedy(kind=fix.kind, command=fix.command.strip())


def _remedy(fix: Fix) -> Remedy:
    return _normal(
        Remedy(kind="run" if fix.run else "instead", command=fix.run or fix.instead or "")
    )


def _applies(fix: Fix, failure: Failure, error: str) -> bool:
    when = fix.when
    return when is None or (
        when.failure_class in (None, failure.failure_class)
        and (when.contains or "").casefold() in error.casefold()
    )


def _transfers(memory: Memory, failure: Failure, step: str) -> bool:
    """A stand-in for one command says nothing about another, and none may stand in for a check."""
    if memory.fix is None or memory.fix.kind == "run":
        return True
    return step.startswith("action:") and memory.command == failure.command


def _retrying_has_stalled(episode: Episode) -> bool:
    """Whether the same failure has outlasted two retries since a person last had a say."""
    retries = 0
    for tried in reversed(episode.tries):
        if tried.outcome == "changed" or tried.strategy.endswith("interrupt"):
            break
        retries += tried.strategy == _RETRY.strategy and not tried.slept
    return retries >= _RETRIES_BEFORE_STALL
