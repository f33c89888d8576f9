"""What trials have found. They are run by the command or from Python."""

from typing import Annotated

from fastapi import Path

from toedac.experience.trials.report import Trial
from toedac.rows import Page
from toedac.server.auth import CallersService
from toedac.server.routes.common import After, Limit, routes

router = routes("experience")


@router.get("/trials")
def trials(service: CallersService, after: After = None, limit: Limit = 20) -> Page[Trial]:
    """Experiments on past failures, the latest first."""
    found = service.trials.latest(limit + 1, after)
    return Page[Trial](items=found[:limit], next=found[limit - 1].id if found[limit:] else None)


@router.get("/trials/{trial}")
def trial(
    service: CallersService,
    trial: Annotated[str, Path(description="A trial's id, or a unique prefix.")],
) -> Trial:
    """What one has found so far."""
    return service.trials.show(trial)
