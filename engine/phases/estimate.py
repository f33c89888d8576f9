"""Estimate: ask experience how tasks like this went, and name the risks."""

from collections.abc import Iterator

from toedac.domain.commands import RecordEstimate
from toedac.domain.forecast import Forecast
from toedac.domain.phases import ESTIMATE_STEP, step_for
from toedac.domain.planning import reasoner_plans
from toedac.domain.state import TaskState
from toedac.domain.text import shorten
from toedac.engine.reasoning.briefs import brief
from toedac.engine.reasoning.consult import purposes, reason_in_phase
from toedac.engine.reasoning.reasoner import Estimate
from toedac.engine.recovery.candidates import asking_experience
from toedac.engine.session.context import Context
from toedac.engine.session.questions import ask
from toedac.storage.permissions import in_force

_NAMED = 3


def estimate(context: Context) -> None:
    state = context.state
    with asking_experience(context):
        permitted = in_force(context.runtime.log, state.project)
        forecast = context.runtime.experience.forecast(state.spec.target.goal, state.id, permitted)
    risks = tuple(_risks(context, forecast))
    if not (reasoner_plans(state) and "estimate" in purposes(context)):
        context.issue(RecordEstimate(forecast, risks))
        return

    def adopt(view: Estimate) -> None:
        more = (shorten(risk) for risk in view.risks[:_NAMED])
        question = view.question and shorten(view.question, 1000)
        with context.journal.together():
            context.issue(RecordEstimate(forecast, (*risks, *more), view.verdict, question))
            if view.verdict == "ask":
                lines = [f"the reasoner asks: {question or 'can this be done?'}"]
                context.issue(ask(state, lines, "infeasible", kind="input", step=ESTIMATE_STEP))

    told = brief(context, "estimate", state.replanned).model_copy(update={"forecast": forecast})
    reason_in_phase(context, ESTIMATE_STEP, told, adopt)


def _about_criteria(state: TaskState) -> Iterator[str]:
    heritage, survey = state.heritage, state.survey or {}
    own = [result for name, result in survey.items() if not heritage or heritage.is_own(name)]
    if heritage and heritage.proves_nothing_new(state.spec):
        yield "warning: it has no criterion of its own, so nothing checks its goal; use --check"
    elif own and all(result.proven for result in own):
        which = "every criterion of its own" if len(own) < len(survey) else "every criterion"
        yield f"warning: {which} is met already, so they may prove nothing about the work"


def _risks(context: Context, forecast: Forecast) -> Iterator[str]:
    state, walker = context.state, context.machine.workspace
    if not state.plan_version:
        yield from _about_criteria(state)
    for probe in state.spec.observe:
        if state.progress(step_for("probe", probe.id)).status == "skipped":
            yield f"probe {probe.id} did not pass"
    if state.spec.target.protect and state.baseline:
        paths = list(map(walker.path, context.machine.manifest_in(state.baseline.workspace)))
        for pattern in state.spec.target.protect[:20]:
            if not pattern.startswith("!") and not any(
                map(walker.patterns([pattern]).match, paths)
            ):
                yield f"warning: protect {shorten(pattern, 60)} matches no existing file"
    for failure in forecast.failures[:_NAMED]:
        fix = f" (fixed by {shorten(failure.fix, 50)})" if failure.fix else ""
        yield f"expect {failure.failure_class}{fix}"
