"""`service`: a command that keeps running. Its attempt ends when it is up."""

import time
from dataclasses import dataclass, replace

import psutil

from toedac.domain.checkpoint import Checkpoint
from toedac.domain.commands import StartAttempt
from toedac.domain.fixing import stand_in
from toedac.domain.phases import step_for
from toedac.domain.plan import Action
from toedac.domain.work import ServiceUp
from toedac.engine.actions.command import run_command
from toedac.engine.actions.result import AttemptResult
from toedac.engine.session.context import Context
from toedac.execution.checks import evaluate
from toedac.execution.processes.command import Ending, HeldCommand
from toedac.execution.processes.identity import end_family, end_processes, family
from toedac.execution.processes.outputs import read_outputs
from toedac.execution.services.answering import Doubt, Witness, stand_ins
from toedac.execution.services.edits import loadable
from toedac.execution.shell import Shell

DEFAULT_WITHIN = 10.0
# With nothing else to tell that it is up, it must at least survive this long.
SETTLE_SECONDS = 1.5


def run_service(context: Context, action: Action, intent: StartAttempt) -> AttemptResult:
    stop_service(context, action)
    _end_earlier_copy(context, action)
    _end_stand_ins(context, action)
    start = _Start(context, action, intent)
    result = run_command(context, action, intent, start.wait)
    if result.ending.failed or result.command is None:
        return result
    process = result.command.process
    alive = bool(family(process.mark, process))
    if start.doubt and start.doubt.rival:
        end_family(process.mark, process)
        return replace(result, ending=Ending(result.ending.code, error=start.doubt.rival))
    # Exit code 0 is a service that has put itself in the background.
    if not alive and (start.doubt or not action.expect):
        why = "the service failed to stay up: it left no process, and has no expect to show more"
        return replace(result, ending=Ending(0, error=why))
    context.services_started.add(action.id)
    loaded = Checkpoint(files=loadable(context.machine.workspace, action.command))
    return replace(result, up=ServiceUp(files=context.machine.keep(loaded), own=alive))


def _end_earlier_copy(context: Context, action: Action) -> None:
    """The one that an earlier task of the thread left running would answer with the old code."""
    heritage = context.state.heritage
    if heritage and (kept := heritage.services.get(action.id)) and kept.process:
        end_family(kept.process.mark, kept.process)


def _end_stand_ins(context: Context, action: Action) -> None:
    """An agent may have started the server itself, and that copy would keep the port."""
    state = context.state
    if state.progress(step_for("action", action.id)).restarting:
        agents = [name for name, each in state.graph.actions.items() if each.agent]
        checks = action.expect or state.spec.target.criteria
        found = stand_ins(checks, context.machine.shell(), state.id, agents)
        end_processes(lambda: found)


@dataclass
class _Start:
    context: Context
    action: Action
    intent: StartAttempt
    doubt: Doubt | None = None
    """Set while its checks pass for what may be another reason."""

    def __post_init__(self) -> None:
        state, shell = self.context.state, self._shell({})
        found = ((check, evaluate(check, shell, poll=False)) for check in self.action.expect)
        refuted = [check for check, finding in found if finding.verdict == "unmet"]
        isolated = shell.sandbox is not None and not state.spec.grant.network
        text = stand_in(state, self.intent.key.step) or self.action.command
        self._witness = Witness(shell, text, refuted, isolated)
        telling = refuted or (self.action.expect and self.action.outputs)
        self._settle = 0 if telling else SETTLE_SECONDS

    def wait(self, command: HeldCommand) -> None:
        action, watch = self.action, self.context.watch
        within = max((c.within or DEFAULT_WITHIN for c in action.expect), default=DEFAULT_WITHIN)
        deadline = time.monotonic() + min(within, action.timeout or within)
        watch.until(command.finished, self._settle)
        while not command.exit_code:
            if self._is_settled(command) or time.monotonic() >= deadline:
                return
            watch.sleep(0.1)

    def _is_settled(self, command: HeldCommand) -> bool:
        action, self.doubt = self.action, None
        values = read_outputs(command.written_outputs()).values
        if not set(action.outputs) <= set(values):
            return False
        shell = self._shell({name: values[name] for name in action.outputs})
        for check in action.expect:
            if evaluate(check, shell, poll=False).verdict != "met":
                self._witness.saw_unmet(check)
                return False
        criteria = self.context.state.spec.target.criteria
        self.doubt = self._witness.doubt(command, shell, action.expect, criteria)
        return not (self.doubt and family(command.process.mark, command.process))

    def _shell(self, outputs: dict[str, str]) -> Shell:
        return self.context.machine.shell_for_checks(self.intent.key).adding(outputs).storing_in([])


def processes_of(context: Context, action: Action) -> list[psutil.Process]:
    process = context.state.progress(step_for("action", action.id)).service
    return family(process.mark, process) if process else []


def is_up_elsewhere(context: Context, action: Action) -> bool:
    """With no process here, it may be with a daemon, as after `docker run -d`, or another host."""
    progress = context.state.progress(step_for("action", action.id))
    elsewhere = progress.service and progress.service.host != context.machine.runner.host
    if progress.up and progress.up.own and not elsewhere:
        return False
    shell = context.machine.shell_for_checks().storing_in([])
    findings = (evaluate(check, shell, poll=False) for check in action.expect)
    vouching = any(not check.only_existence and not check.file for check in action.expect)
    # Files outlast a process, but for the session that saw them appear there is nothing better.
    recent = action.id in context.services_started
    return (vouching or recent) and all(finding.verdict == "met" for finding in findings)


def stop_service(context: Context, action: Action) -> None:
    if process := context.state.progress(step_for("action", action.id)).service:
        context.journal.refresh()
        context.watch.require_ownership()
        end_family(process.mark, process)
