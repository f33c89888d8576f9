"""The ways to recover from a failure, best first. This is the policy, and it has no effects."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from toedac.domain.failures import Candidate, Failure, Remedy
from toedac.domain.plan import Fix
from toedac.domain.state import Episode, TaskState
from toedac.experience.ranking import helped, weigh
from toedac.experience.search import CLOSE, Memory

# Raise the number with any change to how candidates are found or ordered.
POLICY = "nearest-recent/1"
_RETRY = Candidate(strategy="agent-simple-retry")
_RETRIES_BEFORE_STALL = 2


@dataclass(frozen=True)
class Options:
    automatic: list[Candidate]
    """What may be tried unattended."""
    offers: list[Candidate]
    """Remembered fixes that need a person's word."""


def options(
    state: TaskState, step: str, memories: Sequence[Memory], error: str, retryable: bool
) -> Options:
    episode = state.episodes[step]
    history: dict[Remedy | None, list[Memory]] = defaultdict(list)
    for memory in memories:
        if memory.fix or memory.strategy == _RETRY.strategy:
            history[memory.fix].append(memory)

    tried = {_normal(t.fix) for t in episode.tries if t.fix and t.outcome != "abandoned"}
    applicable = [f for f in state.written_fixes(step) if _applies(f, episode.failure, error)]
    written = [fix for fix in dict.fromkeys(map(_remedy, applicable)) if fix not in tried]
    automatic = [Candidate(strategy="agent-auto-retry", fix=fix, origin="file") for fix in written]

    offers = []
    for fix, past in history.items():
        successes = [m for m in past if helped(m) and _transfers(m, episode.failure, step)]
        if fix is None or not successes or fix in tried or fix in written:
            continue
        candidate = Candidate(strategy="agent-auto-retry", fix=fix, origin="experience")
        permission = state.spec.permission(fix.command)
        # A fix that the file keeps for other failures is not tried on this one unasked.
        reserved = fix in map(_remedy, state.written_fixes(step))
        if permission == "allow" and not reserved and max(m.similarity for m in successes) >= CLOSE:
            automatic.append(candidate)
        elif permission != "deny":
            offers.append(candidate)

    retries = sum(t.strategy == _RETRY.strategy for t in episode.tries)
    if retryable and not _retrying_has_stalled(episode):
        automatic.insert(len(automatic) if retries else 0, _RETRY)

    def ranked(candidates: list[Candidate]) -> list[Candidate]:
        weighed = (weigh(candidate, history.get(candidate.fix, [])) for candidate in candidates)
        return sorted(weighed, key=lambda candidate: -candidate.promise)

    return Options(ranked(automatic), ranked(offers))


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
        if tried.outcome == "changed" or tried.strategy == "human-interrupt":
            break
        retries += tried.strategy == _RETRY.strategy
    return retries >= _RETRIES_BEFORE_STALL
