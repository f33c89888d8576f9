"""Estimate: ask experience how tasks like this went, and name the risks."""

from collections.abc import Iterator

from toedac.domain.commands import RecordEstimate
from toedac.domain.forecast import Forecast
from toedac.domain.phases import step_for
from toedac.domain.text import shorten
from toedac.engine import workspace
from toedac.engine.context import Context

_FAILURES_NAMED = 3


def estimate(context: Context) -> None:
    context.journal.commit()
    state = context.state
    forecast = context.experience.forecast(state.spec.target.goal, state.id)
    context.issue(RecordEstimate(forecast, tuple(_risks(context, forecast))))


def _risks(context: Context, forecast: Forecast) -> Iterator[str]:
    state = context.state
    for probe in state.spec.probes:
        if state.progress(step_for("probe", probe)).status == "skipped":
            yield f"probe {probe} did not pass"
    if state.spec.target.protect and state.baseline:
        baseline = workspace.decode(context.journal.blob(state.baseline))
        if not context.workspace.protects_anything(baseline):
            yield "protect matches no existing file"
    for failure in forecast.failures[:_FAILURES_NAMED]:
        fix = f" (fixed by {shorten(failure.fix, 50)})" if failure.fix else ""
        yield f"expect {failure.failure_class}{fix}"
