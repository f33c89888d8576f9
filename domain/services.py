"""Which of a task's services must be up, and who mends one that will not start again."""

from collections.abc import Iterator

from toedac.domain.phases import step_for
from toedac.domain.plan import Action
from toedac.domain.planning import worker
from toedac.domain.state import TaskState


def started_services(state: TaskState) -> Iterator[Action]:
    """Those that came up, and those that then would not start again."""
    for action in state.graph.services:
        progress = state.progress(step_for("action", action.id))
        started = (progress.status == "succeeded" and progress.service) or progress.wreck
        if started and not (state.plan and action.id in state.plan.idle):
            yield action


def commands_after(state: TaskState, service: Action) -> list[str]:
    """The owner's commands that need the service and have passed. One may have ended it."""
    proposed = state.plan.proposed if state.plan else ()
    return [
        command
        for name in state.graph.dependants([service.id]).difference(proposed)
        if state.progress(step_for("action", name)).status == "succeeded"
        if (command := state.action(name).run)
    ]


def left_to_agent(state: TaskState, step: str) -> bool:
    """A service that an agent's edit may have broken is told to it with the criteria."""
    kept = (step_for("action", a.id) for a in (state.heritage.to_start if state.heritage else ()))
    return (state.progress(step).restarting or step in kept) and worker(state) is not None
