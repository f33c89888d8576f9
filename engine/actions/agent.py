"""`agent`: one turn of a coding agent. What it says is trace; only checks are evidence."""

import os
from dataclasses import replace
from pathlib import Path

from toedac.domain import commands as cmd
from toedac.domain.errors import Refused
from toedac.domain.family import spent_limit, turn_share
from toedac.domain.plan import Action
from toedac.domain.text import shorten
from toedac.engine.actions.result import AttemptResult
from toedac.engine.reasoning.agent import Driver, TurnRequest, TurnResult
from toedac.engine.reasoning.prompt import agent_prompt
from toedac.engine.session.context import Context
from toedac.engine.session.watch import OverBudget
from toedac.execution.processes.spool import Captured
from toedac.storage.ids import new_id


def run_agent(context: Context, action: Action, intent: cmd.StartAttempt) -> AttemptResult:
    if limit := spent_limit(context.state, "tokens", "usd"):
        raise OverBudget(limit)
    prompt, shell = agent_prompt(context, action), context.machine.shell(intent.key)
    share = turn_share(context.state, action.id)
    dollars = None if context.state.budget.usd is None else share.usd
    turn = replace(
        _turn(context, action), prompt_file=shell.scratch(new_id(), prompt), usd_left=dollars
    )
    started = replace(intent, prompt=context.journal.keep(prompt), share=share)
    record = context.machine.committing(lambda process: replace(started, process=process))
    ran = shell.run(_driver(context, action).command(turn), action.timeout, record)
    result = read_turn(context, action, ran.output, turn)
    return replace(
        AttemptResult.of(ran),
        ending=replace(ran.ending, error=result.error),
        turn=reported(context, result),
        retry_at=result.retry_at,
        told_why=result.error is not None,
        transient=result.forgotten,
    )


def read_turn(
    context: Context, action: Action, output: Captured, turn: TurnRequest | None = None
) -> TurnResult:
    text = b"\n".join((output.head, output.tail)).decode(errors="replace")
    return _driver(context, action).read(turn or _turn(context, action), text)


def reported(context: Context, result: TurnResult) -> cmd.Turn:
    say = context.machine.shell().say
    name = result.conversation and shorten(say(result.conversation))
    measured = result.usage.model_dump(exclude_none=True)
    return cmd.Turn(
        usage=result.usage if measured else None,
        conversation="" if result.forgotten else name or None,
        said=shorten(say(result.said), 1000) or None,
    )


def _driver(context: Context, action: Action) -> Driver:
    if action.agent is None:
        raise Refused(f"{action.id} has no agent")
    return context.runtime.driver_for(action.agent)


def _turn(context: Context, action: Action) -> TurnRequest:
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
        conversation=state.focus.conversations.get(action.id),
    )
