"""Naming a failure from a command and its output. Every door and the engine name it here."""

import re
from datetime import datetime, timedelta

from toedac.domain.failures import PASSING, Failure, Outage
from toedac.domain.text import shorten
from toedac.experience.diagnosis.causes import read
from toedac.experience.diagnosis.classify import UNKNOWN, Classifier
from toedac.experience.diagnosis.fingerprint import fingerprint, headline
from toedac.experience.diagnosis.found import Diagnosis
from toedac.experience.diagnosis.outages import without_talk
from toedac.experience.diagnosis.resets import reset_time
from toedac.experience.diagnosis.rulebook import hits_in

_LONGEST_WAIT = timedelta(days=8)
OUTAGE_CLASSES: dict[Outage, str] = {
    "limit": "rate-limit",
    "fault": "network",
    "spent": "resource",
    "no-model": "configuration",
}


def diagnose(
    classifier: Classifier,
    error: str,
    command: str,
    now: datetime,
    named: str | None = None,
    otherwise: str = UNKNOWN,
    retry_at: datetime | None = None,
    outage: Outage | None = None,
) -> Failure:
    """``error`` is masked text. The rules name its class, unless the caller knows it."""
    known = OUTAGE_CLASSES[outage] if outage else "rate-limit" if retry_at else None
    named = named or known or classifier.classify(error)
    named = otherwise if named == UNKNOWN else named
    told_to_wait = named == "network" and "retry-after" in error.lower()
    if (named == "rate-limit" or told_to_wait) and not known:
        retry_at = retry_at or _reset_of_a_real_limit(classifier, error, now)
    if retry_at and retry_at - now >= _LONGEST_WAIT:
        retry_at, outage = None, outage and "spent"
    return Failure(
        phase="act-fail",
        failure_class=named,
        transient=outage in PASSING if outage else classifier.transient(named),
        fingerprint=fingerprint(error, command),
        headline=shorten(headline(error), 300),
        error=error,
        command=shorten(command, 1000),
        retry_at=retry_at,
        outage=outage,
    )


def _reset_of_a_real_limit(classifier: Classifier, error: str, now: datetime) -> datetime | None:
    """A test of a limiter prints all that a real limit does."""
    if any(hit.rule.failure_class == "assertion" for hit in hits_in(read(error).lines)):
        return None
    stated = without_talk(error)
    # The header's name within a sentence is no limit by itself.
    named = classifier.classify(re.sub(r"(?i)(?<=\S )retry-after", "", stated))
    return reset_time(stated, now) if named in ("rate-limit", "network") else None


def analyse(error: str, command: str = "") -> Diagnosis:
    """By the built-in rules alone, so that a projection gives the same on every machine."""
    reading = read(error)
    rule = reading.decider.rule.id if reading.decider else ""
    named, subjects = reading.failure_class, reading.subjects
    return Diagnosis(named, rule, reading.cause, subjects, fingerprint(error, command))
