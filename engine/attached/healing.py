"""After such a command has failed, or if it has checks: fix, try again, and check.

It is never run again without a fix, and nothing is waited for: its caller is waiting too.
"""

import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from random import Random

from toedac.domain import commands as cmd
from toedac.domain.attached import COMMAND
from toedac.domain.authority import beyond_permission
from toedac.domain.checks import CheckResult
from toedac.domain.failures import Candidate
from toedac.domain.fixing import stand_in
from toedac.domain.shell import simple_commands
from toedac.domain.state import TaskState
from toedac.domain.text import count
from toedac.engine.actions.result import AttemptResult
from toedac.engine.attached import records
from toedac.engine.attached.records import STEP
from toedac.engine.phases.act import failure_of_attempt
from toedac.engine.recovery.candidates import Candidates, candidates, gather
from toedac.engine.recovery.escalation import escalate, impasse
from toedac.engine.recovery.failures import failed_check
from toedac.engine.recovery.fixes import run_fix
from toedac.engine.recovery.policy import choice
from toedac.engine.session.context import Context
from toedac.execution.attached.command import AttachedCommand, Exit
from toedac.execution.checks import evaluate, subject
from toedac.execution.processes.command import Ending
from toedac.execution.scripts.prepare import prepare
from toedac.execution.waiting import Interrupted

Offer = Callable[[Candidate], Callable[[str], object] | None]
"""Asks the owner about a fix. For a yes, it returns what answers the request for it."""
_NESTED = re.compile(rb"(?m)^(?:\x1b\[\d+m)?toedac: .*\n?")
"""What an inner `exec` said, as in a Makefile. It would be taken for the error."""


class Healing:
    def __init__(
        self, context: Context, command: AttachedCommand, wait: Callable[[], Exit], offer: Offer
    ) -> None:
        self._context, self._command, self._wait, self._offer = context, command, wait, offer
        self._passed: CheckResult | None = None

    def run(self) -> None:
        """Until the task has completed, or is stopping."""
        context = self._context
        self._settle(self._command.last)
        while not (context.state.final or context.state.stopping):
            context.watch.look()
            state = context.state
            step = next(filter(state.handling, state.episodes), None)
            handling = state.handling(step) if step else None
            if step and handling and handling.fix and handling.stage == "fix":
                run_fix(context, step, handling.fix.command)
            elif step == STEP:
                self._try_again()
            elif state.episodes and not step:
                self._decide(next(iter(state.episodes)))
            else:
                self._check()
        context.journal.commit()

    def _try_again(self) -> None:
        context, shell = self._context, self._context.machine.shell()
        instead = stand_in(context.state, STEP)
        words = prepare(shell.vault.reveal(instead), None).arguments if instead else ()
        variables = replace(shell, variables=context.state.exported).revealed_variables()
        records.start_attempt(context.journal)
        self._command.start(words, variables)
        if (ended := self._wait()).stopped:
            raise Interrupted("it was told to stop")
        context.watch.signalled = False
        self._settle(ended)

    def _settle(self, ended: Exit) -> None:
        context = self._context
        if not ended.code:
            self._passed = records.pass_attempt(context.journal, ended, context.machine.vault)
            return
        log, printed = context.machine.shell().keep_output(ended.output)
        printed = _NESTED.sub(b"", printed)
        result, started = AttemptResult(Ending(ended.code)), context.state.open[STEP].started
        failure = failure_of_attempt(context, result, printed, log, started.command)
        context.issue(cmd.FinishAttempt(started.key, ended.seconds, ended.code, log, {}, failure))

    def _check(self) -> None:
        context, state = self._context, self._context.state
        assert self._passed
        results, failures = {COMMAND: self._passed}, {}
        for criterion in state.spec.target.criteria[1:]:
            finding = evaluate(criterion, context.machine.shell_for_checks())
            results[criterion.id] = finding.result()
            if finding.verdict != "met":
                failure = failed_check(context, "check-fail", finding, subject(criterion))
                failures[criterion.id] = failure
        files = records.no_files(context.journal)
        context.issue(cmd.CheckTarget(state.target_version, files, results, failures))
        if not failures:
            context.issue(cmd.Complete())

    def _decide(self, step: str) -> None:
        context = self._context
        episode = context.state.episodes[step]
        found = gather(context, step, episode)
        automatic, offers = ([c for c in each if c.fix] for each in (found.automatic, found.offers))
        found, state = replace(found, automatic=automatic, offers=offers), context.state
        reason, why = "no_recovery", "no fix is known"
        if (automatic or offers) and step == STEP and self._command.inlet.used_up:
            why = "the command's input cannot be given again"
        elif automatic and episode.attempts >= state.budget.attempts:
            reason, why = (
                "budget_exhausted",
                f"the command has had {count(episode.attempts, 'attempt')}",
            )
        elif automatic:
            return context.issue(choice(state, step, found, automatic, offers, Random))
        elif offers and (answer := self._offer(offers[0])):
            context.journal.commit(escalate(state, step, "approval", found))
            answer(next(iter(context.state.requests)))
            return context.journal.refresh()
        elif offers:
            reason, why = "approval", _obstacle(state, step, found)
        context.issue(cmd.Fail(reason, why, impasse(state, step, found)))


def _obstacle(state: TaskState, step: str, found: Candidates) -> str:
    """Why the first offer does not run by itself. It names an --allow only if that would do."""
    fix = found.offers[0].fix
    assert fix
    parts = simple_commands(fix.command) or ()
    grant = state.spec.grant.model_copy(update={"allow": tuple(parts)})
    wider = state.model_copy(update={"spec": state.spec.model_copy(update={"grant": grant})})
    then = candidates(wider, step, state.episodes[step], found.situation, found.lookup)
    if any(each.fix == fix for each in then.automatic):
        options = " ".join(f"--allow {shlex.quote(part)}" for part in parts)
        return f"nothing permits it; to do so, add {options}"
    return beyond_permission(state, fix.command) or "only you can tell whether it fits"
