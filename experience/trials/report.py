"""A trial's events, folded into what it has found."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal

from pydantic import AwareDatetime

from toedac.domain import events as ev
from toedac.domain.base import Model
from toedac.domain.record import Record
from toedac.domain.trials import (
    PlannedFix,
    Reproduction,
    SkippedCase,
    TrialCase,
    TrialEnding,
    TrialPlan,
    TrialRequest,
    TryOutcome,
)
from toedac.experience.rates import sign_test, wilson

PLAIN_RETRY = "(plain retry)"
_SURE = 0.05
Place = tuple[str, int]
"""A case, by its task and the event of its failure."""


class TrialFix(Model):
    """How one fix did. A remedy or a template that gave several commands is one fix."""

    fix: str
    commands: tuple[str, ...]
    """What was run. For a remedy or a template, these are not its name."""
    tried: int
    recovered: int
    rate: float | None
    interval: tuple[float, float] | None
    """Wilson's, at 95%. Like the rate and the seconds, it is null if every try was blocked."""
    seconds: float | None
    """The mean for the fix and the step together."""
    cleared: int
    """Tries after which the error was gone, whether or not the step passed."""
    blocked: int
    """Tries that the sandbox stopped. They are not among those tried."""
    error: str | None
    """What most often blocked it, or else what the fix itself most often failed with."""


class CaseResult(Model):
    task: str
    version: int
    step: str
    error: str
    verdict: Reproduction | None
    """Null until it has run."""
    detail: str
    outcomes: dict[str, TryOutcome]
    """By fix."""


class Lead(Model):
    """The first fix against the one that it is least sure to beat, on the cases that both had."""

    fix: str
    rival: str
    shared: int
    """The cases on which both were measured."""
    wins: int
    losses: int
    p: float
    """Of McNemar's exact test, two-sided."""
    ahead: bool
    """Whether p is below 0.05 in its favour."""


class Trial(Model):
    """An experiment on past failures."""

    id: str
    at: AwareDatetime
    status: TrialEnding | Literal["unfinished"]
    """An unfinished one is running, or its runner was killed."""
    request: TrialRequest
    cases: int
    reproduced: int
    flaky: int
    """Cases that passed with no fix."""
    not_reproduced: int
    fixes: tuple[TrialFix, ...]
    """The best first, by the low end of the interval."""
    lead: Lead | None
    results: tuple[CaseResult, ...]
    skipped: tuple[SkippedCase, ...]
    """Matching episodes that could not or might not run. They are not among the cases."""
    withheld: dict[str, str]
    """Known fixes that were left out of some case, and why."""
    more: bool
    """Whether the limit left older episodes out."""

    @property
    def leader(self) -> str | None:
        return next((each.fix for each in self.fixes if each.recovered), None)


class TrialState:
    """What a trial has done so far."""

    def __init__(self, records: Sequence[Record[ev.Event]]) -> None:
        first, last = records[0], records[-1].data
        assert isinstance(first.data, ev.TrialStarted)
        self.plan, self._at = first.data.plan, first.at
        self.ending = last.ending if isinstance(last, ev.TrialStopped) else None
        self.runs: dict[Place, ev.CaseRun] = {}
        self._tries: dict[Place, dict[PlannedFix, ev.FixTried]] = defaultdict(dict)
        for event in (record.data for record in records):
            if isinstance(event, ev.CaseRun):
                self.runs[event.task, event.version] = event
            elif isinstance(event, ev.FixTried):
                self._tries[event.task, event.version][event.tried] = event

    def untried(self, case: TrialCase) -> list[PlannedFix]:
        place = case.task, case.version
        if place in self.runs and self.runs[place].verdict != "reproduced":
            return []
        return [fix for fix in case.fixes if fix not in self._tries[place]]

    def is_done(self, case: TrialCase) -> bool:
        return (case.task, case.version) in self.runs and not self.untried(case)

    def report(self, trial: str) -> Trial:
        plan, names = self.plan, row_names(self.plan)
        rows: dict[str, dict[Place, ev.FixTried]] = defaultdict(dict)
        for case in plan.cases:
            for fix, event in self._tries[case.task, case.version].items():
                for name in names[fix]:
                    rows[name].setdefault((case.task, case.version), event)
        fixes = sorted(
            (_row(name, list(tries.values())) for name, tries in rows.items()), key=_rank
        )
        verdicts = Counter(run.verdict for run in self.runs.values())
        return Trial(
            id=trial,
            at=self._at,
            status=self.ending or "unfinished",
            request=plan.request,
            cases=len(plan.cases),
            reproduced=verdicts["reproduced"],
            flaky=verdicts["flaky"],
            not_reproduced=verdicts["not_reproduced"],
            fixes=tuple(fixes),
            lead=max(_leads(fixes, rows), key=_doubt, default=None),
            results=tuple(self._result(case, rows) for case in plan.cases),
            skipped=plan.skipped,
            withheld=plan.withheld,
            more=plan.more,
        )

    def _result(self, case: TrialCase, rows: dict[str, dict[Place, ev.FixTried]]) -> CaseResult:
        place = case.task, case.version
        run = self.runs.get(place)
        return CaseResult(
            **case.model_dump(include={"task", "version", "step", "error"}),
            verdict=run.verdict if run else None,
            detail=run.detail if run else "",
            outcomes={name: each[place].outcome for name, each in rows.items() if place in each},
        )


def row_names(plan: TrialPlan) -> dict[PlannedFix, list[str]]:
    """A try counts for its rule if that gave several commands, and for its own command if that is
    a fix by itself anywhere.
    """
    planned = dict.fromkeys(fix for case in plan.cases for fix in case.fixes)
    spread = Counter(each.rule for each in planned if each.rule)
    general = {each for each in planned if spread[each.rule or ""] > 1}
    literal = {each.fix for each in planned if each not in general}
    return {
        each: [str(each.pattern)] * (each in general)
        + [str(each.fix or PLAIN_RETRY)] * (each.fix in literal)
        for each in planned
    }


def _row(name: str, tries: Sequence[ev.FixTried]) -> TrialFix:
    counted = [each for each in tries if each.outcome != "blocked"]
    recovered = sum(each.outcome == "recovered" for each in counted)
    trouble = "blocked" if len(counted) < len(tries) else "fix_failed"
    errors = Counter(each.detail for each in tries if each.outcome == trouble)
    return TrialFix(
        fix=name,
        commands=tuple(dict.fromkeys(str(each.tried.fix) for each in tries if each.tried.fix)),
        tried=len(counted),
        recovered=recovered,
        rate=round(recovered / len(counted), 4) if counted else None,
        interval=wilson(recovered, len(counted)) if counted else None,
        seconds=round(fmean(each.seconds for each in counted), 3) if counted else None,
        cleared=recovered + sum(each.outcome == "changed" for each in counted),
        blocked=len(tries) - len(counted),
        error=errors.most_common(1)[0][0] if errors else None,
    )


def _rank(row: TrialFix) -> tuple[bool, float, int, float]:
    return not row.tried, -(row.interval or (0, 0))[0], -row.cleared, row.seconds or 0


def _doubt(lead: Lead) -> tuple[bool, bool, float]:
    return not lead.ahead, lead.shared > 0, lead.p


def _leads(fixes: Sequence[TrialFix], rows: dict[str, dict[Place, ev.FixTried]]) -> Iterator[Lead]:
    if not (fixes and fixes[0].recovered):
        return
    first = rows[fixes[0].fix]
    for rival in fixes[1:]:
        theirs = rows[rival.fix]
        apart = {place: each for place, each in theirs.items() if first.get(place) is not each}
        if not (rival.tried and apart):  # It was never measured, or is the first by another name.
            continue
        pairs = [
            (first[place].outcome == "recovered", each.outcome == "recovered")
            for place, each in apart.items()
            if place in first and "blocked" not in (first[place].outcome, each.outcome)
        ]
        wins, losses = pairs.count((True, False)), pairs.count((False, True))
        p = sign_test(wins, losses)
        yield Lead(
            fix=fixes[0].fix,
            rival=rival.fix,
            shared=len(pairs),
            wins=wins,
            losses=losses,
            p=p,
            ahead=wins > losses and p < _SURE,
        )
