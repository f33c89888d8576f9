"""Observe: run probes and record what they show, without judging it."""

from toedac.domain.commands import RecordProbe
from toedac.engine.checks import evaluate, subject
from toedac.engine.context import Context


def probe(context: Context, step: str, name: str) -> None:
    written = context.state.spec.probes[name]
    instead = context.state.instead(step)
    check = written.model_copy(update={"run": instead}) if instead else written
    finding = evaluate(check, context.site_for_checks())
    failed = finding.verdict != "met" and written.matters
    failure = context.failed_check("observe-fail", finding, subject(check)) if failed else None
    context.issue(RecordProbe(name, finding.result(), failure))
