"""A decision and what it rested on, for people."""

from collections.abc import Iterator

from toedac.cli.output import paint, safe
from toedac.domain.base import format_duration
from toedac.domain.failures import ASKING, Candidate, Precedent
from toedac.domain.forecast import Forecast
from toedac.domain.text import SHORT_ID, count, shorten
from toedac.projections.decision import Decision
from toedac.projections.narrate.phrases import OUTCOMES, own_record, what_was_tried
from toedac.projections.narrate.reasons import ORIGINS


def print_decision(decision: Decision, indent: str = "  ") -> None:
    for label, text in _facts(decision):
        print(indent + paint(f"{label:<12}", "dim") + safe(text))


def _facts(decision: Decision) -> Iterator[tuple[str, str]]:
    yield "why", decision.why
    if failure := decision.failure:
        where = f"[{failure.failure_class}], at event {decision.failure_version}"
        yield "failure", f"{shorten(failure.headline)} {where}"
    yield "experience", decision.searched
    for place, candidate in enumerate(decision.candidates or decision.untried):
        label = "not tried" if decision.untried else "not chosen" if place else "chosen"
        yield label, _candidate(candidate)
        yield from (("", f"  {_precedent(precedent)}") for precedent in candidate.precedents)
    if decision.forecast:
        yield from _forecast(decision.forecast)
    yield from (("risk", shorten(risk)) for risk in decision.risks)
    if later := "; ".join(_hindsight(decision)):
        yield "afterwards", later


def _candidate(candidate: Candidate) -> str:
    name = shorten(what_was_tried(candidate.strategy, candidate.fix), 120)
    if candidate.strategy in ASKING:
        return name
    record = own_record(candidate) or "untried"
    if candidate.class_tried:
        record += (
            f" ({candidate.class_recovered} of {candidate.class_tried} elsewhere in its class)"
        )
    if candidate.seconds:
        record += f", takes {format_duration(candidate.seconds)}"
    odds = f"promise {candidate.promise:.2f}, chance {candidate.probability:.0%}"
    return f"{name}: {candidate.why or ORIGINS[candidate.origin]}, {record}, {odds}"


def _precedent(past: Precedent) -> str:
    where = f"toedac show {past.task[:SHORT_ID]} --at {past.version}"
    if past.report:
        where = f"report {past.report[:SHORT_ID]}"
    return f"{OUTCOMES[past.outcome]} on a failure {past.similarity:.0%} alike: {where}"


def _forecast(forecast: Forecast) -> Iterator[tuple[str, str]]:
    for task in forecast.similar:
        how = f"{task.status} after {format_duration(task.seconds)}, {task.similarity:.0%} alike"
        yield "similar", f"{task.task[:SHORT_ID]} {how}: {shorten(task.goal, 80)}"
    for likely in forecast.failures:
        met = f"[{likely.failure_class}], in {count(likely.tasks, 'task')}"
        yield "expected", f"{shorten(likely.headline, 120)} {met}"
        if likely.fix:
            record = f" worked {likely.recovered} of {likely.tried}" * bool(likely.tried)
            yield "", f"  {shorten(likely.fix, 120)}{record}"


def _hindsight(decision: Decision) -> Iterator[str]:
    if ending := decision.ending:
        if ending.answer:
            yield f"the answer was {ending.answer.verdict}"
        what = shorten(what_was_tried(decision.candidates[0].strategy, ending.fix), 120)
        yield f"{what} {OUTCOMES[ending.outcome]} (event {ending.version})"
    if decision.task_ended:
        yield f"the task {'was ' * (decision.task_ended == 'cancelled')}{decision.task_ended}"
