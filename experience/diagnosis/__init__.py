"""Naming a failure from a command and its output. Every door and the engine name it here."""

from datetime import datetime, timedelta

from toedac.domain.failures import Failure
from toedac.domain.text import shorten
from toedac.experience.diagnosis.causes import read
from toedac.experience.diagnosis.classify import UNKNOWN, Classifier
from toedac.experience.diagnosis.fingerprint import fingerprint, headline
from toedac.experience.diagnosis.found import Diagnosis
from toedac.experience.diagnosis.resets import reset_time

_LONGEST_WAIT = timedelta(days=8)


def diagnose(
    classifier: Classifier,
    error: str,
    command: str,
    now: datetime,
    named: str | None = None,
    otherwise: str = UNKNOWN,
    retry_at: datetime | None = None,
) -> Failure:
    """``error`` is masked text. The rules name its class, unless the caller knows it."""
    named = "rate-limit" if retry_at else named or classifier.classify(error)
    named = otherwise if named == UNKNOWN else named
    retry_at = retry_at or (reset_time(error, now) if named == "rate-limit" else None)
    return Failure(
        phase="act-fail",
        failure_class=named,
        transient=classifier.transient(named),
        fingerprint=fingerprint(error, command),
        headline=shorten(headline(error), 300),
        error=error,
        command=shorten(command, 1000),
        retry_at=retry_at if retry_at and retry_at - now < _LONGEST_WAIT else None,
    )


def analyse(error: str, command: str = "") -> Diagnosis:
    """By the built-in rules alone, so that a projection gives the same on every machine."""
    reading = read(error)
    rule = reading.decider.rule.id if reading.decider else ""
    named, subjects = reading.failure_class, reading.subjects
    return Diagnosis(named, rule, reading.cause, subjects, fingerprint(error, command))
