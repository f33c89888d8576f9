"""Winding up a task that fails or is cancelled: stop what it started, and undo it in reverse."""

from toedac.domain.commands import FinishStopping, FinishUndo, Pause, StartUndo
from toedac.domain.phases import step_for
from toedac.engine.actions.child import cancel_child
from toedac.engine.actions.service import stop_service
from toedac.engine.recovery.fixes import patience
from toedac.engine.session.context import Context
from toedac.execution import faults


def wind_up(context: Context) -> None:
    context.watch.undoing = True
    for action in context.state.to_wind_up():
        stop_service(context, action)
        cancel_child(context, action.id)
        if action.undo:
            context.watch.look()
            if context.vault.missing:  # It would run without them, and could not mask them.
                context.issue(Pause("secret_missing"))
                context.journal.commit()
                context.vault.require_all()
            _undo(context, action.id, action.undo)
    context.issue(FinishStopping())


def _undo(context: Context, action: str, text: str) -> None:
    step = step_for("action", action)
    shell = context.shell_for_step(step)
    command = shell.hold(text)
    context.launch(command, StartUndo(action, command.process))
    code, _ = shell.wait_for(command, patience(context, step))
    faults.reach("effect-over")
    output = command.output()
    log = shell.keep("output", output)[0].hash if output.size else None
    context.issue(FinishUndo(action, code, log))
    context.journal.after_commit(command.discard)
