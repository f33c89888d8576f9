"""The replies of calls that failed, each with its class."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

from toedac.domain.base import format_duration
from toedac.domain.text import clean, shorten
from toedac.engine.reasoning.reasoner import Reply
from toedac.reasoners.limits import reset_time

_CLASSES = {
    401: "permission",
    402: "permission",
    403: "permission",
    407: "permission",
    408: "timeout",
    429: "rate-limit",
}
_SHORTEST_KEY = 8


def failed(reply: Reply, failure_class: str, error: str) -> Reply:
    return replace(reply, failure_class=failure_class, error=error)


def timed_out(reply: Reply, seconds: float) -> Reply:
    return failed(reply, "timeout", f"timed out: no answer within {format_duration(seconds)}")


def unreachable(reply: Reply, error: BaseException) -> Reply:
    while error.__cause__ and str(error.__cause__):
        error = error.__cause__
    return failed(reply, "network", f"the connection failed: {str(error) or type(error).__name__}")


def rejected(reply: Reply, status: int, headers: Mapping[str, str]) -> Reply:
    """For any status but 2xx. The reply's text is the response's body."""
    failure_class = _CLASSES.get(status, "network" if status >= 500 else "refusal")
    if status == 429:
        reply = replace(reply, retry_at=reset_time(headers, datetime.now(UTC)))
    detail = reply.text
    if 300 <= status < 400:
        detail = f"a redirect to {headers.get('location', 'elsewhere')} is not followed"
    return failed(reply, failure_class, f"HTTP {status}: {detail}".removesuffix(": "))


def storable(reply: Reply, key: str | None) -> Reply:
    """Servers quote a key that they reject. A short one is a placeholder, and may be any word."""

    def safe(text: str) -> str:
        return clean(text.replace(key, "[key]") if key and len(key) >= _SHORTEST_KEY else text)

    error = reply.error and shorten(safe(reply.error), 1000)
    return replace(reply, text=safe(reply.text), error=error)
