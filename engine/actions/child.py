"""`task`: a child that runs its own loop. Its parent takes the result, and checks for itself."""

import time
from dataclasses import replace
from typing import Any

from toedac.domain import commands as cmd
from toedac.domain.budget import Spend
from toedac.domain.completion import missing_evidence
from toedac.domain.events import ActionChecked, ChildReturned
from toedac.domain.failures import Failure
from toedac.domain.family import child_id, child_spec, spent_limit, unspent
from toedac.domain.phases import step_for
from toedac.domain.plan import Action
from toedac.domain.progress import Episode
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID
from toedac.domain.work import Actor
from toedac.engine.actions.result import AttemptResult
from toedac.engine.reasoning.consult import purposes
from toedac.engine.recovery.candidates import gather
from toedac.engine.recovery.failures import failure_of
from toedac.engine.session.context import Context
from toedac.engine.session.creation import first_events
from toedac.engine.session.journal import Journal, Overtaken
from toedac.engine.session.watch import OverBudget
from toedac.execution.processes.command import Ending
from toedac.execution.secrets.vault import Unrevealable
from toedac.execution.shell import Unset
from toedac.execution.waiting import Interrupted
from toedac.projections.family import open_requests

_PASSED_UP = 200


def run_child(context: Context, action: Action, intent: cmd.StartAttempt) -> AttemptResult | None:
    """None if the child waits for a person, in which case the attempt stays open."""
    try:
        child = _begin(context, action, intent)
    except (Unset, Unrevealable) as error:
        context.issue(intent)
        return AttemptResult(Ending(error=f"cannot start: {error}"))
    deadline = time.monotonic() + (action.timeout or float("inf"))
    state = context.drive_child(context, action.id, child, deadline)
    if state.status in ("paused", "sleeping"):
        context.watch.look()
        if time.monotonic() > deadline:
            cancel_child(context, action.id)
            return AttemptResult(Ending(timeout=action.timeout))
        context.watch.signalled = True  # Someone paused the child, and its parent cannot go on.
        raise Interrupted("its child was paused")
    context.issue(cmd.ReturnChild(_result(context, action.id, state)))
    if state.status == "completed":
        return AttemptResult(values=state.outputs)
    failure = _failure(context, action, state)
    if state.status == "needs_input" and not (
        failure and _could_try(context, intent.key.step, failure)
    ):
        context.issue(cmd.AwaitChild(action.id, state.reason or "approval"))
        return None
    return AttemptResult(failure=failure)


def _could_try(context: Context, step: str, failure: Failure) -> bool:
    """Whether a parent should take up its child's failure, rather than leave it to a person."""
    state = context.state
    if state.handling(step) or "plan" in purposes(context):
        return True
    episode = state.episodes.get(step) or Episode(first=0, latest=0, failure=failure)
    found = gather(context, step, episode.model_copy(update={"failure": failure}))
    return bool(found.automatic) and episode.attempts < state.budget.attempts


def cancel_child(context: Context, action: str) -> None:
    """End an action's child with its whole subtree, unless it is over already."""
    step = step_for("action", action)
    progress = context.state.progress(step)
    child = progress.child
    if child is None:
        return
    context.journal.commit()
    journal = _as_parent(context, child)
    if journal.state.final and not (step in context.state.reserved or progress.child_waits):
        return
    if not journal.state.final:
        journal.commit(cmd.Cancel())
    state = context.drive_child(context, action, child, float("inf"))
    if not state.final:
        raise Interrupted("the runner was interrupted")
    context.issue(cmd.ReturnChild(_result(context, action, state)))


def _begin(context: Context, action: Action, intent: cmd.StartAttempt) -> str:
    state, step = context.state, intent.key.step
    progress, attempt = state.progress(step), state.open.get(step)
    under_way = attempt is not None and attempt.started.child is not None
    if progress.child is None or not (under_way or progress.child_waits):
        return _create(context, action, intent)
    journal = _as_parent(context, progress.child)
    if not journal.state.final:
        _pass_on_time(context, action, journal)
    if not under_way and state.handling(step):  # The parent has tried something of its own.
        for task, request in open_requests(context.runtime.log, journal.state):
            if request.handed_up:
                _retry(context, task.id, request.id)
    share = unspent(journal.state.budget, progress.charged or Spend())
    going_on = cmd.ContinueChild(action.id, share)
    context.journal.commit(
        going_on if under_way else replace(intent, child=progress.child, share=share)
    )
    return progress.child


def _create(context: Context, action: Action, intent: cmd.StartAttempt) -> str:
    shell = context.machine.shell(intent.key)
    inputs = {
        k: context.machine.vault.mask(shell.expand(str(v))) for k, v in action.arguments.items()
    }
    with context.journal.together():  # So that siblings cannot be given the same share.
        state = context.state
        if limit := spent_limit(state, "depth", "children"):
            raise OverBudget(limit)
        written = state.library[action.task or ""]
        creation = cmd.CreateTask(
            task=child_id(state.id, intent.key),
            thread=state.thread,
            project=written.spec.project or state.project,
            label=state.label,
            workspace=written.workspace,
            spec=child_spec(state, action.id, written.spec, inputs),
            source=written.source,
            library=state.library,
            parent=state.id,
            suspects={k: v for k, v in state.suspects.items() if k != action.task},
            predecessor=state.suspects.get(action.task or ""),
            ceilings=(*state.ceilings, state.spec.grant),
        )
        born = first_events(_actor(context), creation)
        share = unspent(creation.spec.budget, Spend())
        context.journal.issue(replace(intent, child=creation.task, share=share), born)
        context.journal.commit()
    return creation.task


def _actor(context: Context) -> Actor:
    return Actor(name=context.state.id, role="parent")


def _as_parent(context: Context, task: str) -> Journal:
    log = context.runtime.log
    return Journal(log, log.load(task), _actor(context))


def _retry(context: Context, task: str, request: str) -> None:
    journal = _as_parent(context, task)
    if request in journal.state.requests:
        journal.issue(cmd.RetryChild(request))
        try:
            journal.commit()
        except Overtaken:  # A person has answered it just now, which does as well.
            return


def _pass_on_time(context: Context, action: Action, journal: Journal) -> None:
    """The parent may have been given more time since it cut the child's share."""
    parent, child = context.state, journal.state
    asked = parent.library[action.task or ""].spec.budget.model_dump(exclude_defaults=True)
    time = min(asked.get("time", float("inf")), child.seconds + parent.budget.time - parent.seconds)
    if time > child.budget.time + 1 or child.budget.time - child.seconds < 1:
        journal.commit(cmd.Allot(time))


def _result(context: Context, action: str, child: TaskState) -> ChildReturned:
    status: Any = "failed" if child.status == "cancelled" else child.status
    check = child.last_check
    events = (record.data for record in context.runtime.log.records(child.id))
    made = (e.artifacts for e in events if isinstance(e, ActionChecked | ChildReturned))
    artifacts = {item.name: item for items in made for item in items}
    evidence = (
        [item for result in check.results.values() for item in result.evidence] if check else []
    )
    file, suspect = context.state.action(action).task, child.delegated and status != "completed"
    failing = [episode.failure.workspace for episode in child.episodes.values()]
    return ChildReturned(
        action=action,
        child=child.id,
        version=child.version,
        status=status,
        reason=child.reason or status,
        outputs=child.outputs,
        evidence=tuple(evidence[:_PASSED_UP]),
        artifacts=tuple(artifacts.values())[-_PASSED_UP:],
        not_passed_up=sum(max(len(each) - _PASSED_UP, 0) for each in (evidence, artifacts)),
        missing=tuple(missing_evidence(child)),
        checkpoint=check.workspace if check else next(filter(None, failing), None),
        spent=child.spent,
        delegated=child.delegated,
        suspects=child.suspects | ({file: child.id} if file and suspect else {}),
    )


def _failure(context: Context, action: Action, child: TaskState) -> Failure | None:
    """What the parent can try to recover from. A wait for an approval is none."""
    name = f"child {child.id[:SHORT_ID]}"
    if child.status == "insufficient_evidence":
        changed = child.last_check.protected_changes if child.last_check else ()
        why = f"protected files changed: {', '.join(changed)}" if changed else None
        why = why or f"no evidence for {', '.join(missing_evidence(child))}"
        details = [episode.failure.error for episode in child.episodes.values()][:1]
        error = "\n".join([*details, f"insufficient evidence: {why}"])
        return failure_of(
            context, "check-fail", error, action.command, (), "assertion", summary=f"{name}: {why}"
        )
    if child.status == "needs_input":
        requests = open_requests(context.runtime.log, child)
        episodes = [task.episodes[r.step] for task, r in requests if r.handed_up and r.step]
    else:
        episodes = sorted(child.episodes.values(), key=lambda episode: -episode.latest)
        if not episodes or child.reason in ("rejected", "cancelled"):
            why = child.stopping.detail if child.stopping else child.status
            ended = failure_of(
                context, "act-fail", f"the child task {child.status}: {why}", action.command
            )
            return ended.model_copy(update={"transient": False})
    if not episodes:
        return None
    # The child has done its own retrying and sleeping.
    cause = episodes[0].failure
    changes = {"transient": False, "retry_at": None, "workspace": context.machine.at_failure()}
    return cause.model_copy(update=changes | {"headline": f"{name}: {cause.headline}"[:300]})
