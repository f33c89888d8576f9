"""Asking the reasoner for a fix, once the file and experience have none left."""

from datetime import UTC, datetime

from toedac.domain.authority import fix_permission
from toedac.domain.failures import Remedy
from toedac.domain.phases import kind_of
from toedac.engine.reasoning.briefs import brief
from toedac.engine.reasoning.consult import WORTH_ASKING_AGAIN, consult
from toedac.engine.reasoning.reasoner import FixProposal
from toedac.engine.recovery.waits import next_try
from toedac.engine.session.context import Context
from toedac.engine.session.sleep import sleep_until

_CALLS = 3
_BACKOFF = 0.5


def reasoners_fix(context: Context, step: str) -> Remedy | None:
    """None if it has none, or cannot be reached."""
    told, calls = brief(context, "fix", step), 0
    while calls < _CALLS:
        sleeps = context.state.unserved  # A worker leaves the task while it sleeps.
        reply, _ = consult(context, told)
        if isinstance(reply.proposal, FixProposal):
            fix = reply.proposal.fix
            if fix is None or not fix.command.strip():
                return None
            fix = fix.model_copy(update={"command": fix.command.strip()})
            if (objection := _objection(context, step, fix)) is None:
                return fix
            told = told.model_copy(update={"feedback": objection})
        elif until := next_try(reply.retry_at, reply.outage, sleeps, datetime.now(UTC)):
            sleep_until(context, until)
            continue
        elif reply.failure_class == "invalid-output":
            told = told.model_copy(update={"feedback": reply.error})
        elif reply.failure_class in WORTH_ASKING_AGAIN:
            context.watch.sleep(_BACKOFF * 2**calls)
        else:
            break
        calls += 1
    return None


def _objection(context: Context, step: str, fix: Remedy) -> str | None:
    state = context.state
    if any(tried.fix == fix for tried in state.episodes[step].tries):
        return f"`{fix.command}` has been tried, and did not help"
    if fix.kind == "instead" and kind_of(step) != "action":
        return "a check cannot be replaced; give a command to run before it"
    if fix_permission(state, fix.command) == "deny":
        return f"the owner forbids `{fix.command}`"
    return None
