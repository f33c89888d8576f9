"""Settling what an interruption or a dead runner left in flight."""

import json
from functools import partial

from toedac.domain.commands import FinishAttempt, LoseEffect, Turn
from toedac.domain.phases import name_of
from toedac.domain.work import Process
from toedac.engine.actions.agent import read_lost_turn, reported
from toedac.engine.actions.call import call_mark
from toedac.engine.session.context import Context
from toedac.execution.processes.identity import end_family


def settle_lost_effects(context: Context, cause: str) -> None:
    context.journal.commit()
    state = context.state
    for step, process in state.effects.items():
        if process and _redeem_receipt(context, step, process):
            continue
        log, turn = None, Turn()
        if process:
            end_family(process.mark, process)
            output = context.machine.spool.read(process.mark)
            log, _ = context.machine.shell().keep_output(output)
            attempt = state.open.get(step)
            if attempt and attempt.started.prompt and attempt.started.process == process:
                context.runtime.log.live.drop(process.mark)
                turn = reported(
                    context, read_lost_turn(context, state.action(name_of(step)), output)
                )
        else:
            end_family(call_mark(state, state.open[step].started.key))
        context.issue(LoseEffect(step, cause, log, turn))
        if process:
            context.journal.after_commit(partial(context.machine.spool.discard, process.mark))


def _redeem_receipt(context: Context, step: str, process: Process) -> bool:
    """Whether the last session left word that this attempt's command had succeeded."""
    attempt, receipt = context.state.open.get(step), context.machine.spool.receipt(process.mark)
    if receipt is None or attempt is None or attempt.started.process != process:
        return False
    try:
        seconds, outputs = json.loads(receipt)
    except ValueError:  # The disk had room for the file's name only.
        seconds, outputs = 0.0, {}
    key = attempt.started.key
    if not outputs.keys() >= set(context.state.action(key.action).outputs):
        return False
    output = context.machine.spool.read(process.mark)
    log, _ = context.machine.shell().keep_output(output)
    context.issue(FinishAttempt(key, seconds, 0, log, outputs))
    context.journal.after_commit(partial(context.machine.spool.discard, process.mark))
    return True
