"""What tasks have left running, and stopping it."""

from fastapi import APIRouter
from fastapi.responses import RedirectResponse, Response

from toedac.server.console.pages import Text, ThisVisit

router = APIRouter(prefix="/services")


@router.get("")
def services(visit: ThisVisit) -> Response:
    return visit.page("services.html", services=visit.service.services.running())


@router.post("/{name}/stop")
def stop(visit: ThisVisit, name: Text) -> Response:
    visit.service.services.stop([name])
    return RedirectResponse("/services", 303)
