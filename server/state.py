"""What the requests to one server share."""

import threading
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakSet

from starlette.requests import HTTPConnection

from toedac.app import App
from toedac.engine.session.host import HostProgram
from toedac.server.pulse import Pulse
from toedac.tokens import Tokens

API = "/api/v1"


@dataclass
class ServerState:
    app: App
    tokens: Tokens
    stopping: bool = False
    """Streams end once this is set."""
    _hosts: WeakSet[HostProgram] = field(default_factory=WeakSet)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def for_request(self) -> App:
        """A check or an `undo` that the request runs is ended when the server stops."""
        host = HostProgram({})
        with self._lock:
            self._hosts.add(host)
            if self.stopping:
                host.pause()
        return self.app.hosted(host)

    def interrupt(self) -> None:
        with self._lock:
            for host in self._hosts:
                host.pause()

    @cached_property
    def pulse(self) -> Pulse:
        return Pulse(self.app.log.database)


def state_of(request: HTTPConnection) -> ServerState:
    shared: ServerState = request.app.state.shared
    return shared


def is_api(request: HTTPConnection) -> bool:
    return bool(request.scope["path"].startswith("/api/"))
