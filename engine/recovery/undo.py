"""Winding up a task that fails or is cancelled: stop what it started, and undo it in reverse."""

from collections.abc import Callable
from functools import partial

from toedac.domain import commands as cmd
from toedac.domain.errors import BadInput
from toedac.domain.phases import step_for
from toedac.domain.text import shorten
from toedac.domain.winding_up import SECRET_MISSING, to_wind_up, would_repeat_undo
from toedac.domain.work import Process
from toedac.engine.actions.child import cancel_child
from toedac.engine.actions.service import stop_service
from toedac.engine.recovery.fixes import run_beside
from toedac.engine.session.context import Context
from toedac.execution.waiting import Interrupted


def wind_up(context: Context) -> None:
    context.watch.undoing = True
    for action in to_wind_up(context.state):
        stop_service(context, action)
        _cancel_child(context, action.id)
        if action.undo:
            context.watch.look()
            _undo(context, action.id)
    context.issue(cmd.FinishStopping())


def undo_late(context: Context, action: str, after: int, again: bool) -> None:
    """For a task that has ended, at its owner's word."""
    context.watch.undoing = True
    start = partial(cmd.StartLateUndo, action, after=after, again=again)
    try:
        _run(context, action, start, cmd.FinishLateUndo)
    except Interrupted:
        context.issue(cmd.FinishLateUndo(action, None, left="unknown"))
    context.journal.commit()


def _undo(context: Context, action: str) -> None:
    machine, state = context.machine, context.state
    if would_repeat_undo(state, action):
        context.issue(cmd.FinishUndo(action, None, left="unknown"))
    elif machine.vault.missing:  # It would run without them, and could not mask them.
        context.journal.commit(cmd.Pause(SECRET_MISSING))
        machine.vault.require_all()
    elif not machine.has_workspace or (state.spec.grant.sandbox and not machine.sandbox):
        cause = f"its folder was not there: {state.workspace}"
        context.issue(cmd.FinishUndo(action, None, left="owed", cause=cause))
    else:
        _run(context, action, partial(cmd.StartUndo, action), cmd.FinishUndo)


def _run(
    context: Context,
    action: str,
    start: Callable[[Process], cmd.StartUndo],
    finish: type[cmd.FinishUndo],
) -> None:
    command = context.state.action(action).undo or ""
    ran, log, _ = run_beside(context, step_for("action", action), command, start)
    if ran.obstacle:
        cause = shorten(context.machine.shell().say(ran.obstacle), 1000)
        context.issue(finish(action, None, log, "owed", cause))
    else:
        context.issue(finish(action, ran.ending.code, log))
    context.journal.after_commit(ran.discard)


def _cancel_child(context: Context, action: str) -> None:
    """If the child's undo commands wait for a secret, so does its parent."""
    try:
        cancel_child(context, action)
    except BadInput:
        child = context.state.progress(step_for("action", action)).child
        if child and context.runtime.log.load(child).state.reason == SECRET_MISSING:
            context.journal.commit(cmd.Pause(SECRET_MISSING))
        raise
