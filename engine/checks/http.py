"""`http`: a URL that must answer with a 2xx status."""

from base64 import b64decode
from typing import Any

from toedac.domain.base import format_duration
from toedac.domain.checks import Check
from toedac.engine.checks.content import judge_content
from toedac.engine.checks.finding import Finding
from toedac.engine.processes.request import get
from toedac.engine.site import MAX_FILE_BYTES, Site
from toedac.engine.watch import Background

DEFAULT_TIMEOUT = 10.0


def fetch(check: Check, site: Site, finding: Finding) -> None:
    url, timeout = site.expand(check.http or ""), check.timeout or DEFAULT_TIMEOUT
    name = site.say(url)
    if not url.lower().startswith(("http://", "https://")):
        finding.broken(f"{name} does not start with http:// or https://")
        return
    answer = _request(site, url, timeout)
    if answer is None:
        finding.unmet(f"{name}: timed out after {format_duration(timeout)}", "timeout")
    elif "invalid" in answer:
        finding.broken(site.say(f"{url} is not a valid URL: {answer['invalid']}"))
    elif "failed" in answer:
        finding.unmet(site.say(f"{url}: {answer['failed']}"))
    else:
        status, reason, body = answer["status"], answer["reason"], b64decode(answer["body"])
        finding.observed["status"] = status
        finding.evidence.append(site.keep(url, body)[0])
        if 200 <= status < 300:
            finding.note(f"{name} answered {status}")
            judge_content(check, site, "the response", body, finding)
        else:
            finding.unmet(f"{name}: HTTP error {status} {site.say(reason)}")


def _request(site: Site, url: str, timeout: float) -> dict[str, Any] | None:
    if site.sandbox:
        return site.run_script("request", timeout, url=url, timeout=timeout, limit=MAX_FILE_BYTES)
    request = Background(lambda: get(url, timeout, MAX_FILE_BYTES))
    if not site.watch.until(request.finished, timeout):
        return None
    return {"failed": str(request.error)} if request.error else request.result
