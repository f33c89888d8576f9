"""What the requests to one server share."""

import threading
from dataclasses import dataclass, field
from weakref import WeakSet

from starlette.requests import HTTPConnection

from toedac.access import Caller
from toedac.server.pulse import Pulse
from toedac.service import Service

API = "/api/v1"


@dataclass
class ServerState:
    service: Service
    """As this machine's user."""
    stopping: bool = False
    """Streams end once this is set."""
    _requests: WeakSet[Service] = field(default_factory=WeakSet)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.service.upkeep.prepare()
        self.tokens, self.browser = self.service.upkeep.tokens, self.service.history.browser()
        self.pulse = Pulse(self.service.history.growth)

    def for_request(self, caller: Caller) -> Service:
        """A check or an `undo` that the request runs is ended when the server stops."""
        service = self.service.for_request(caller)
        with self._lock:
            self._requests.add(service)
            if self.stopping:
                service.interrupt()
        return service

    def interrupt(self) -> None:
        with self._lock:
            for service in self._requests:
                service.interrupt()


def state_of(request: HTTPConnection) -> ServerState:
    shared: ServerState = request.app.state.shared
    return shared


def is_api(request: HTTPConnection) -> bool:
    return bool(request.scope["path"].startswith("/api/"))
