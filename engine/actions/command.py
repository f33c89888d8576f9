"""`run`: a shell command that must exit with 0."""

from dataclasses import replace

from toedac.domain.commands import StartAttempt
from toedac.domain.plan import Action
from toedac.engine.actions.outcome import Outcome, written_values
from toedac.engine.context import Context
from toedac.engine.processes.command import HeldCommand


def start_command(context: Context, action: Action, intent: StartAttempt) -> HeldCommand:
    text = context.state.instead(intent.key.step) or action.command
    command = context.site(intent.key).hold(text)
    context.launch(command, replace(intent, process=command.process))
    return command


def run_command(context: Context, action: Action, intent: StartAttempt) -> Outcome:
    command = start_command(context, action, intent)
    code, ending = context.site().wait_for(command, action.timeout)
    error = None if code == 0 else ending
    return Outcome(command.output(), error, code, written_values(command), command)
