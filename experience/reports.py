"""What someone says was tried on a failure, and the event that keeps it."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256
from uuid import UUID

import shortuuid
from pydantic import Field

from toedac.domain.base import Model
from toedac.domain.events import ExperienceReported
from toedac.domain.failures import Strategy
from toedac.domain.variables import remedy_of
from toedac.experience.diagnosis import diagnose
from toedac.experience.diagnosis.classify import Classifier
from toedac.experience.diagnosis.fingerprint import excerpt

Scrub = Callable[[str], str]
"""Makes text storable, and masks the secrets in it."""
# More than any excerpt, so that an exported error is not cut a second time.
_LONGEST_ERROR = 5000


class Row(Model):
    """One try at recovering from a failure, as it is imported and exported."""

    target: str
    error: str
    fix: str
    """Empty for a strategy that runs no command."""
    strategy: Strategy = "agent-auto-retry"
    recovered: bool = True
    instead: bool = False
    command: str = ""
    project: str = ""
    failure_class: str | None = Field(default=None, pattern=r"^[\w-]+$")
    id: str | None = None
    """The record that it was exported from."""


def record_id(*parts: object) -> str:
    return shortuuid.encode(UUID(bytes=sha256(json.dumps(parts).encode()).digest()[:16]))


def reported(row: Row, origin: str, scrub: Scrub, classifier: Classifier) -> ExperienceReported:
    target, error, fix, command, project = (
        text and scrub(text).strip()
        for text in (row.target, row.error, row.fix, row.command, row.project)
    )
    error = excerpt(error) if len(error) > _LONGEST_ERROR else error
    instead = row.instead and bool(fix)
    named = row.failure_class and scrub(row.failure_class)
    failure = diagnose(classifier, error, command, datetime.now(UTC), named)
    return ExperienceReported(
        id=record_id(target, error, fix, instead, command, row.strategy, row.recovered),
        origin=origin,
        project=project,
        target=target,
        command=command,
        error=error,
        failure_class=failure.failure_class,
        fingerprint=failure.fingerprint,
        strategy=row.strategy,
        fix=remedy_of(fix, instead) if fix else None,
        recovered=row.recovered,
    )
