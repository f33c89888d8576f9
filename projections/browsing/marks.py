"""The landmarks of a history. Several events may tell of one failure, which is marked once."""

from collections.abc import Iterable
from typing import NamedTuple

from toedac.domain import events as ev
from toedac.domain.phases import kind_of
from toedac.projections.decision import DECISIONS
from toedac.projections.views import Row

_RECORDED = ev.FailureRecorded.name


class Mark(NamedTuple):
    version: int
    kind: str
    """A failure, a decision or a request."""


def marks_among(lines: Iterable[Row]) -> list[Mark]:
    """``lines`` are the decisions, the requests and whatever went wrong, in order."""
    kinds: dict[int, str] = {}
    latest: dict[str, Row] = {}  # What last went wrong with each subject.
    for line in lines:
        if line["type"] in DECISIONS:
            kinds[line["version"]] = "decision"
        elif line["type"] == ev.RequestOpened.name:
            kinds[line["version"]] = "request"
        elif line["type"] != ev.Ended.name:
            before, latest[_subject(line)] = latest.get(_subject(line)), line
            recorded = before is not None and before["type"] == _RECORDED
            if before and not recorded and line["type"] == _RECORDED:
                if before["type"] != ev.ChildAwaited.name:  # It was the first sign of this one.
                    del kinds[before["version"]]
            elif recorded and line["type"] == ev.ChildAwaited.name:
                continue
            kinds[line["version"]] = "failure"
    return [Mark(*each) for each in kinds.items()]


def _subject(line: Row) -> str:
    """A target check is about all criteria, and a reasoner's call about the phase that made it."""
    if line["type"] == ev.TargetChecked.name:
        return "criterion"
    if line["type"] == ev.ReasonerCalled.name:
        return "phase"
    step: str = line["step"] or line["type"]
    return kind_of(step) if kind_of(step) in ("criterion", "phase") else step
