"""A failure as a session records it: diagnosed, with its evidence and the files of that moment."""

from collections.abc import Iterable
from datetime import UTC, datetime

from toedac.domain.failures import Failure, FailurePhase, Outage
from toedac.domain.text import shorten
from toedac.engine.session.context import Context
from toedac.execution.checks.finding import Finding
from toedac.experience.diagnosis import diagnose
from toedac.experience.diagnosis.classify import UNKNOWN


def failure_of(
    context: Context,
    phase: FailurePhase,
    error: str,
    command: str,
    evidence: Iterable[str | None] = (),
    named: str | None = None,
    otherwise: str = UNKNOWN,
    summary: str | None = None,
    manifest: str | None = None,
    retry_at: datetime | None = None,
    outage: Outage | None = None,
) -> Failure:
    classifier, now = context.runtime.experience.classifier, datetime.now(UTC)
    failure = diagnose(classifier, error, command, now, named, otherwise, retry_at, outage)
    return failure.model_copy(
        update={
            "phase": phase,
            "headline": shorten(summary, 300) if summary else failure.headline,
            "evidence": tuple(dict.fromkeys(filter(None, evidence))),
            "workspace": manifest or context.machine.at_failure(),
        }
    )


def failed_check(
    context: Context,
    phase: FailurePhase,
    finding: Finding,
    command: str,
    manifest: str | None = None,
) -> Failure:
    error = finding.output or shorten(finding.detail, 1000)
    return failure_of(
        context,
        phase,
        error,
        command,
        evidence=(item.hash for item in finding.evidence),
        named=finding.failure_class,
        otherwise="assertion" if finding.verdict == "unmet" else UNKNOWN,
        summary=finding.detail,
        manifest=manifest,
        retry_at=finding.retry_at,
        outage=finding.outage,
    )
