"""The web console: pages that are drawn on the server from the projections."""

from fastapi import APIRouter

from toedac.server.console import (
    evidence,
    experience,
    follow_ups,
    frame,
    inbox,
    permissions,
    review,
    status,
    strategies,
    task,
    threads,
)
from toedac.server.console.frame import error_page

__all__ = ["error_page", "router"]

router = APIRouter(include_in_schema=False)
for _pages in (
    frame,
    status,
    threads,
    review,
    task,
    follow_ups,
    evidence,
    inbox,
    permissions,
    experience,
    strategies,
):
    router.include_router(_pages.router)
