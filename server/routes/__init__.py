"""The HTTP API. Each route is a thin door to the caller's desk."""

from toedac.server.routes import (
    comparing,
    driving,
    events,
    experience,
    history,
    inbox,
    measures,
    permissions,
    review,
    services,
    tasks,
    threads,
    trials,
)

ROUTERS = [
    group.router
    for group in (
        history,
        comparing,
        events,
        tasks,
        threads,
        review,
        services,
        inbox,
        permissions,
        experience,
        measures,
        trials,
        driving,
    )
]
