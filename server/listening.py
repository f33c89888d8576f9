"""Running the web application on loopback until a signal ends it."""

import errno
import os
import socket
import warnings
from collections.abc import Collection
from types import FrameType

import uvicorn

from toedac.domain.errors import Unavailable
from toedac.server.application import make_application
from toedac.server.state import ServerState

_GRACE = 3


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=512)
    except OSError as error:
        cause = "it is taken" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
        raise Unavailable(
            f"cannot listen on port {port}: {cause}; choose another with --port, or 0 for any"
        ) from None


class Server(uvicorn.Server):
    def __init__(self, shared: ServerState, hosts: Collection[str]) -> None:
        self._shared = shared
        # FastAPI hides this harmless warning itself, except for models that are built lazily.
        warnings.filterwarnings("ignore", "The 'alias' attribute with value")
        config = uvicorn.Config(
            make_application(shared, hosts),
            ws="none",
            log_level="warning",
            access_log=False,  # It would show the token in the sign-in link.
            server_header=False,
            timeout_graceful_shutdown=_GRACE,
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Ends the streams too, and unlike uvicorn's own does not raise the signal again."""
        self.force_exit = self.should_exit
        self.should_exit = self._shared.stopping = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._shared.interrupt()
        await super().shutdown(sockets)
