"""Waiting for a rate limit to reset."""

from datetime import UTC, datetime

from toedac.domain import commands as cmd
from toedac.engine.session.context import Context

_SHORT_SLEEP = 1.0


def sleep_until(context: Context, moment: datetime) -> None:
    """Ancestors that do nothing else meanwhile sleep too."""
    _free_the_worker(context, moment)
    asleep = []
    try:
        for each in context.lineage():
            if each.state.spec.parallel > 1 or moment <= datetime.now(UTC):
                break
            each.issue(cmd.Sleep(moment))
            asleep.append(each)
            each.journal.commit()
        while (left := (moment - datetime.now(UTC)).total_seconds()) > 0:
            context.watch.sleep(min(left, 1))  # By the wall clock, since a laptop may be shut.
    finally:
        for each in asleep:
            each.journal.commit(cmd.Wake())


def _free_the_worker(context: Context, until: datetime) -> None:
    """Unless other actions may need it meanwhile, or a parent's timeout will come first."""
    line, seconds = list(context.lineage()), (until - datetime.now(UTC)).total_seconds()
    idle = all(c.state.spec.parallel == 1 and c.watch.lasts(seconds) for c in line)
    if idle and line[-1].watch.on_worker and seconds > _SHORT_SLEEP:
        for each in line:
            each.watch.leave(cmd.Pause("rate_limit", "sleeping", until))
        context.watch.listen()
