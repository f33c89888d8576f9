"""Keeping services up and as new as the workspace, so that checks judge the present program."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import psutil

from toedac.domain.commands import ReportServiceDown
from toedac.domain.phases import step_for
from toedac.domain.plan import Action
from toedac.domain.services import commands_after, started_services
from toedac.domain.state import TaskState
from toedac.domain.text import at_most
from toedac.engine.actions.service import is_up_elsewhere, processes_of
from toedac.engine.session.context import Context
from toedac.execution.checks.finding import Finding
from toedac.execution.services.edits import edits, with_scripts

_EDITS_NAMED = 5
_STOPS = re.compile(
    r"(?<![\w.-])(?:(?:p?kill|killall) +(?!-(?:0|1|(?:s +)?(?:SIG)?(?:HUP|USR\d))\b)|fuser +-\w*k"
    r"|(?:stop|shutdown)(?= *(?:$|[;&|]))"
    r"|(?:\w+ctl|docker|docker-compose|podman|pm2) [^;&|\n]{0,200}\b(?:stop|down|rm|delete)\b)",
    re.MULTILINE,
)


def restart_services(context: Context) -> bool:
    """Whether a service is to start again before anything is checked."""
    state, due = context.state, False
    for action in () if state.effects else started_services(state):
        if action.id in context.restarted:
            continue
        processes = processes_of(context, action)
        down = _is_down(context, action, processes)
        # What was handed to a daemon cannot be ended from here.
        edited = _edited(context, action, processes) if processes and not down else []
        if down or edited:
            context.restarted.add(action.id)
            context.issue(ReportServiceDown(action.id, tuple(at_most(_EDITS_NAMED, edited))))
            due = True
    return due


def require_services(context: Context, findings: Mapping[str, Finding]) -> None:
    """Criteria prove nothing while a service is down."""
    state = context.state
    for action in started_services(state):
        machines = [finding for finding in findings.values() if finding.verdict != "broken"]
        if not machines:
            return
        finding = next((each for each in machines if each.verdict == "unmet"), machines[0])
        progress = state.progress(step_for("action", action.id))
        processes = processes_of(context, action)
        if wreck := progress.wreck:
            finding.unmet(f"the service {action.id} no longer starts: {wreck.headline}")
            finding.remarks.reverse()  # The cause comes before what follows from it.
            finding.output, finding.failure_class = wreck.error, wreck.failure_class
        elif _is_down(context, action, processes):
            finding.unmet(f"the service {action.id} has ended")
        elif (
            progress.up and not progress.up.own and (edited := _edited(context, action, processes))
        ):
            finding.note(f"the service {action.id} is older than the edit of {edited[0]}")


def _is_down(context: Context, action: Action, processes: list[psutil.Process]) -> bool:
    if context.state.progress(step_for("action", action.id)).wreck:
        return True
    if processes or is_up_elsewhere(context, action):
        return False
    return not stopped_by_plan(
        context.state, action, partial(with_scripts, context.machine.shell())
    )


def stopped_by_plan(state: TaskState, action: Action, read: Callable[[str], str] = str) -> bool:
    """``read`` adds the text of a command's scripts."""
    return any(_STOPS.search(read(command)) for command in commands_after(state, action))


def _edited(context: Context, action: Action, processes: list[psutil.Process]) -> list[str]:
    state, workspace = context.state, context.machine.workspace
    up = state.progress(step_for("action", action.id)).up
    if up is None:  # An earlier release started the service.
        return ["files that are no longer known"] if state.delegated else []
    shell, then = context.machine.shell(), context.machine.read(up.files).files
    return edits(workspace, shell, action.command, then, processes, state.delegated)
