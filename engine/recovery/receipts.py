"""A command's success that the database could not take, kept so that it need not run again."""

import json
from functools import partial

from toedac.domain.commands import FinishAttempt
from toedac.domain.work import Process
from toedac.engine.session.context import Context


def hold_receipt(
    context: Context, process: Process, seconds: float, outputs: dict[str, str]
) -> None:
    context.machine.spool.hold_receipt(process.mark, json.dumps([seconds, outputs]).encode())


def redeem_receipt(context: Context, step: str, process: Process) -> bool:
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
