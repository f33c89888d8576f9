"""Keeping the user's PG* variables from the embedded database.

They stay in the environment, where a `call` or a host program may be using them in another thread.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import psycopg
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo

T = TypeVar("T")
_OF_SESSIONS = ("PGDATESTYLE", "PGTZ", "PGGEQO")
# No parameter overrides these, so one with a bad value fails every connection.
_UNAVOIDABLE = ("PGSERVICE", *_OF_SESSIONS)
# libpq reports no default for these, and refuses an empty value.
_DEFAULTS = {"sslcertmode": "allow", "min_protocol_version": "3.0", "max_protocol_version": "3.0"}
_PING_SECONDS = 5


def in_force() -> list[str]:
    return sorted(name for name in os.environ if name.startswith("PG"))


def change_sessions() -> bool:
    return any(name in os.environ for name in _OF_SESSIONS)


def overridden(conninfo: str) -> str:
    """With libpq's own default for each parameter that a variable or a service file would set."""
    defaults = {
        (name := option.keyword.decode()): _DEFAULTS.get(name, (option.compiled or b"").decode())
        for option in pq.Conninfo.get_defaults()
        if option.val != option.compiled and option.keyword != b"service"
    }
    return make_conninfo("", **(defaults | conninfo_to_dict(conninfo)))


def despite(attempt: Callable[[], T]) -> T:
    """Variables are hidden only after a failure, since good ones may be in use just now."""
    try:
        return attempt()
    except psycopg.OperationalError:
        if not any(name in os.environ for name in _UNAVOIDABLE):
            raise
    with hidden():
        return attempt()


def ping(url: str, ready: bool = True) -> bool:
    """Whether a server is there; and, with ``ready``, whether it takes connections."""

    def attempt() -> int:
        conninfo = overridden(make_conninfo(url, connect_timeout=_PING_SECONDS))
        if (answer := pq.PGconn.ping(conninfo.encode())) == pq.Ping.NO_ATTEMPT:
            raise psycopg.OperationalError(f"libpq refuses the parameters {conninfo}")
        return answer

    return despite(attempt) in ((pq.Ping.OK,) if ready else (pq.Ping.OK, pq.Ping.REJECT))


_hiders: list[object] = []
_hiding = threading.Lock()


@contextmanager
def hidden() -> Iterator[None]:
    """From libpq. ``os.environ``, from which commands get their variables, keeps them."""
    with _hiding:
        _hiders.append(None)
        for name in _UNAVOIDABLE:
            os.unsetenv(name)
    try:
        yield
    finally:
        with _hiding:
            _hiders.pop()
            for name in _UNAVOIDABLE:
                if not _hiders and name in os.environ:
                    os.putenv(name, os.environ[name])
