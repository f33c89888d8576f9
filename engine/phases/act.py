"""Act: one attempt at one action. Whether it worked is for Check to say."""

import time
from collections.abc import Mapping

from toedac.domain.commands import FinishAttempt, StartAttempt
from toedac.domain.failures import Failure
from toedac.domain.plan import Action
from toedac.domain.text import clean
from toedac.domain.work import AttemptKey
from toedac.engine import faults
from toedac.engine.actions import KINDS
from toedac.engine.actions.outcome import Outcome
from toedac.engine.checks import evaluate
from toedac.engine.context import Context
from toedac.experience.fingerprint import excerpt

MAX_OUTPUT_LENGTH = 32_768


def act(context: Context, action: Action) -> None:
    key = context.state.next_key(action)
    instead = context.state.instead(key.step)
    intent = StartAttempt(key, provable=_could_prove(context, action, key))
    kind = "run" if instead and action.kind == "call" else action.kind
    began = time.monotonic()
    outcome = KINDS[kind](context, action, intent)
    seconds = round(time.monotonic() - began, 4)
    faults.reach("effect-over")

    site = context.site()
    log, printed = site.keep("output", outcome.output) if outcome.output.size else (None, b"")
    digest = log.hash if log else None
    failure = _failure(context, action, outcome, printed, digest, instead or action.command)
    declared = () if failure else action.outputs
    outputs = {name: context.vault.mask(clean(outcome.values[name])) for name in declared}
    context.issue(FinishAttempt(key, seconds, outcome.exit_code, digest, outputs, failure))
    if outcome.command:
        context.journal.after_commit(outcome.command.discard)


def _could_prove(context: Context, action: Action, key: AttemptKey) -> bool:
    """Whether an `expect` fails now. If it passes after a crash, that shows the effect."""
    if not action.provable:
        return False
    site = context.site_for_checks(key).storing_in([])
    telling = (check for check in action.expect if not check.only_existence)
    return any(evaluate(check, site, poll=False).verdict == "unmet" for check in telling)


def _failure(
    context: Context,
    action: Action,
    outcome: Outcome,
    printed: bytes,
    log: str | None,
    command: str,
) -> Failure | None:
    if outcome.error:
        ending = context.site().say(outcome.error)
        error = excerpt(f"{context.vault.text(printed).rstrip()}\n{ending}")
        timed_out = ending.startswith("timed out after")
        return context.failure("act-fail", error, command, [log], "timeout" if timed_out else None)
    if problem := _output_problem(action, outcome.values):
        return context.failure("act-fail", problem, command, [log], "invalid-output")
    return None


def _output_problem(action: Action, values: Mapping[str, str]) -> str | None:
    for name in action.outputs:
        if name not in values:
            how = "return it in a dict" if action.call else f"write {name}=VALUE to $TOEDAC_OUTPUT"
            return f"the declared output {name} is missing; {how}"
        if len(values[name]) > MAX_OUTPUT_LENGTH:
            return f"the output {name} is invalid: longer than {MAX_OUTPUT_LENGTH:,} characters"
    return None
