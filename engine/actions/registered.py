"""`call: registered:NAME`: a function that only the program which registered it can run."""

from collections.abc import Mapping

from toedac.domain.errors import Refused, suggest
from toedac.domain.plan import Action
from toedac.domain.spec import TaskSpec, Written, reachable
from toedac.engine.session.context import Runtime

PREFIX = "registered:"


def is_registered(action: Action) -> bool:
    return action.call is not None and action.call.startswith(PREFIX)


def require_registered(runtime: Runtime, spec: TaskSpec, library: Mapping[str, Written]) -> None:
    """Refuses before a session, so that the wrong process spends no attempt and teaches nothing."""
    specs = (spec, *(written.spec for written in reachable(spec, library).values()))
    known = runtime.host.functions if runtime.host else {}
    for action in (action for each in specs for action in each.offers if is_registered(action)):
        name = action.command.removeprefix(PREFIX)
        if any(each.grant.sandbox for each in specs):
            raise Refused(
                f'the registered function "{name}" would run outside the sandbox; '
                'name it as "package.module:function", which runs inside'
            )
        if name not in known:
            way_out = "; run the task from the program that registers it with Client.action"
            raise Refused(
                f'the function "{name}" is not registered in this process'
                + (suggest(name, known) or way_out)
            )
