"""Running a step in a replica, and judging it as the engine would. Nothing is recorded here."""

import os
import re
import shlex
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from toedac.domain.checks import Check, Criterion
from toedac.domain.failures import Remedy
from toedac.domain.plan import Action
from toedac.domain.state import TaskState
from toedac.domain.text import map_text, shorten
from toedac.domain.variables import assignment
from toedac.engine.actions.call import as_command, returned_by
from toedac.engine.actions.result import AttemptResult
from toedac.engine.actions.service import DEFAULT_WITHIN, SETTLE_SECONDS
from toedac.engine.phases.act import output_problem
from toedac.engine.recovery.fixes import DEFAULT_TIMEOUT
from toedac.engine.session.machine import task_variables
from toedac.execution.checks import evaluate, subject
from toedac.execution.checks.criteria import shell_for
from toedac.execution.processes.command import HeldCommand
from toedac.execution.rebuilding.moving import Relocation
from toedac.execution.shell import Shell
from toedac.experience.diagnosis.fingerprint import excerpt
from toedac.trials.past import as_action

W = TypeVar("W", Action, Check)
_LONGEST = 3600.0
_PATH = re.compile(r"(?<![\w.~$}])/[\w.@+-][\w./@+-]*(?<!\.)")
_MOST_PATHS = 20
_NEEDS_THE_MACHINE = re.compile(
    r'"no new privileges" flag|Failed to connect to (?:system scope )?bus'
)


class Miss(NamedTuple):
    """How a step failed, in the original's paths."""

    error: str
    command: str


@dataclass
class Rehearsal:
    state: TaskState
    move: Relocation
    shell: Shell

    def fix(self, fix: Remedy, step: str, work: Action | Check) -> Miss | None:
        """One that stands in for the step is left to `step`."""
        if fix.kind == "set" and (assigned := assignment(fix.command)):
            self.shell = self.shell.adding({assigned[0]: self.move.there(assigned[1])})
        if fix.kind != "run":
            return None
        timeout = max(work.timeout or 0, DEFAULT_TIMEOUT)
        return self.step(as_action(fix.command, step).model_copy(update={"timeout": timeout}))

    def step(self, work: Action | Check, fix: Remedy | None = None) -> Miss | None:
        if fix and fix.kind == "instead":
            plain = {"call": None} if isinstance(work, Action) else {}
            work = work.model_copy(update={"run": fix.command, **plain})
        if isinstance(work, Action):
            miss = self._act(self._moved(work))
        elif isinstance(work, Criterion):
            miss = self._check(self._moved(work), shell_for(self.state, work, self.shell))
        else:
            miss = self._check(self._moved(work), self.shell)
        return miss and Miss(*map(self.move.back, miss))

    def out_of_reach(self, miss: Miss) -> str | None:
        """What a failed command wanted that this machine has and the sandbox hides, as in /tmp."""
        if _NEEDS_THE_MACHINE.search(miss.error):
            return "the sandbox has no sudo and no system services; see --no-sandbox"
        named = dict.fromkeys(_PATH.findall(f"{miss.command}\n{miss.error}"))
        outside = (path for path in named if not Path(path).is_relative_to(self.move.old))
        for path in list(filter(os.path.exists, outside))[:_MOST_PATHS]:
            if self.shell.run(f"test -e {shlex.quote(path)}", DEFAULT_TIMEOUT).ending.failed:
                return f"the sandbox hides {path}; see --no-sandbox"
        return None

    def _act(self, action: Action) -> Miss | None:
        planned = action.id in self.state.graph.actions
        own = task_variables(self.state, self.state.next_key(action) if planned else None)
        shell = self.shell.adding({k: v for k, v in own.items() if k not in self.shell.variables})
        text = as_command(action, shell) if action.call else action.command
        until_up = (lambda command: _await(action, command, shell)) if action.service else None
        ran = shell.run(
            text, action.timeout or min(self.state.budget.time, _LONGEST), None, until_up
        )
        result = returned_by(AttemptResult.of(ran)) if action.call else AttemptResult.of(ran)
        printed = shell.vault.text(shell.keep_output(ran.output)[1]).rstrip()
        if ran.ending.failed:
            return Miss(excerpt(f"{printed}\n{ran.ending}"), action.command)
        if problem := result.bad_output or output_problem(action, result.values):
            return Miss(problem, action.command)
        outputs = {name: result.values[name] for name in action.outputs}
        self.shell, shell = self.shell.adding(outputs), shell.adding(outputs)
        for check in action.expect:
            if miss := self._check(check, shell, poll=not action.service):
                told = Miss(f"{miss.error}\n{excerpt(printed)}", action.command)
                return told if action.service and printed else miss
        return None

    def _check(self, check: Check, shell: Shell, poll: bool = True) -> Miss | None:
        finding = evaluate(check, shell, poll)
        if finding.verdict == "met":
            return None
        return Miss(finding.output or shorten(finding.detail, 1000), subject(check))

    def _moved(self, work: W) -> W:
        written = work.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return work.model_validate(map_text(written, self.move.there))


def _await(service: Action, command: HeldCommand, shell: Shell) -> None:
    within = max((c.within or DEFAULT_WITHIN for c in service.expect), default=SETTLE_SECONDS)
    deadline = time.monotonic() + within
    while not command.exit_code and time.monotonic() < deadline:
        verdicts = (evaluate(check, shell, poll=False).verdict for check in service.expect)
        if service.expect and all(verdict == "met" for verdict in verdicts):
            return
        shell.watch.sleep(0.1)
