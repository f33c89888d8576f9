"""Recovering from a failure, and asking the owner."""

from datetime import datetime

from toedac.domain.commands.base import Intent
from toedac.domain.failures import Candidate, Failure, Impasse, Lookup
from toedac.domain.requests import Request
from toedac.domain.work import Process


class Replan(Intent):
    step: str


class RecordNotice(Intent):
    request: str
    error: str | None = None


class Sleep(Intent):
    until: datetime


class Wake(Intent):
    pass


class Choose(Intent):
    step: str
    policy: str
    lookup: Lookup
    chosen: Candidate
    others: tuple[Candidate, ...] = ()
    delay: float = 0.0
    request: Request | None = None
    """The question, if the choice is to ask."""
    until: datetime | None = None


class GiveUp(Intent):
    step: str
    impasse: Impasse | None = None


class StartFix(Intent):
    step: str
    process: Process


class FinishFix(Intent):
    step: str
    seconds: float
    exit_code: int | None
    log: str | None = None
    failure: Failure | None = None


class Ask(Intent):
    """A question that is no failure: an approval, an acceptance, or more budget."""

    request: Request
