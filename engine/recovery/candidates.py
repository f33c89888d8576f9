"""The ways to recover from a task's failure: ranked by experience, and judged by its authority."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from toedac.domain.authority import permit
from toedac.domain.checks import CheckResult
from toedac.domain.commands import SyncPermissions
from toedac.domain.failures import Candidate, Failure, Lookup, Remedy
from toedac.domain.fixing import written_fixes
from toedac.domain.phases import kind_of, name_of
from toedac.domain.planning import worker
from toedac.domain.progress import STALL, Episode
from toedac.domain.state import TaskState
from toedac.engine.session.context import Context
from toedac.experience.fixes.permitted import covering
from toedac.experience.fixes.ranking import Tier, rank
from toedac.experience.fixes.sources import Situation
from toedac.storage.files.decoding import readable
from toedac.storage.permissions import in_force

# Raise the number with any change to how candidates are found, ordered or chosen.
POLICY = "nearest-recent/9"
KEPT = 8
"""How many of those that were not chosen a decision records."""
_HINTS = 3


@dataclass(frozen=True)
class Candidates:
    situation: Situation
    lookup: Lookup
    ranked: list[Candidate]
    """All that is not withheld, the best first."""
    automatic: list[Candidate]
    """Those that may be tried unattended."""
    offers: list[Candidate]
    """Those that need a person's word."""


def asking_experience(context: Context) -> AbstractContextManager[None]:
    """A model that has yet to load may take a tenth of the time that is left."""
    context.journal.commit()
    left = context.state.budget.time - context.state.seconds
    return context.runtime.experience.vectors.embedder.waiting(context.watch.look, left / 10)


def remember(context: Context, failure: Failure) -> tuple[Situation, Lookup]:
    logs = (readable(context.journal.blob(key)) for key in failure.evidence[:2])
    output = "\n".join([failure.error, *logs])
    with asking_experience(context):
        return context.runtime.experience.remember(failure, context.state, output)


def sync_permissions(context: Context) -> None:
    """Bring the project's standing permissions into the task, and take revoked ones out."""
    with context.journal.together():
        permissions = in_force(context.runtime.log, context.state.project)
        if permissions != context.state.permissions:
            context.issue(SyncPermissions(permissions))


def gather(context: Context, step: str, episode: Episode) -> Candidates:
    sync_permissions(context)
    return candidates(context.state, step, episode, *remember(context, episode.failure))


def candidates(
    state: TaskState,
    step: str,
    episode: Episode,
    remembered: Situation,
    lookup: Lookup,
    proposal: Remedy | None = None,
) -> Candidates:
    situation = replace(
        remembered,
        written=written_fixes(state, step),
        tries=episode.tries,
        replaceable=kind_of(step) == "action",
        unmet=is_unmet(state, step),
        agent_goes_on=worker(state) is not None and episode.repeats < STALL,
        proposal=proposal,
        permissions=state.permissions,
        vouched=[each for each in remembered.vouched if each in state.permissions],
    )
    found, hints = Candidates(situation, lookup, [], [], []), 0
    for ranked, tier, *_ in rank(situation):
        if tier > Tier.REPORTED or hints == _HINTS:
            break
        if tier == Tier.WORK:
            continue
        candidate, verdict = _judged(state, step, situation, ranked, close=tier <= Tier.CLOSE)
        known = tier == Tier.REPORTED and any(candidate.fix == c.fix for c in found.ranked)
        if verdict != "withhold" and not known:
            found.ranked.append(candidate)
            (found.automatic if verdict == "run" else found.offers).append(candidate)
            hints += tier == Tier.REPORTED
    return found


def _judged(
    state: TaskState, step: str, situation: Situation, candidate: Candidate, close: bool
) -> tuple[Candidate, str]:
    """It names a permission only if it would not run without one."""
    verdict = permit(state, step, candidate, close)
    if verdict == "offer" and candidate.fix and (given := covering(situation, candidate.fix)):
        permitted = candidate.model_copy(update={"permission": given.id})
        if permit(state, step, permitted, close) == "run":
            return permitted, "run"
    return candidate, verdict


def is_unmet(state: TaskState, step: str) -> bool:
    """Whether this is a criterion whose checker ran, and said no."""
    result = result_of(state, step)
    return result is not None and result.verdict == "unmet"


def result_of(state: TaskState, step: str) -> CheckResult | None:
    return (state.survey or {}).get(name_of(step)) if kind_of(step) == "criterion" else None
