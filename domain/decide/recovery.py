"""Rules for the one recovery path that every failing step takes."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.authority import fix_permission, is_permitted, would_repeat
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.errors import Refused
from toedac.domain.failures import ASKING, Failure, Handling, Outcome
from toedac.domain.fixing import sharing_fix, stand_in
from toedac.domain.phases import kind_of, name_of
from toedac.domain.progress import Episode
from toedac.domain.services import left_to_agent
from toedac.domain.state import TaskState


def require_turn(state: TaskState, step: str) -> None:
    """A step may be tried if it never failed, or if a handling now calls for it."""
    progress, episode = state.progress(step), state.episodes.get(step)
    repeatable = kind_of(step) in ("phase", "metric")
    require(repeatable or not progress.done, f"{step} is finished")
    require(progress.request is None, f"{step} waits for an answer")
    due = episode is None or (episode.handling and episode.handling.stage == "attempt")
    require(due or progress.awaiting, f"{step} failed, and no recovery calls for another attempt")


def settle(
    state: TaskState, step: str, failure: Failure | None, at: datetime, counts: bool = True
) -> Events:
    """Record how a try of the step ended, and with it the handling that led to it."""
    if failure is None:
        yield from finish_handling(state, step, "recovered", at)
        return
    stood_in = stand_in(state, step) is not None
    yield ev.FailureRecorded(step=step, failure=failure, of_fix=stood_in)
    if handling := state.handling(step):
        same = handling.fingerprint == failure.fingerprint
        outcome: Outcome = "fix_failed" if stood_in else "unchanged" if same else "changed"
        yield from finish_handling(state, step, outcome if counts else "abandoned", at)


def finish_handling(
    state: TaskState, step: str, outcome: Outcome, at: datetime | None = None
) -> Events:
    """``at`` is None when a person ends it, since their time is not running time."""
    if handling := state.handling(step):
        # A fix that never ran earns neither credit nor blame.
        untried = handling.stage in ("fix", "replan", "round") and outcome != "fix_failed"
        cost = state.spent.plus(state.episodes[step].spent, -1)
        yield ev.HandlingFinished(
            step=step,
            number=handling.number,
            strategy=handling.strategy,
            fix=handling.fix,
            outcome="abandoned" if untried else outcome,
            seconds=round(max((state.seconds_at(at) if at else 0) - handling.since, 0), 3),
            tokens=cost.tokens,
            usd=cost.usd,
        )


@rule(cmd.Choose)
def choose(state: TaskState, intent: cmd.Choose, at: datetime) -> Events:
    step, chosen, request = intent.step, intent.chosen, intent.request
    episode = _unhandled(state, step)
    if chosen.strategy in ASKING:
        require(chosen.fix is None, "an interrupt brings no fix; its answer does")
        require(state.parent or chosen.strategy == "human-interrupt", "this task has no parent")
        require(request and request.step == step, "asking needs a question about that step")
        require(request and request.id not in state.requests, "that request is open already")
        require(state.spec.recovery.escalate == "ask", "this task never waits for a person")
    elif chosen.strategy == "replan":
        require(state.spec.reasoner and request is None, "only a reasoner can plan again")
        require(state.replans < state.budget.replans, "the budget of replans is spent")
    else:
        require(request is None, "only an interrupt asks a question")
        named = intent.until in (None, episode.failure.retry_at)
        require(named or episode.failure.outage, "no rate limit named that time")
        spent = episode.attempts >= state.budget.attempts and intent.until is None
        require(not spent, f"{step} has spent its attempts")
        require(
            not would_repeat(state, step), f"{step} runs once; only a person can allow it again"
        )
        if chosen.fix and not is_permitted(state, chosen):
            permitted = fix_permission(state, chosen.fix.command) == "allow"
            require(permitted, f"neither the task file nor the grant covers: {chosen.fix.command}")
    yield ev.HandlingStarted(
        handling=Handling(
            number=state.handlings + 1,
            step=step,
            failure=episode.latest,
            episode=episode.first,
            place=len(episode.tries) + 1,
            policy=intent.policy,
            lookup=intent.lookup,
            chosen=chosen,
            others=intent.others,
            delay=intent.delay,
            until=intent.until,
        )
    )
    if request:
        yield ev.RequestOpened(request=request)


@rule(cmd.GiveUp)
def give_up(state: TaskState, intent: cmd.GiveUp, at: datetime) -> Events:
    _unhandled(state, intent.step)
    kind = kind_of(intent.step)
    optional = kind == "probe" and not state.probes[name_of(intent.step)].required
    dispensable = optional or kind == "criterion" or left_to_agent(state, intent.step)
    require(dispensable, f"the task cannot go on without {intent.step}")
    yield ev.GaveUp(step=intent.step, impasse=intent.impasse)


@rule(cmd.Replan)
def replan(state: TaskState, intent: cmd.Replan, at: datetime) -> Events:
    handling = state.handling(intent.step)
    require(handling and handling.stage == "replan", f"no new plan is due for {intent.step}")
    require(not state.effects, "an action or a fix is still running")
    if state.replanned and state.replanned != intent.step:
        earlier = state.handling(state.replanned)
        if earlier and earlier.strategy == "replan":
            yield from finish_handling(state, state.replanned, "unchanged", at)
    yield ev.Replanning(step=intent.step)


@rule(cmd.StartFix)
def start_fix(state: TaskState, intent: cmd.StartFix, at: datetime) -> Events:
    handling = state.handling(intent.step)
    if handling is None or handling.stage != "fix" or handling.fix is None:
        raise Refused(f"no fix is due for {intent.step}")
    require(intent.step not in state.effects, "that fix is running already")
    yield ev.FixStarted(step=intent.step, command=handling.fix.command, process=intent.process)


@rule(cmd.FinishFix, while_stopping=True)
def finish_fix(state: TaskState, intent: cmd.FinishFix, at: datetime) -> Events:
    step = intent.step
    running = step in state.effects and state.progress(step).status == "failed"
    require(running, f"no fix is running for {step}")
    require((intent.exit_code == 0) == (intent.failure is None), "the failure does not fit")
    yield ev.FixFinished(
        step=step, exit_code=intent.exit_code, seconds=intent.seconds, log=intent.log
    )
    if intent.failure:
        yield ev.FailureRecorded(step=step, failure=intent.failure, of_fix=True)
        for each in sharing_fix(state, step):
            yield from finish_handling(
                state, each, "fix_failed" if each == step else "abandoned", at
            )


def _unhandled(state: TaskState, step: str) -> Episode:
    episode = state.episodes.get(step)
    if episode is None or episode.handling is not None or state.progress(step).done:
        raise Refused(f"{step} has no failure to handle")
    return episode
