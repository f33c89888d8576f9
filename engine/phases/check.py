"""Check: did the action do what it asserted, and is the target met? Nobody's word is taken."""

from pathlib import Path

from toedac.domain.checks import Attachment
from toedac.domain.commands import CheckAction, CheckTarget
from toedac.domain.failures import Failure
from toedac.domain.plan import Action
from toedac.domain.state import Attempt
from toedac.engine import workspace
from toedac.engine.actions.service import stop_service
from toedac.engine.checks import evaluate, subject
from toedac.engine.checks.finding import Finding
from toedac.engine.context import Context
from toedac.engine.secrets import Unrevealable
from toedac.engine.site import Site, Unset
from toedac.experience.fingerprint import excerpt

MAX_ARTIFACTS = 1000
MAX_ARTIFACT_BYTES = 256 * 2**20
_CHANGES_NAMED = 50


def check_action(context: Context, action: Action, attempt: Attempt) -> bool:
    """False, with nothing recorded, if the attempt was lost and its checks cannot vouch for it."""
    key, finished = attempt.started.key, attempt.finished
    if not action.expect and not action.artifacts and finished:
        context.issue(CheckAction(key))
        return True
    site = context.site_for_checks(key).adding(finished.outputs if finished else {})
    # A service has been waited for already, and a lost attempt has nothing left to wait for.
    poll = finished is not None and not action.service
    findings = [evaluate(check, site, poll) for check in action.expect]
    results = tuple(finding.result() for finding in findings)
    unmet = next((i for i, finding in enumerate(findings) if finding.verdict != "met"), None)
    if unmet is None:
        context.issue(CheckAction(key, results, _artifacts(action, site)))
    elif finished:
        failure = _unexpected(context, action, findings[unmet], unmet, finished.log)
        stop_service(context, action)
        context.issue(CheckAction(key, results, failure=failure))
    return unmet is None or finished is not None


def _unexpected(
    context: Context, action: Action, finding: Finding, index: int, log: str | None
) -> Failure:
    failure = context.failed_check("check-fail", finding, subject(action.expect[index]))
    if not log:
        return failure
    # The action's own output often holds the cause, though it exited with 0.
    printed = context.vault.text(context.journal.blob(log))
    if action.service:
        error = f"{failure.error}\n{excerpt(printed)}"
        failure = context.failure(
            "check-fail", error, action.command, failure.evidence, summary=failure.headline
        )
    return failure.model_copy(update={"evidence": tuple(dict.fromkeys((log, *failure.evidence)))})


def _artifacts(action: Action, site: Site) -> tuple[Attachment, ...]:
    stored: list[Attachment] = []
    room = MAX_ARTIFACT_BYTES
    paths: dict[Path, None] = {}
    for pattern in action.artifacts:
        try:
            paths.update(dict.fromkeys(site.glob(pattern)))
        except (Unset, Unrevealable):
            continue
    for path in list(paths)[:MAX_ARTIFACTS]:
        try:
            stored.append(site.keep_file(path, limit=room))
        except OSError:
            continue
        room -= stored[-1].size if stored[-1].whole else 0
    return tuple(stored)


def check_target(context: Context) -> None:
    state, site = context.state, context.site_for_checks()
    baseline = workspace.decode(context.journal.blob(state.baseline or ""))
    protected = context.workspace.protected_changes
    # Looked at before the criteria too, since one of them might put a changed file back.
    changed = protected(baseline, context.workspace.manifest()) if state.spec.target.protect else []
    criteria = state.spec.target.criteria
    findings = {criterion.id: evaluate(criterion, site) for criterion in criteria}
    manifest, digest = context.manifest()
    changed = list(dict.fromkeys((*changed, *protected(baseline, manifest))))
    if len(changed) > _CHANGES_NAMED:
        changed[_CHANGES_NAMED:] = [f"and {len(changed) - _CHANGES_NAMED} more"]
    failures = {
        c.id: context.failed_check("check-fail", findings[c.id], subject(c), digest)
        for c in criteria
        if findings[c.id].verdict != "met"
    }
    results = {name: finding.result() for name, finding in findings.items()}
    context.issue(CheckTarget(state.target_version, digest, results, failures, tuple(changed)))
