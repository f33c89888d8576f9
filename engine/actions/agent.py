"""`agent`: one turn of a coding agent. What it says is trace; only checks are evidence."""

import os
import re
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from toedac.domain import commands as cmd
from toedac.domain.base import format_duration
from toedac.domain.errors import Refused
from toedac.domain.family import spent_limit, turn_share
from toedac.domain.helpers import AgentSpec
from toedac.domain.phases import step_for
from toedac.domain.plan import Action
from toedac.domain.shell import NOT_RUNNABLE
from toedac.domain.text import both_ends, shorten
from toedac.domain.turns import on_duty, seat
from toedac.engine.actions.broadcast import broadcast
from toedac.engine.actions.result import AttemptResult
from toedac.engine.reasoning.agent import TurnRequest, TurnResult
from toedac.engine.reasoning.prompt import agent_prompt
from toedac.engine.session.context import Context
from toedac.engine.session.watch import OverBudget
from toedac.execution.processes.command import Ending, HeldCommand
from toedac.execution.processes.spool import Captured
from toedac.execution.waiting import Waiter
from toedac.experience.diagnosis.outages import OutageReport, at_the_end
from toedac.storage.files.runtime import short_hash
from toedac.storage.ids import new_id

DEFAULT_IDLE = 1200.0
_LOOK_SECONDS = 5.0
_LOG = re.compile(r"(?:\.log(?:\.\d+)?|\.out|\.err|(?:^|/)(?:log|\.[^/]*history[^/]*))$")


def run_agent(context: Context, action: Action, intent: cmd.StartAttempt) -> AttemptResult:
    if limit := spent_limit(context.state, "tokens", "usd"):
        raise OverBudget(limit)
    place = on_duty(context.state, action.id, datetime.now(UTC))
    agent, shell = _agent(action, place), context.machine.shell(intent.key)
    driver, prompt = context.runtime.driver_for(agent), agent_prompt(context, action, place)
    share = turn_share(context.state, action.id)
    dollars = None if context.state.budget.usd is None else share.usd
    turn = _turn(context, action, place)
    turn = replace(turn, prompt_file=shell.scratch(new_id(), prompt), usd_left=dollars)
    told, files = context.journal.keep(prompt), files_now(context)
    started = replace(intent, prompt=told, share=share, files=files, fallback=place or None)
    record = context.machine.committing(lambda process: replace(started, process=process))
    timeout = min(filter(None, (action.timeout, agent.timeout)), default=None)
    vigil = Vigil(context.watch, timeout, agent.idle or (DEFAULT_IDLE if driver.streams else None))

    def attend(command: HeldCommand) -> None:
        with broadcast(context, action.id, driver, command.process):
            vigil.keep(command)
            command.output()  # So that the last of it is in the spool.

    ran = shell.run(driver.command(turn), None, record, attend)
    result, ending = driver.read(turn, _text(ran.output)), vigil.ending or ran.ending
    report = result.report
    if result.error is None and ending.failed:
        report = at_the_end(_text(ran.output), datetime.now(UTC))
    if place and ending.code in NOT_RUNNABLE:  # The first agent's limit is then waited for.
        report = OutageReport("spent")
    error = "\n".join(filter(None, (result.error, ending.error))) or None
    return replace(
        AttemptResult.of(ran),
        ending=replace(ending, error=error),
        turn=reported(context, result),
        report=report,
        told_why=result.error is not None or (driver.streams and vigil.ending is not None),
        transient=result.forgotten or result.unfinished,
        hung=vigil.ending is not None,
    )


class Vigil:
    """Waits for a turn, and ends one that takes too long or falls silent."""

    def __init__(self, watch: Waiter, timeout: float | None, idle: float | None) -> None:
        self.ending: Ending | None = None
        """Set if the turn was ended."""
        self._watch, self._timeout, self._idle = watch, timeout, idle

    def keep(self, command: HeldCommand) -> None:
        idle, timeout = self._idle or float("inf"), self._timeout or float("inf")
        began = heard = now = time.monotonic()
        printed = 0
        while not self.ending:
            pause = min(_LOOK_SECONDS, idle / 4, began + timeout - now)
            if self._watch.until(command.finished, pause):
                return
            now, size = time.monotonic(), command.output().size if self._idle else 0
            heard, printed = now if size > printed else heard, size
            if now - began >= timeout:
                self.ending = Ending(timeout=timeout)
            elif now - heard >= idle:
                why = f"the agent was idle: it printed nothing for {format_duration(idle)}"
                self.ending = Ending(error=f"{why}, so its turn timed out")
        command.end()


def files_now(context: Context) -> str:
    """A digest that tells whether the workspace has changed in more than its logs."""
    files = context.machine.files()
    return short_hash({path: found for path, found in files.items() if not is_log(path)})


def is_log(path: str) -> bool:
    return bool(_LOG.search(path))


def read_lost_turn(context: Context, action: Action, output: Captured) -> TurnResult:
    taken = context.state.progress(step_for("action", action.id)).turn
    place = taken.place if taken else 0
    driver = context.runtime.driver_for(_agent(action, place))
    return driver.read(_turn(context, action, place), _text(output))


def reported(context: Context, result: TurnResult) -> cmd.Turn:
    say = context.machine.shell().say
    name = result.conversation and shorten(say(result.conversation))
    measured = result.usage.model_dump(exclude_none=True)
    return cmd.Turn(
        usage=result.usage if measured else None,
        conversation="" if result.forgotten else name or None,
        said=both_ends(say(result.said), 1000) or None,
    )


def _text(output: Captured) -> str:
    return b"\n".join((output.head, output.tail)).decode(errors="replace")


def _agent(action: Action, place: int) -> AgentSpec:
    if action.agent is None:
        raise Refused(f"{action.id} has no agent")
    return action.agent.lineup[: place + 1][-1]


def _turn(context: Context, action: Action, place: int) -> TurnRequest:
    state = context.state
    grant = state.spec.grant
    # An agent takes one list of patterns, so a child's keeps only those that its ancestors have.
    allow = [p for p in grant.allow if all(p in ceiling.allow for ceiling in state.ceilings)]
    allow += [criterion.run for criterion in state.spec.target.criteria if criterion.run]
    limits = {
        key: tuple(
            dict.fromkeys(p for each in (grant, *state.ceilings) for p in getattr(each, key))
        )
        for key in ("ask", "deny")
    }
    return TurnRequest(
        prompt_file=Path(os.devnull),
        grant=grant.model_copy(update={"allow": tuple(allow), **limits}),
        conversation=state.focus.conversations.get(seat(action.id, place)),
    )
