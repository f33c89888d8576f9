"""`http`: a URL that must answer with a 2xx status."""

from base64 import b64decode
from typing import Any

from toedac.domain.base import format_duration
from toedac.domain.checks import Check
from toedac.execution.checks.content import judge_content
from toedac.execution.checks.finding import Finding
from toedac.execution.processes.request import get
from toedac.execution.shell import MAX_FILE_BYTES, Shell
from toedac.execution.waiting import Background
from toedac.storage.files.decoding import is_charset

DEFAULT_TIMEOUT = 10.0


def fetch(check: Check, shell: Shell, finding: Finding) -> None:
    url, timeout = shell.expand(check.http or ""), check.timeout or DEFAULT_TIMEOUT
    name = shell.say(url)
    if not url.lower().startswith(("http://", "https://")):
        finding.broken(f"{name} does not start with http:// or https://")
        return
    answer = _request(shell, url, timeout)
    if answer is None:
        finding.unmet(f"{name}: timed out after {format_duration(timeout)}", "timeout")
    elif "invalid" in answer:
        finding.broken(shell.say(f"{url} is not a valid URL: {answer['invalid']}"))
    elif "failed" in answer:
        finding.unmet(shell.say(f"{url}: {answer['failed']}"))
    else:
        status, reason, body = answer["status"], answer["reason"], b64decode(answer["body"])
        finding.observed["status"] = status
        finding.evidence.append(shell.keep(url, body)[0])
        if 200 <= status < 300:
            finding.note(f"{name} answered {status}")
            charset = answer["charset"] if is_charset(answer["charset"] or "") else None
            judge_content(check, shell, "the response", body, finding, charset)
            if len(body) == MAX_FILE_BYTES and (check.bounded or finding.verdict == "unmet"):
                finding.unmet(f"only its first {MAX_FILE_BYTES >> 20} MB are read")
        else:
            finding.unmet(f"{name}: HTTP error {status} {shell.say(reason)}")


def _request(shell: Shell, url: str, timeout: float) -> dict[str, Any] | None:
    if shell.sandbox:
        return shell.run_script("request", timeout, url=url, timeout=timeout, limit=MAX_FILE_BYTES)
    request = Background(lambda: get(url, timeout, MAX_FILE_BYTES))
    if not shell.watch.until(request.finished, timeout):
        return None
    return {"failed": str(request.error)} if request.error else request.result
