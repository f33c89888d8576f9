"""`http`: a URL that must answer with a 2xx status."""

from urllib.parse import quote, urlsplit

from toedac.domain.base import format_duration
from toedac.domain.checks import Check
from toedac.engine.checks.content import judge_content
from toedac.engine.checks.finding import Finding
from toedac.engine.site import MAX_FILE_BYTES, Site
from toedac.engine.watch import Background

DEFAULT_TIMEOUT = 10.0
_LOOPBACK = ("127.", "localhost", "::1", "0.0.0.0")


def fetch(check: Check, site: Site, finding: Finding) -> None:
    url, timeout = site.expand(check.http or ""), check.timeout or DEFAULT_TIMEOUT
    name = site.say(url)
    if not url.lower().startswith(("http://", "https://")):
        finding.broken(f"{name} does not start with http:// or https://")
        return
    request = Background(lambda: _get(url, timeout))
    if not site.watch.until(request.finished, timeout):
        finding.unmet(f"{name}: timed out after {format_duration(timeout)}", "timeout")
    elif isinstance(request.error, ValueError):
        finding.broken(site.say(f"{url} is not a valid URL: {request.error}"))
    elif request.error:
        finding.unmet(site.say(f"{url}: {getattr(request.error, 'reason', request.error)}"))
    else:
        status, reason, body = request.result
        finding.observed["status"] = status
        finding.evidence.append(site.keep(url, body)[0])
        if 200 <= status < 300:
            finding.note(f"{name} answered {status}")
            judge_content(check, site, "the response", body, finding)
        else:
            finding.unmet(f"{name}: HTTP error {status} {site.say(reason)}")


def _get(url: str, timeout: float) -> tuple[int, str, bytes]:
    # Imported here because it loads ssl, which most tasks never need.
    from http.client import InvalidURL
    from urllib.error import HTTPError
    from urllib.request import ProxyHandler, build_opener

    local = (urlsplit(url).hostname or "").startswith(_LOOPBACK)
    opener = build_opener(ProxyHandler({} if local else None))
    try:
        response = opener.open(quote(url, safe="%/:=&?~#+!$,;'@()*[]"), timeout=timeout + 1)
    except HTTPError as error:
        response = error
    except InvalidURL as error:
        raise ValueError(error) from None
    with response:
        return response.status, str(response.reason), response.read(MAX_FILE_BYTES)
