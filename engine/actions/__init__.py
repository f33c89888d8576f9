"""The kinds of action. Each commits its intent, has its effect, and gives a result."""

from collections.abc import Callable

from toedac.domain.commands import StartAttempt
from toedac.domain.plan import Action
from toedac.engine.actions.agent import run_agent
from toedac.engine.actions.call import run_call
from toedac.engine.actions.child import run_child
from toedac.engine.actions.command import run_command
from toedac.engine.actions.result import AttemptResult
from toedac.engine.actions.service import run_service
from toedac.engine.session.context import Context

KINDS: dict[str, Callable[[Context, Action, StartAttempt], AttemptResult | None]] = {
    "run": run_command,
    "service": run_service,
    "call": run_call,
    "agent": run_agent,
    "task": run_child,
}
