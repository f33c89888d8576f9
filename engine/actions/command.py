"""`run`: a shell command that must exit with 0."""

from collections.abc import Callable
from dataclasses import replace

from toedac.domain.commands import StartAttempt
from toedac.domain.fixing import stand_in
from toedac.domain.plan import Action
from toedac.engine.actions.result import AttemptResult
from toedac.engine.session.context import Context
from toedac.execution.processes.command import HeldCommand


def run_command(
    context: Context,
    action: Action,
    intent: StartAttempt,
    until_up: Callable[[HeldCommand], None] | None = None,
) -> AttemptResult:
    text, machine = stand_in(context.state, intent.key.step) or action.command, context.machine
    record = machine.committing(lambda process: replace(intent, process=process))
    return AttemptResult.of(machine.shell(intent.key).run(text, action.timeout, record, until_up))
