"""Standing permissions, which an answer with `always` gives."""

from typing import Annotated

from fastapi import Path, Query

from toedac.rows import Page, Permission
from toedac.server.auth import CallersService
from toedac.server.routes.common import WRITE, routes

router = routes("inbox")


@router.get("/permissions")
def permissions(
    service: CallersService,
    project: Annotated[str | None, Query(description="Only this project.")] = None,
) -> Page[Permission]:
    """The fixes that may run unattended, the oldest first and all on one page."""
    return Page[Permission](items=service.permissions.in_force(project), next=None)


@router.post("/permissions/{permission}/revoke", dependencies=WRITE)
def revoke_permission(
    service: CallersService,
    permission: Annotated[str, Path(description="A permission's id, or a unique prefix.")],
) -> Permission:
    """Take one back, also from tasks that are under way."""
    return service.permissions.revoke(permission)
