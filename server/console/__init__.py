"""The web console: pages that are drawn on the server from the projections."""

from fastapi import APIRouter, Depends

from toedac.server.console import (
    comparison,
    evidence,
    experience,
    follow_ups,
    frame,
    inbox,
    permissions,
    review,
    services,
    status,
    strategies,
    task,
    threads,
    trials,
)
from toedac.server.console.refusals import error_page
from toedac.server.console.zone import in_browsers_zone

__all__ = ["error_page", "router"]

router = APIRouter(include_in_schema=False, dependencies=[Depends(in_browsers_zone)])
for _pages in (
    frame,
    status,
    threads,
    review,
    comparison,
    task,
    follow_ups,
    evidence,
    inbox,
    permissions,
    services,
    experience,
    strategies,
    trials,
):
    router.include_router(_pages.router)
