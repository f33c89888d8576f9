"""The replies of calls that failed, each with its class."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

import httpx2

from toedac.domain.base import format_duration
from toedac.domain.text import clean, shorten
from toedac.engine.reasoning.reasoner import Reply
from toedac.experience.diagnosis import OUTAGE_CLASSES
from toedac.experience.diagnosis.outages import LASTING, in_error, too_large
from toedac.reasoners.limits import limit_resets, retry_after

_CLASSES = {
    401: "permission",
    403: "permission",
    407: "permission",
}
_SHORTEST_KEY = 8
_READ = 20_000
_DROPPED = (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError)


def failed(reply: Reply, failure_class: str, error: str) -> Reply:
    return replace(reply, failure_class=failure_class, error=error)


def timed_out(reply: Reply, seconds: float) -> Reply:
    return failed(reply, "timeout", f"timed out: no answer within {format_duration(seconds)}")


def unreachable(reply: Reply, error: BaseException) -> Reply:
    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    dropped = any(isinstance(cause, _DROPPED) for cause in causes)
    reply = replace(reply, outage="fault" if dropped else None, unreached=not dropped)
    why = next(filter(None, map(str, reversed(causes))), type(error).__name__)
    return failed(reply, "network", f"the connection failed: {why}")


def rejected(reply: Reply, status: int, headers: Mapping[str, str]) -> Reply:
    """For a response that is an error. The reply's text is the response's body."""
    failure_class = _CLASSES.get(status, "network" if status >= 500 else "refusal")
    now, detail = datetime.now(UTC), reply.text
    if 300 <= status < 400:
        detail = f"a redirect to {headers.get('location', 'elsewhere')} is not followed"
    error = f"HTTP {status}: {detail}".removesuffix(": ")
    if status == 413 or too_large(reply.text[:_READ]):
        return failed(reply, "resource", f"the request is too large: {error}")
    report = in_error(reply.text[:_READ], now, status)
    if report and report.outage in LASTING:
        why = f"{LASTING[report.outage]}: {error}"
        return failed(replace(reply, outage=report.outage), OUTAGE_CLASSES[report.outage], why)
    # Headers tell of every limit on every reply, but only one that was reached is waited for.
    limited = report is not None and report.outage == "limit"
    named = (limit_resets if limited else retry_after)(headers, now)
    if report or named:
        outage = report.outage if report else "limit"
        reply = replace(reply, outage=outage, retry_at=named or (report and report.retry_at))
        failure_class = "timeout" if status == 408 else OUTAGE_CLASSES[outage]
    return failed(reply, failure_class, error)


def status_within(body: object) -> int | None:
    """A gateway that has sent its 200 already reports a failure in the body. None if it has not."""
    match body:
        case {"error": {"code": code}} | {"choices": [{"error": {"code": code}}, *_]} if (
            re.fullmatch(r"[45]\d\d", str(code))
        ):
            return int(code)
        case {"error": error} if error:
            return 200
    return None


def storable(reply: Reply, key: str | None) -> Reply:
    """Servers quote a key that they reject. A short one is a placeholder, and may be any word."""

    def safe(text: str) -> str:
        return clean(text.replace(key, "[key]") if key and len(key) >= _SHORTEST_KEY else text)

    error = reply.error and shorten(safe(reply.error), 1000)
    return replace(reply, text=safe(reply.text), error=error)
