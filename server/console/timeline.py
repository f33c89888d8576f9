"""The stretch of the timeline that a task's page shows."""

from typing import Literal, NamedTuple

from toedac.projections.browsing import Browser
from toedac.projections.decision import DECISIONS
from toedac.projections.timeline.lines import Line, Selection

Show = Literal["all", "failures", "decisions", "requests"]
_HALF = 40


class NearbyLines(NamedTuple):
    lines: list[Line]
    has_earlier: bool
    has_later: bool


def selection(show: Show, action: str, text: str) -> Selection:
    types = {"decisions": DECISIONS, "requests": ("request",)}.get(show, ())
    return Selection(types=types, failures=show == "failures", action=action, text=text.strip())


def around(browser: Browser, task: str, wanted: Selection, version: int) -> NearbyLines:
    before = browser.lines(task, wanted, before=version + 1, limit=_HALF + 1, last=True)
    after = browser.lines(task, wanted, after=version, limit=_HALF + 1)
    return NearbyLines(before[-_HALF:] + after[:_HALF], len(before) > _HALF, len(after) > _HALF)
