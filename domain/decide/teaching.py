"""Rules for a fix that the owner gives unasked, to a task that stopped on unmet criteria.

Nobody says which criterion it is for. So each unmet one gets a handling, the command runs once,
and the next check of the target shows which of them it bore on.
"""

from collections.abc import Mapping
from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.authority import unsettable
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.errors import Refused
from toedac.domain.failures import OWNER, Candidate, Failure, Handling, Remedy
from toedac.domain.phases import kind_of, name_of, step_for
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID


@rule(cmd.TeachFix, roles=("owner",), in_session=False)
def teach_fix(state: TaskState, intent: cmd.TeachFix, at: datetime) -> Events:
    steps = _unmet(state)
    require_fitting(state, steps[0], intent.fix)
    chosen = Candidate(strategy="human-interrupt", fix=intent.fix, probability=1.0)
    for number, step in enumerate(steps, state.handlings + 1):
        episode = state.episodes[step]
        yield ev.HandlingStarted(
            handling=Handling(
                number=number,
                step=step,
                failure=episode.latest,
                episode=episode.first,
                place=len(episode.tries) + 1,
                policy=OWNER,
                lookup="empty",
                chosen=chosen,
            )
        )


@rule(cmd.LearnFix, in_session=False, when_final=True)
def learn_fix(state: TaskState, intent: cmd.LearnFix, at: datetime) -> Events:
    require(state.attached and state.status == "completed", "only a pass shows that a fix worked")
    yield intent.lesson


def require_fitting(state: TaskState, step: str, fix: Remedy) -> None:
    replaceable = kind_of(step) == "action"
    require(replaceable or fix.kind != "instead", f"{name_of(step)} is no action to stand in for")
    if fix.kind == "set" and (why := unsettable(state, fix.command)):
        raise Refused(why)


def bystanders(state: TaskState, failures: Mapping[str, Failure]) -> set[str]:
    """The criteria that a taught fix left as they were, and that do not count against it.

    If it did nothing for any, that counts once, on the first.
    """
    same = {
        step: name_of(step) in failures and failures[name_of(step)].fingerprint == h.fingerprint
        for step in _criteria(state)
        if (h := state.handling(step)) and h.taught
    }
    untouched = [step for step in same if same[step]]
    return set(untouched[1:] if all(same.values()) else untouched)


def _unmet(state: TaskState) -> list[str]:
    task = f"task {state.id[:SHORT_ID]}"
    require(not state.spec.outside, f"an outside agent drives {task}, so toedac runs no fix in it")
    for request in state.requests:
        raise Refused(f"{task} waits for request {request[:SHORT_ID]}; give the fix as its answer")
    stopped = state.status == "insufficient_evidence"
    require(stopped, f"{task} has not stopped on an unmet criterion: it is {state.status}")
    steps = [step for step in _criteria(state) if step in state.episodes]
    require(steps, f"no criterion of {task} fails, so there is nothing to fix ({state.reason})")
    due = any(map(state.handling, steps))
    require(not due, f"{task} has a fix that has yet to run; resume it without another")
    return steps


def _criteria(state: TaskState) -> list[str]:
    return [step_for("criterion", criterion.id) for criterion in state.spec.target.criteria]
