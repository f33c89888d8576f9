"""Which of a task's services must be up, and who mends one that will not start again."""

import re
from collections.abc import Iterator

from toedac.domain.phases import step_for
from toedac.domain.plan import Action
from toedac.domain.planning import worker
from toedac.domain.state import TaskState

_STOPS = re.compile(
    r"(?<![\w-])(?:(?:p?kill|killall)(?!\s+-(?:0|1|(?:s\s+)?(?:SIG)?(?:HUP|USR\d))\b)"
    r"|stop|shutdown|quit|down|teardown)\b(?!-)"
)


def started_services(state: TaskState) -> Iterator[Action]:
    """Those that came up, and those that then would not start again."""
    for action in state.graph.services:
        progress = state.progress(step_for("action", action.id))
        started = (progress.status == "succeeded" and progress.service) or progress.wreck
        if started and not (state.plan and action.id in state.plan.idle):
            yield action


def stopped_by_plan(state: TaskState, service: Action) -> bool:
    """Whether a later command of the owner's is there to end it, so that it may be down."""
    proposed = state.plan.proposed if state.plan else ()
    return any(
        _STOPS.search(state.action(name).run or "")
        for name in state.graph.dependants([service.id])
        if name not in proposed and state.progress(step_for("action", name)).status == "succeeded"
    )


def left_to_agent(state: TaskState, step: str) -> bool:
    """A service that an agent's edit may have broken is told to it with the criteria."""
    return state.progress(step).restarting and worker(state) is not None
