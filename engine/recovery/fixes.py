"""Running the fix that Decide or a person chose."""

import time

from toedac.domain.commands import FinishFix, StartFix
from toedac.domain.failures import failing_in
from toedac.domain.phases import kind_of, name_of
from toedac.engine.session.context import Context
from toedac.execution import faults
from toedac.experience.diagnosis.fingerprint import excerpt

DEFAULT_TIMEOUT = 600.0


def patience(context: Context, step: str) -> float:
    """How long a fix or an undo may take: ten minutes, or its action's timeout if that is more."""
    own = context.state.action(name_of(step)).timeout if kind_of(step) == "action" else None
    return max(own or 0, DEFAULT_TIMEOUT)


def run_fix(context: Context, step: str, text: str) -> None:
    shell, began = context.shell_for_step(step), time.monotonic()
    command = shell.hold(text)
    context.launch(command, StartFix(step, command.process))
    code, ending = shell.wait_for(command, patience(context, step))
    faults.reach("effect-over")
    output = command.output()
    log, printed = shell.keep("output", output) if output.size else (None, b"")
    digest, failure = log.hash if log else None, None
    if code != 0:
        error = excerpt(f"{context.vault.text(printed).rstrip()}\n{ending}")
        failure = context.failure(failing_in(step), error, text, [digest])
    context.issue(FinishFix(step, round(time.monotonic() - began, 4), code, digest, failure))
    context.journal.after_commit(command.discard)
