"""Act: one attempt at one action. Whether it worked is for Check to say."""

import json
import time
from collections.abc import Mapping

from toedac.domain.commands import FinishAttempt, StartAttempt
from toedac.domain.failures import Failure
from toedac.domain.fixing import stand_in
from toedac.domain.plan import Action
from toedac.domain.text import clean
from toedac.domain.work import AttemptKey
from toedac.engine.actions import KINDS
from toedac.engine.actions.child import cancel_child
from toedac.engine.actions.result import AttemptResult
from toedac.engine.recovery.failures import failure_of
from toedac.engine.session.context import Context
from toedac.engine.session.watch import OverBudget
from toedac.execution import faults
from toedac.execution.checks import evaluate
from toedac.experience.diagnosis.classify import UNKNOWN
from toedac.experience.diagnosis.fingerprint import excerpt

MAX_OUTPUT_LENGTH = 32_768


def act(context: Context, action: Action) -> None:
    state, key = context.state, context.state.next_key(action)
    if (attempt := state.open.get(key.step)) and attempt.started.child:
        key = attempt.started.key
    if key.round > state.budget.rounds:
        raise OverBudget("rounds")
    instead = stand_in(state, key.step)
    if instead:
        cancel_child(context, action.id)
    kind = "run" if instead and not action.service else action.kind
    allowance = _allowance(context, action, key)
    limited = action.model_copy(update={"timeout": allowance}) if allowance else action
    intent = StartAttempt(key, provable=_could_prove(context, action, key))
    began = time.monotonic()
    result = KINDS[kind](context, limited, intent)
    if result is None:
        return
    seconds = round(time.monotonic() - began, 4)
    faults.reach("effect-over")

    context.machine.vault.note(result.values)
    log, printed = context.machine.shell().keep_output(result.output)
    # A round that has used its allowance is over, which is no failure.
    failed = result.ending.failed and not (allowance and result.ending.timed_out)
    command, failure = instead or action.command, result.failure
    if failed:
        failure = failure_of_attempt(context, result, printed, log, command, kind == "agent")
    elif not failure and (problem := result.bad_output or output_problem(action, result.values)):
        failure = failure_of(context, "act-fail", problem, command, [log], "invalid-output")
    names = () if failure else result.values if kind == "task" else action.outputs
    outputs = {name: context.machine.vault.mask(clean(result.values[name])) for name in names}
    if kind == "run" and result.command and result.ending.code == 0 and not failure:
        # If the database cannot take this success, the next session need not run it again.
        receipt = json.dumps([seconds, outputs]).encode()
        context.machine.spool.hold_receipt(result.command.process.mark, receipt)
    code, turn = result.ending.code, result.turn
    context.issue(FinishAttempt(key, seconds, code, log, outputs, failure, turn, result.up))
    if result.command:
        context.journal.after_commit(result.command.discard)


def _allowance(context: Context, action: Action, key: AttemptKey) -> float | None:
    """When the round is cut off, if that is before the timeout. There is a little grace."""
    stop = context.state.stop_for(action)
    seconds = stop.allowance(key.round) if stop and not action.service else None
    cut = seconds and seconds * 1.1 + 2
    return cut if cut and cut < (action.timeout or float("inf")) else None


def _could_prove(context: Context, action: Action, key: AttemptKey) -> bool:
    """Whether an `expect` fails now. If it passes after a crash, that shows the effect."""
    if not action.provable:
        return False
    shell = context.machine.shell_for_checks(key).storing_in([])
    telling = (check for check in action.expect if not check.only_existence)
    return any(evaluate(check, shell, poll=False).verdict == "unmet" for check in telling)


def failure_of_attempt(
    context: Context,
    result: AttemptResult,
    printed: bytes,
    log: str | None,
    command: str,
    by_agent: bool = False,
) -> Failure:
    shown = "" if result.told_why else context.machine.vault.text(printed).rstrip()
    error = excerpt(f"{shown}\n{context.machine.shell().say(str(result.ending))}")
    if report := result.report:
        said = context.machine.shell().say(report.headline) or None
        failure = failure_of(
            context,
            "act-fail",
            error,
            command,
            [log],
            summary=said,
            retry_at=report.retry_at,
            outage=report.outage,
        )
    else:
        named = "timeout" if result.ending.timed_out or result.hung else None
        silence = result.ending.error if result.hung and not result.ending.timed_out else None
        summary = silence and silence.splitlines()[-1]
        failure = failure_of(context, "act-fail", error, command, [log], named, summary=summary)
        if by_agent and (failure.failure_class == "rate-limit" or failure.retry_at):
            # It only spoke of a limit.
            files = failure.workspace
            failure = failure_of(
                context, "act-fail", error, command, [log], UNKNOWN, manifest=files
            )
    return failure.model_copy(update={"transient": True}) if result.transient else failure


def output_problem(action: Action, values: Mapping[str, str]) -> str | None:
    ways = {"call": "return it in a dict", "task": "an action of the child must declare it"}
    for name in action.outputs:
        if name not in values:
            how = ways.get(action.kind, f"write {name}=VALUE to $TOEDAC_OUTPUT")
            return f"the declared output {name} is missing; {how}"
        if len(values[name]) > MAX_OUTPUT_LENGTH:
            return f"the output {name} is invalid: longer than {MAX_OUTPUT_LENGTH:,} characters"
    return None
