"""A timeline for people, nested by session, action, child and phase."""

from collections import deque
from collections.abc import Sequence
from itertools import takewhile

from toedac.cli.output import local_time, paint, safe, say
from toedac.cli.output.explanation import print_decision
from toedac.domain import events as ev
from toedac.domain.phases import kind_of, name_of
from toedac.domain.text import SHORT_ID
from toedac.projections.decision import DECISIONS
from toedac.projections.timeline.lines import Line, Selection
from toedac.service.history import HistoryService

_GUTTER, _PHASE = 17, 9
_OPENINGS = Selection(types=(ev.TaskCreated.name, ev.SessionStarted.name))
_TURNS = (ev.HandlingStarted.name, ev.RequestOpened.name, ev.Suspended.name)
# Their summaries say what they are about.
_PLAIN_SUBJECTS = ("task", "target", "facts", "plan")


class Story:
    def __init__(self, history: HistoryService, task: str, why: bool, hindsight: bool) -> None:
        self._history, self._task, self._why, self._hindsight = history, task, why, hindsight
        self._day, self._phase, self._position = "", "", 0
        self._headings: list[str] = []
        self._openings: dict[tuple[str, ...], Line] = {}

    @property
    def begun(self) -> bool:
        return bool(self._day)

    def tell(self, page: Sequence[Line]) -> None:
        if not page:
            return
        # A line stands under its ancestors' sessions, whose own lines a filter may have left out.
        after, self._position = self._position, page[-1].position
        found = self._history.pages(self._task, _OPENINGS, after, self._position + 1, True)
        openings = deque(line for lines in found for line in lines)
        for line in page:
            while openings and openings[0].position <= line.position:
                opening = openings.popleft()
                self._openings[opening.path] = opening
            self._tell(line)

    def _tell(self, line: Line) -> None:
        if (day := local_time(line.at, "%a %Y-%m-%d")) != self._day:
            self._day = day
            say(day, "dim")
        headings = self._headings_of(line)
        pairs = zip(headings, self._headings, strict=False)
        kept = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        for level in range(kept, len(headings)):
            print(" " * _GUTTER + _rails(level) + paint(safe(headings[level]), "bold"))
        same = (headings, line.phase) == (self._headings, self._phase)
        self._headings, self._phase = headings, line.phase or ""
        subject = "" if line.step or line.subject in _PLAIN_SUBJECTS else f"{line.subject}: "
        style = "red" if line.failed else "yellow" if line.type in _TURNS else None
        gutter = f"{line.version:>5}  {local_time(line.at, '%H:%M:%S')}".ljust(_GUTTER)
        phase = ("" if same else self._phase).ljust(_PHASE)
        rails = _rails(len(headings))
        print(paint(gutter, "dim") + rails + phase + paint(safe(subject + line.summary), style))
        if self._why and line.type in DECISIONS:
            decision = self._history.explain(line.task, line.version, self._hindsight)
            if decision:
                print_decision(decision, " " * _GUTTER + rails + " " * _PHASE)

    def _headings_of(self, line: Line) -> list[str]:
        headings = []
        for depth in range(line.depth + 1):
            opening = self._openings.get(line.path[:depth], line)
            session = opening.session or 0
            if depth:
                again = f", session {session}" * (session > 1)
                action = f"action {line.path[depth - 1]}"
                headings += [action, f"child {opening.task[:SHORT_ID]}{again}"]
            elif session:
                headings.append(f"session {session}")
        return headings + ([f"{kind_of(line.step)} {name_of(line.step)}"] if line.step else [])


def _rails(levels: int) -> str:
    return paint("│ " * levels, "dim")
