"""The web application: the API under /api/v1, and the console beside it."""

from collections.abc import Collection
from importlib.metadata import version

from fastapi import FastAPI

from toedac.server import auth, console, routes
from toedac.server.errors import explain_errors
from toedac.server.guard import Guard
from toedac.server.resubmits import Resubmits
from toedac.server.state import API, ServerState


def make_application(shared: ServerState, hosts: Collection[str] = ()) -> FastAPI:
    # FastAPI's own pages of documentation load their scripts from outside.
    server = FastAPI(
        title="toedac",
        version=version("toedac"),
        openapi_url=f"{API}/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    server.state.shared = shared
    server.add_middleware(Resubmits)
    server.add_middleware(Guard, hosts=hosts)
    explain_errors(server, console.error_page)
    for router in (*routes.ROUTERS, auth.router, console.router):
        server.include_router(router)
    return server
