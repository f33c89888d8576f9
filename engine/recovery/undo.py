"""Winding up a task that fails or is cancelled: stop what it started, and undo it in reverse."""

from functools import partial

from toedac.domain.commands import FinishStopping, FinishUndo, Pause, StartUndo
from toedac.domain.errors import BadInput
from toedac.domain.phases import step_for
from toedac.domain.state import SECRET_MISSING
from toedac.engine.actions.child import cancel_child
from toedac.engine.actions.service import stop_service
from toedac.engine.recovery.fixes import run_beside
from toedac.engine.session.context import Context


def wind_up(context: Context) -> None:
    context.watch.undoing = True
    for action in context.state.to_wind_up():
        stop_service(context, action)
        _cancel_child(context, action.id)
        if action.undo:
            context.watch.look()
            if context.machine.vault.missing:  # It would run without them, and could not mask them.
                context.journal.commit(Pause(SECRET_MISSING))
                context.machine.vault.require_all()
            step, intent = step_for("action", action.id), partial(StartUndo, action.id)
            ran, log, _ = run_beside(context, step, action.undo, intent)
            context.issue(FinishUndo(action.id, ran.ending.code, log))
            context.journal.after_commit(ran.discard)
    context.issue(FinishStopping())


def _cancel_child(context: Context, action: str) -> None:
    """If the child's undo commands wait for a secret, so does its parent."""
    try:
        cancel_child(context, action)
    except BadInput:
        child = context.state.progress(step_for("action", action)).child
        if child and context.runtime.log.load(child).state.reason == SECRET_MISSING:
            context.journal.commit(Pause(SECRET_MISSING))
        raise
