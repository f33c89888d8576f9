"""Asking the reasoner for a fix, once the file and experience have none left."""

from toedac.domain.authority import fix_permission
from toedac.domain.failures import Candidate, Remedy
from toedac.domain.phases import kind_of
from toedac.engine.reasoning.briefs import brief
from toedac.engine.reasoning.consult import WORTH_ASKING_AGAIN, consult
from toedac.engine.reasoning.reasoner import FixProposal
from toedac.engine.recovery.candidates import Options
from toedac.engine.session.context import Context

_CALLS = 3
_MOST_SLEEPS = 20
_BACKOFF = 0.5


def reasoners_fix(context: Context, step: str, found: Options) -> Options:
    """The options with its proposal, if it has one. If it cannot be reached, they are unchanged."""
    told, calls, sleeps = brief(context, "fix", step), 0, 0
    while calls < _CALLS:
        reply, _ = consult(context, told)
        if isinstance(reply.proposal, FixProposal):
            fix = reply.proposal.fix
            if fix is None or not fix.command.strip():
                return found
            fix = fix.model_copy(update={"command": fix.command.strip()})
            if (objection := _objection(context, step, fix)) is None:
                return _with(context, fix, found)
            told = told.model_copy(update={"feedback": objection})
        elif reply.retry_at and sleeps < _MOST_SLEEPS:
            sleeps += 1
            context.sleep_until(reply.retry_at)
            continue
        elif reply.failure_class == "invalid-output":
            told = told.model_copy(update={"feedback": reply.error})
        elif reply.failure_class in WORTH_ASKING_AGAIN:
            context.watch.sleep(_BACKOFF * 2**calls)
        else:
            break
        calls += 1
    return found


def _objection(context: Context, step: str, fix: Remedy) -> str | None:
    state = context.state
    if any(tried.fix == fix for tried in state.episodes[step].tries):
        return f"`{fix.command}` has been tried, and did not help"
    if fix.kind == "instead" and kind_of(step) != "action":
        return "a check cannot be replaced; give a command to run before it"
    if fix_permission(state, fix.command) == "deny":
        return f"the owner forbids `{fix.command}`"
    return None


def _with(context: Context, fix: Remedy, found: Options) -> Options:
    candidate = Candidate(strategy="agent-auto-retry", fix=fix, origin="reasoner")
    if fix_permission(context.state, fix.command) == "allow":
        return Options([candidate], found.offers)
    return Options([], [candidate, *(other for other in found.offers if other.fix != fix)])
