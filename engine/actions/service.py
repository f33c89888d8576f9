"""`service`: a command that keeps running. Its attempt ends when it is up."""

import time
from dataclasses import replace
from functools import partial

from toedac.domain.commands import StartAttempt
from toedac.domain.phases import step_for
from toedac.domain.plan import Action
from toedac.engine.actions.command import run_command
from toedac.engine.actions.result import AttemptResult, written_values
from toedac.engine.session.context import Context
from toedac.execution.checks import evaluate
from toedac.execution.processes.command import Ending, HeldCommand
from toedac.execution.processes.identity import end_family, family, is_alive

DEFAULT_WITHIN = 10.0
# With nothing else to tell that it is up, it must at least survive this long.
_SETTLE_SECONDS = 1.5


def run_service(context: Context, action: Action, intent: StartAttempt) -> AttemptResult:
    stop_service(context, action)
    # If the checks pass already, whatever answers them may be what has taken the port.
    settle = _SETTLE_SECONDS if _expected(context, action, intent) else 0
    wait = partial(_wait_until_up, context, action, intent, settle)
    result = run_command(context, action, intent, wait)
    # Exit code 0 is a service that has put itself in the background.
    left = result.command if result.ending.code == 0 and not action.expect else None
    if left and not family(left.process.mark):
        why = "the service failed to stay up: it left no process, and has no expect to show more"
        return replace(result, ending=Ending(0, error=why))
    return result


def _wait_until_up(
    context: Context, action: Action, intent: StartAttempt, settle: float, command: HeldCommand
) -> None:
    within = max(
        (check.within or DEFAULT_WITHIN for check in action.expect), default=DEFAULT_WITHIN
    )
    deadline = time.monotonic() + min(within, action.timeout or within)
    context.watch.until(command.finished, settle)
    while not command.exit_code and time.monotonic() < deadline:
        values = written_values(command.written_outputs())
        if set(action.outputs) <= set(values) and _expected(
            context, action, intent, {name: values[name] for name in action.outputs}
        ):
            return
        context.watch.sleep(0.1)


def _expected(
    context: Context, action: Action, intent: StartAttempt, outputs: dict[str, str] | None = None
) -> bool:
    shell = context.machine.shell_for_checks(intent.key).adding(outputs or {}).storing_in([])
    return all(evaluate(check, shell, poll=False).verdict == "met" for check in action.expect)


def is_up(context: Context, action: Action) -> bool:
    process = context.state.progress(step_for("action", action.id)).service
    if process and (is_alive(process) or family(process.mark)):
        return True
    # It may have handed itself to a daemon, as `docker run -d` does, or run on another machine.
    shell = context.machine.shell_for_checks().storing_in([])
    findings = (evaluate(check, shell, poll=False) for check in action.expect)
    vouching = any(not check.only_existence and not check.file for check in action.expect)
    return vouching and all(finding.verdict == "met" for finding in findings)


def stop_service(context: Context, action: Action) -> None:
    if process := context.state.progress(step_for("action", action.id)).service:
        context.journal.refresh()
        context.watch.require_ownership()
        end_family(process.mark, process)
