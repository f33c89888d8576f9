"""`run`: a shell command that must exit with 0."""

from dataclasses import replace

from toedac.domain.commands import StartAttempt
from toedac.domain.plan import Action
from toedac.engine.actions.result import AttemptResult, written_values
from toedac.engine.session.context import Context
from toedac.execution.processes.command import HeldCommand


def start_command(context: Context, action: Action, intent: StartAttempt) -> HeldCommand:
    text = context.state.instead(intent.key.step) or action.command
    command = context.shell(intent.key).hold(text)
    context.launch(command, replace(intent, process=command.process))
    return command


def run_command(context: Context, action: Action, intent: StartAttempt) -> AttemptResult:
    command = start_command(context, action, intent)
    code, ending = context.shell().wait_for(command, action.timeout)
    error = None if code == 0 else ending
    return AttemptResult(command.output(), error, code, written_values(command), command)
