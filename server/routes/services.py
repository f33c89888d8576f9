"""What tasks have left running."""

from toedac.rows import Page, RunningService
from toedac.server.auth import CallersService
from toedac.server.routes.common import WRITE, Body, routes

router = routes("services")


class ServicesToStop(Body):
    """What to stop."""

    ids: list[str]
    """Services, tasks or threads. An empty list means all that can be stopped."""


@router.get("/services")
def list_services(service: CallersService) -> Page[RunningService]:
    """What tasks have left running, the oldest first and all on one page."""
    return Page(items=service.services.running(), next=None)


@router.post("/services/stop", dependencies=WRITE)
def stop_services(service: CallersService, wanted: ServicesToStop) -> Page[RunningService]:
    """End some or all of those on the server's machine."""
    return Page(items=service.services.stop(wanted.ids), next=None)
