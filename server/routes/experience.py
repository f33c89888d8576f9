"""Recalling fixes, and reporting one."""

from pathlib import Path

from pydantic import Field

from toedac.domain.errors import BadInput
from toedac.domain.failures import Strategy
from toedac.experience.curation import ExperienceRecord
from toedac.experience.recall import Recall
from toedac.server.auth import CallersService
from toedac.server.routes.common import WRITE, Body, routes

router = routes("experience")


class RecallQuery(Body):
    """Give at least one of `error`, `target` and `failure_class`."""

    target: str = ""
    """What the work is for."""
    error: str = ""
    """The error message or log."""
    failure_class: str | None = None
    """Only this class."""
    limit: int = Field(default=5, ge=1, le=1000)
    min_score: float | None = Field(default=None, ge=0, le=1)
    """0.5 by default; 0 never declines."""
    command: str = ""
    """The command that failed."""
    workspace: Path | None = None
    """A folder on the server, for remedies to read. Only the owner may name one."""


class NewHandling(Body):
    """One try at recovering from a failure."""

    target: str
    """What the work was for."""
    error: str
    fix: str = ""
    """The command. It may be empty if `strategy` is given."""
    strategy: Strategy | None = None
    recovered: bool = True
    command: str = ""
    """The command that had failed."""
    project: str = ""


@router.post("/recall")
def recall(service: CallersService, question: RecallQuery) -> Recall:
    """What was tried on failures like this one. It changes nothing."""
    if not (question.target.strip() or question.error.strip() or question.failure_class):
        raise BadInput("give error, target or failure_class")
    if question.workspace:
        service.experience.caller.acting("control")
    return service.experience.recall(**dict(question))


@router.post("/handlings", status_code=201, dependencies=WRITE)
def report_handling(service: CallersService, tried: NewHandling) -> ExperienceRecord:
    """Report a fix. It is a hint until the owner trusts it."""
    return service.experience.report(**dict(tried))[0]
