"""Telling what whoever reads a task's status must know besides."""

from collections.abc import Iterator
from typing import NamedTuple

from toedac.domain.state import FINAL
from toedac.domain.text import SHORT_ID, shorten
from toedac.domain.winding_up import SECRET_MISSING
from toedac.projections.narrate.phrases import undo_fate
from toedac.projections.report import Report


class Concern(NamedTuple):
    text: str
    event: tuple[str, int] | None = None
    """The task and version at which something went wrong."""


def concerns(report: Report) -> Iterator[Concern]:
    stop = report.stopping
    if stop and report.status not in FINAL:
        ending = "be cancelled" if stop.status == "cancelled" else f"fail ({shorten(stop.detail)})"
        wait = " Their undo commands wait for a secret: set it in the environment, and go on."
        told = f"It will {ending} once its started actions are undone."
        yield Concern(told + wait * (report.reason == SECRET_MISSING))
    elif stop and stop.status == "failed":
        yield Concern(f"Why it failed: {shorten(stop.detail)}")
    for undo in report.failed_undos:
        where = f" in child {undo.task[:SHORT_ID]}" * (undo.task != report.id)
        fate = undo_fate(undo.exit_code, undo.left, undo.cause)
        told = f"The undo of {undo.action}{where} {fate}."
        yield Concern(f"{told} The action's effects may remain.", (undo.task, undo.version))
    for child in report.descendants:
        if child.failure and child.status == "needs_input":
            told = f'Child {child.id[:SHORT_ID]}, "{shorten(child.goal, 60)}", failed and waits'
            yield Concern(f"{told}: {child.failure.headline}", (child.id, child.failure.version))
    yield from map(Concern, report.omissions)
