"""The fixes that bear on a step: those written for it, and the one that is being tried."""

from toedac.domain.phases import kind_of, name_of
from toedac.domain.plan import Fix
from toedac.domain.state import TaskState


def written_fixes(state: TaskState, step: str) -> tuple[Fix, ...]:
    """An outside agent's steps are in no plan, and have none."""
    if kind_of(step) == "action" and (action := state.graph.actions.get(name_of(step))):
        return action.fixes
    return state.probes[name_of(step)].fixes if kind_of(step) == "probe" else ()


def stand_in(state: TaskState, step: str) -> str | None:
    """The command that runs instead of the step's own in its next attempt."""
    handling = state.handling(step)
    fix = handling.fix if handling else None
    return fix.command if fix and fix.kind == "instead" else None


def sharing_fix(state: TaskState, step: str) -> list[str]:
    """The steps that one run of this step's fix serves."""
    if not ((handling := state.handling(step)) and handling.taught):
        return [step]
    return [other for other in state.episodes if (h := state.handling(other)) and h.taught]
