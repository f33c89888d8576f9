"""Running the fix that Decide or a person chose."""

import time
from collections.abc import Callable
from functools import partial

from toedac.domain.commands import FinishFix, Intent, StartFix
from toedac.domain.failures import failing_in
from toedac.domain.phases import kind_of, name_of
from toedac.domain.work import Process
from toedac.engine.recovery.failures import failure_of
from toedac.engine.session.context import Context
from toedac.execution import faults
from toedac.execution.shell import Ran
from toedac.experience.diagnosis.fingerprint import excerpt

DEFAULT_TIMEOUT = 600.0


def run_beside(
    context: Context, step: str, text: str, intent: Callable[[Process], Intent]
) -> tuple[Ran, str | None, bytes]:
    """A step's fix or undo, with its output as it is stored.

    It may take ten minutes, or its action's timeout if that is more.
    """
    own = context.state.action(name_of(step)).timeout if kind_of(step) == "action" else None
    shell = context.machine.shell_for_step(step)
    ran = shell.run(text, max(own or 0, DEFAULT_TIMEOUT), context.machine.committing(intent))
    faults.reach("effect-over")
    return ran, *shell.keep_output(ran.output)


def run_fix(context: Context, step: str, text: str) -> None:
    began, failure = time.monotonic(), None
    ran, log, printed = run_beside(context, step, text, partial(StartFix, step))
    if ran.ending.failed:
        error = excerpt(f"{context.machine.vault.text(printed).rstrip()}\n{ran.ending}")
        failure = failure_of(context, failing_in(step), error, text, [log])
    seconds = round(time.monotonic() - began, 4)
    context.issue(FinishFix(step, seconds, ran.ending.code, log, failure))
    context.journal.after_commit(ran.discard)
