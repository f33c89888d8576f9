"""What a task's report says about its thread."""

import shlex

from toedac.cli.output import say
from toedac.domain.text import SHORT_ID, at_most
from toedac.projections.report import Report
from toedac.projections.report.parts import CriterionReport

_NAMED, _LONGEST_GOAL = 10, 200


def labelled(criterion: CriterionReport) -> str:
    source = criterion.inherited_from
    return f"{criterion.id} (inherited from {source[:SHORT_ID]})" if source else criterion.id


def print_way_on(report: Report) -> None:
    command = f"toedac continue {report.thread[:SHORT_ID]}"
    if report.status == "completed" and not report.parent:
        if all(criterion.inherited_from for criterion in report.criteria):
            say("\nOnly inherited criteria were checked, so review the work itself.", "yellow")
        say(f'\n`{command} "GOAL"` builds on it.', "dim")
    elif broken := [c.id for c in report.criteria if c.inherited_from and c.status == "unmet"]:
        names = ", ".join(at_most(_NAMED, broken))
        say(f"\nWhat earlier tasks of the thread proved no longer holds: {names}", "red")
        goal = shlex.quote(report.goal) if len(report.goal) <= _LONGEST_GOAL else '"GOAL"'
        drops = " ".join(f"--drop {shlex.quote(name)}" for name in broken[:_NAMED])
        say("If that is intended, ask again with your options and retire it:")
        if report.status not in ("failed", "cancelled"):
            say(f"  toedac cancel {report.id[:SHORT_ID]}")
        say(f"  {command} {goal} {drops}")
