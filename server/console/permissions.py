"""The fixes that may run unattended, and revoking them."""

from fastapi import APIRouter
from fastapi.responses import RedirectResponse, Response

from toedac.server.console.pages import Text, ThisVisit

router = APIRouter(prefix="/permissions")


@router.get("")
def permissions(visit: ThisVisit) -> Response:
    return visit.page("permissions.html", permissions=visit.service.permissions.in_force()[::-1])


@router.post("/{permission}/revoke")
def revoke(visit: ThisVisit, permission: Text) -> Response:
    visit.service.permissions.revoke(permission)
    return RedirectResponse("/permissions", 303)
