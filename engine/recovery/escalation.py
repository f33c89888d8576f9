"""At a dead end: asking the parent or the owner, or failing if the task never waits."""

from toedac.domain.authority import needs_approval, would_repeat
from toedac.domain.commands import AwaitChild, Choose, Fail, Intent
from toedac.domain.failures import Candidate, Impasse
from toedac.domain.phases import name_of, step_for
from toedac.domain.planning import worker
from toedac.domain.progress import Episode
from toedac.domain.requests import DeadEnd
from toedac.domain.state import TaskState
from toedac.domain.text import count, shorten
from toedac.engine.recovery.candidates import KEPT, POLICY, Candidates, is_unmet
from toedac.engine.session.questions import last_words, new_request
from toedac.projections.narrate.phrases import OUTCOMES, merit, what_was_tried
from toedac.projections.narrate.reasons import ORIGINS

_NAMED = 3


def escalate(state: TaskState, step: str, reason: DeadEnd, found: Candidates) -> Intent:
    failure = state.episodes[step].failure
    what = f"{name_of(step)} failed: {failure.headline} [{failure.failure_class}]"
    if state.progress(step).child_waits:  # The child's own request is the one to answer.
        return AwaitChild(name_of(step), "no_recovery" if reason == "approval" else reason)
    if state.spec.recovery.escalate == "fail":
        return Fail(reason, what, impasse(state, step, found))
    untried = (*found.automatic, *found.offers)
    fixes = [candidate for candidate in untried if candidate.fix][:_NAMED]
    # What only a person may allow is never left to a parent.
    personal = reason == "approval" or would_repeat(state, step) or needs_approval(state, step)
    handed_up = state.parent is not None and not personal
    request = new_request(
        [what, *_story(state, step, reason, fixes)],
        reason,
        said=last_words(state, _agents_step(state, step) or step),
        kind={"budget_exhausted": "budget", "approval": "approval"}.get(reason, "input"),
        step=step,
        offer=fixes[0].fix if fixes else None,
        evidence=failure.evidence,
        handed_up=handed_up,
    )
    asking = Candidate(
        strategy="agent-interrupt" if handed_up else "human-interrupt", probability=1.0
    )
    return Choose(step, POLICY, found.lookup, asking, untried[:KEPT], request=request)


def impasse(state: TaskState, step: str, found: Candidates) -> Impasse:
    episode = state.episodes[step]
    return Impasse(
        step=step,
        failure=episode.latest,
        place=len(episode.tries) + 1,
        lookup=found.lookup,
        untried=(*found.automatic, *found.offers)[:KEPT],
    )


def _agents_step(state: TaskState, step: str) -> str | None:
    """For an unmet criterion, that of the agent that was to meet it."""
    agent = worker(state) if is_unmet(state, step) else None
    return step_for("action", agent.id) if agent else None


def _story(state: TaskState, step: str, reason: DeadEnd, fixes: list[Candidate]) -> list[str]:
    episode = state.episodes[step]
    lines = _tried(episode)
    agent = _agents_step(state, step)
    if agent and (turn := state.progress(agent).turn) and turn.error:
        lines.append(f"The agent's last turn ended badly: {turn.error}")
    if would_repeat(state, step):
        lines.append("It is marked `once`, so it is not started again without your word.")
    elif reason == "budget_exhausted":
        lines.append(f"Its budget of {count(state.budget.attempts, 'attempt')} is spent.")
    for index, candidate in enumerate(fixes):
        record = merit(candidate) or ORIGINS[candidate.origin]
        lines.append(f"{'Also known' if index else 'Offered'}: {candidate.fix}: {record}")
    return lines


def _tried(episode: Episode) -> list[str]:
    return [
        f"Tried: {shorten(what_was_tried(tried.strategy, tried.fix), 120)}, "
        f"which {OUTCOMES[tried.outcome]}"
        for tried in episode.tries[-8:]
        if tried.outcome != "abandoned"
    ]
