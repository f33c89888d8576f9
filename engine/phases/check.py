"""Check: did the action do what it asserted, and is the target met? Nobody's word is taken."""

import re
from collections.abc import Iterable
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING

from toedac.domain.checkpoint import Manifest, changes, listed
from toedac.domain.checks import Check
from toedac.domain.commands import CheckAction, CheckTarget, FailPhase, Measure, PassTurn, Survey
from toedac.domain.failures import Failure
from toedac.domain.phases import METRIC_STEP, step_for
from toedac.domain.plan import Action
from toedac.domain.progress import Attempt
from toedac.domain.state import TaskState
from toedac.domain.text import at_most
from toedac.domain.work import AttemptKey
from toedac.engine.actions.agent import is_log
from toedac.engine.actions.service import stop_service
from toedac.engine.reasoning.consult import WORTH_ASKING_AGAIN
from toedac.engine.reasoning.cures import cures
from toedac.engine.reasoning.judge import judge
from toedac.engine.recovery.failures import failed_check, failure_of
from toedac.engine.recovery.services import require_services, restart_services
from toedac.engine.session.context import Context
from toedac.execution.checks import evaluate, subject
from toedac.execution.checks.criteria import examine
from toedac.execution.checks.finding import Finding
from toedac.execution.gathering import gather_artifacts
from toedac.execution.shell import Shell
from toedac.experience.diagnosis.fingerprint import excerpt
from toedac.experience.diagnosis.masks import calm
from toedac.storage.files.runtime import short_hash

if TYPE_CHECKING:
    from toedac.execution.guard.changes import Changes

_CHANGES_NAMED = 50
_TALLY = re.compile(r"\b(\d+) (?:tests? )?(failed|failing|passed|passing|errors?|problems?)\b")
_MEASURES = ("value", "percent", "tests", "failures", "errors")


def check_action(context: Context, action: Action, attempt: Attempt) -> bool:
    """False, with nothing recorded, if the attempt was lost and its checks cannot vouch for it.

    It stays unchecked while a service is to start again.
    """
    key, finished = attempt.started.key, attempt.finished
    if finished and not (action.expect or action.artifacts or action.stop or action.agent):
        context.issue(CheckAction(key))
        return True
    looks = action.expect or action.stop or action.agent
    if finished and looks and not action.service and restart_services(context):
        return True
    shell = context.machine.shell_for_checks(key).adding(finished.outputs if finished else {})
    # A service has been waited for already, and a lost attempt has nothing left to wait for.
    poll = finished is not None and not action.service
    findings = [evaluate(check, shell, poll) for check in action.expect]
    results = tuple(finding.result() for finding in findings)
    unmet = next((i for i, finding in enumerate(findings) if finding.verdict != "met"), None)
    if unmet is None:
        _pass_action(context, action, CheckAction(key, results), shell)
    elif finished:
        failure = _unexpected(context, action, findings[unmet], unmet, finished.log)
        stop_service(context, action)
        context.issue(CheckAction(key, results, failure=failure))
    return unmet is None or finished is not None


def pass_turn(context: Context, action: Action, key: AttemptKey) -> bool:
    """For an agent's turn that ended badly. False if the action's own assertions do not hold."""
    shell = context.machine.shell_for_checks(key)
    results = tuple(evaluate(check, shell, poll=False).result() for check in action.expect)
    if action.outputs or not all(result.proven for result in results):
        return False
    _pass_action(context, action, PassTurn(key, results), shell)
    return context.state.progress(key.step).status not in ("failed", "unknown")


def _pass_action(context: Context, action: Action, checked: CheckAction, shell: Shell) -> None:
    """After a round, or an agent's turn in mid-plan, also see how near the target is."""
    state, made = context.state, gather_artifacts(action.artifacts, shell)
    checked = replace(checked, artifacts=tuple(made.stored), omissions=made.omissions)
    value, finding = measure(action.stop.metric, shell) if action.stop else (None, None)
    if action.stop and finding and value is None:
        failure = failed_check(context, "check-fail", finding, subject(action.stop.metric))
        if not isinstance(checked, PassTurn):  # That has its failure already.
            context.issue(replace(checked, failure=failure))
        return
    if action.stop or (action.agent and not state.others_done(checked.key.step)):
        survey(context, shell)
    with context.journal.together():  # Or the action would look finished between two rounds.
        context.issue(checked)
        if finding and value is not None:
            context.issue(Measure(action.id, value, finding.result()))


def measure(metric: Check, shell: Shell) -> tuple[float | None, Finding]:
    """No number is a failed measurement, never zero."""
    unbounded = metric if metric.coverage else metric.model_copy(update={"at_least": -inf})
    finding = evaluate(unbounded, shell)
    value = finding.observed.get("percent" if metric.coverage else "value")
    return (float(value) if value is not None and finding.verdict == "met" else None), finding


def measure_plan(context: Context) -> None:
    if stop := context.state.spec.stop:
        value, finding = measure(stop.metric, context.machine.shell_for_checks())
        if value is None:
            failure = failed_check(context, "check-fail", finding, subject(stop.metric))
            context.issue(FailPhase(METRIC_STEP, failure))
        else:
            context.issue(Measure(None, value, finding.result()))


def survey(context: Context, shell: Shell | None = None) -> None:
    state, shell = context.state, shell or context.machine.shell_for_checks()
    findings = examine(state, shell, context.machine.workspace, context.journal.blob, poll=False)
    require_services(context, findings)
    for criterion in state.spec.target.criteria:
        if (criterion.judge or criterion.human) and findings[criterion.id].verdict == "met":
            findings[criterion.id].verdict = "deferred"
    failing = any(finding.verdict in ("unmet", "broken") for finding in findings.values())
    told = failing and (state.spec.has_agent or state.spec.reasoner)
    failures = _failures(context, findings, context.machine.manifest()[1]) if told else {}
    context.issue(Survey({name: finding.result() for name, finding in findings.items()}, failures))


def survey_before_turn(context: Context) -> None:
    """If other work has come between, how a criterion failed is no longer known."""
    state = context.state
    results = state.survey or {}
    outdated = (
        result.verdict in ("unmet", "broken") and step_for("criterion", name) not in state.ailments
        for name, result in results.items()
    )
    # A survey asks no judge, and the agent is to hear what the judge said.
    if any(outdated) and not any(result.judged for result in results.values()):
        survey(context)


def _unexpected(
    context: Context, action: Action, finding: Finding, index: int, log: str | None
) -> Failure:
    failure = failed_check(context, "check-fail", finding, subject(action.expect[index]))
    if not log:
        return failure
    # The action's own output often holds the cause, though it exited with 0.
    printed = context.machine.vault.text(context.journal.blob(log))
    if action.service:
        error = f"{failure.error}\n{excerpt(printed)}"
        failure = failure_of(
            context, "check-fail", error, action.command, failure.evidence, summary=failure.headline
        )
    return failure.model_copy(update={"evidence": tuple(dict.fromkeys((log, *failure.evidence)))})


def check_target(context: Context) -> None:
    if restart_services(context):
        return
    state, shell, walker = (
        context.state,
        context.machine.shell_for_checks(),
        context.machine.workspace,
    )
    baseline = context.machine.manifest_in(state.baseline.workspace if state.baseline else "")
    # Looked at before the criteria too, since one of them might put a changed file back.
    guarded = state.spec.target.protect or state.delegated or state.heritage
    manifests = [walker.manifest()] if guarded else []
    looks = [_changes(context, baseline, earlier) for earlier in manifests]
    findings = examine(state, shell, walker, context.journal.blob, poll=True)
    require_services(context, findings)
    manifest, digest = context.machine.manifest()
    looks += [_changes(context, baseline, manifest)] if guarded else []
    changed = _named(look.protected for look in looks)
    doubtful = _named(look.doubtful for look in looks)

    facts_hold = not changed and all(finding.verdict == "met" for finding in findings.values())
    for criterion in state.spec.target.criteria:
        if criterion.judge and facts_hold:
            judge(context, criterion, findings, listed(changes(baseline, manifest)))
        elif criterion.judge and findings[criterion.id].verdict == "met":
            findings[criterion.id].verdict = "deferred"
            findings[criterion.id].remarks.append("not judged while a machine check fails")
    results = {name: finding.result() for name, finding in findings.items()}
    failures = _failures(context, findings, digest)
    by_checks = {path for earlier in manifests for path in changes(earlier, manifest)}
    work = () if changed else tuple(cures(context, results, digest, by_checks))
    checked = CheckTarget(state.target_version, digest, results, failures, changed, work, doubtful)
    touched = changes(baseline, manifest).keys() - by_checks
    context.issue(replace(checked, no_work=_shows_no_work(state, touched)))


def _shows_no_work(state: TaskState, touched: Iterable[str]) -> bool:
    heritage = state.heritage
    if not (heritage and heritage.proves_nothing_new(state.spec)):
        return False
    return heritage.begun != state.spec.target.goal and all(map(is_log, touched))


def _changes(context: Context, before: Manifest, now: Manifest) -> "Changes":
    from toedac.execution.guard.changes import compare

    state = context.state
    assert state.baseline
    return compare(context.machine.workspace, state.baseline, before, now, state.delegated)


def _named(looks: Iterable[dict[str, str]]) -> tuple[str, ...]:
    names = (name for look in looks for name in listed(look))
    return tuple(at_most(_CHANGES_NAMED, list(dict.fromkeys(names))))


def _failures(context: Context, findings: dict[str, Finding], manifest: str) -> dict[str, Failure]:
    failures = {}
    for criterion in context.state.spec.target.criteria:
        finding = findings[criterion.id]
        if finding.verdict in ("unmet", "broken"):
            judged = finding.result().judged
            command = f"judge: {criterion.judge}" if judged else subject(criterion)
            failure = failed_check(context, "check-fail", finding, command, manifest)
            again = (
                judged
                and finding.verdict == "broken"
                and not failure.outage
                and failure.failure_class in WORTH_ASKING_AGAIN
            )
            failures[criterion.id] = (
                failure.model_copy(update={"transient": True}) if again else failure
            )
    # Progress on any criterion, a number that has moved included, is no stall for the others.
    numbers = [[f.observed.get(key) for key in _MEASURES] for f in findings.values()]
    tallies = [_TALLY.findall(failure.error) for failure in failures.values()]
    progress = short_hash(numbers, tallies, {name: f.fingerprint for name, f in failures.items()})
    marks = {"measure": progress, "wording": short_hash([calm(f.error) for f in failures.values()])}
    return {name: f.model_copy(update=marks) for name, f in failures.items()}
