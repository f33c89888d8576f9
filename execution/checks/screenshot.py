"""`screenshot`: a page that headless Chromium must load. The picture is the evidence."""

import re
import shutil
import stat
from base64 import b64decode
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toedac.domain.base import format_duration
from toedac.domain.checks import Attachment, Check
from toedac.execution.checks.content import judge_last_line, judge_text, wanted_text
from toedac.execution.checks.finding import Finding
from toedac.execution.shell import Shell

DEFAULT_TIMEOUT = 60.0
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_CACHES = (".cache/ms-playwright", "Library/Caches/ms-playwright")
_IN_CACHE = ("chrome-headless-shell", "headless_shell", "chrome")
_INSTALL = (
    "install one with `apt-get install chromium` or `playwright install chromium`, "
    "or name one in TOEDAC_CHROMIUM"
)
# In the words that other programs use, so that the failure gets the same class.
_ERRORS = {
    "net::ERR_CONNECTION_REFUSED": "Connection refused",
    "net::ERR_CONNECTION_RESET": "Connection reset by peer",
    "net::ERR_FILE_NOT_FOUND": "No such file or directory",
    "net::ERR_INTERNET_DISCONNECTED": "Network is unreachable",
    "net::ERR_NAME_NOT_RESOLVED": "Name or service not known",
}


def take_screenshot(check: Check, shell: Shell, finding: Finding) -> None:
    written, timeout = shell.expand(check.screenshot or ""), check.timeout or DEFAULT_TIMEOUT
    name = shell.say(written)
    if not (program := find_chromium(shell.environment)):
        named = shell.environment.get("TOEDAC_CHROMIUM")
        why = f"TOEDAC_CHROMIUM is {named}, which cannot be run" if named else "found no Chromium"
        finding.broken(shell.say(f"{why}; {_INSTALL}"))
        return
    if not (url := _url(written, shell, finding)):
        return
    sandboxed = shell.sandbox is not None
    page = shell.run_script("browser", timeout, program=program, url=url, sandboxed=sandboxed)
    if page is None:
        finding.unmet(f"{name}: timed out after {format_duration(timeout)}", "timeout")
    elif "rejected" in page:
        finding.broken(f"{name}: {shell.say(page['rejected'])}")
    elif "failed" in page:
        why = re.sub(r"net::\w+", lambda code: _ERRORS.get(code[0], code[0]), page["failed"])
        finding.unmet(f"{name}: {shell.say(why)}")
    else:
        if url.lower().startswith("http"):
            finding.observed["status"] = page["status"]
        if "png" in page:
            _judge(check, shell, name, page, finding)
        else:
            finding.unmet(
                f"{name}: HTTP error {page['status']} {shell.say(page['reason'])}".strip()
            )


def find_chromium(environment: Mapping[str, str]) -> str | None:
    named = environment.get("TOEDAC_CHROMIUM")
    for name in [named] if named else (*_PROGRAMS, *_playwrights(environment)):
        if found := shutil.which(name, path=environment.get("PATH")):
            return str(Path(found).absolute())
    return None


def _playwrights(environment: Mapping[str, str]) -> list[str]:
    """The browsers that Playwright has downloaded, newest first."""
    caches = [Path(environment.get("HOME", "/")) / cache for cache in _CACHES]
    if folder := environment.get("XDG_CACHE_HOME"):
        caches.insert(0, Path(folder) / "ms-playwright")
    if folder := environment.get("PLAYWRIGHT_BROWSERS_PATH"):
        caches.insert(0, Path(folder))
    found = [p for cache in caches for name in _IN_CACHE for p in cache.glob(f"chromium*/*/{name}")]
    found.sort(key=lambda path: path.parts[-3].rpartition("-")[2].zfill(10), reverse=True)
    return list(map(str, found))


def _url(written: str, shell: Shell, finding: Finding) -> str | None:
    if written.lower().startswith(("http://", "https://", "file://")):
        return written
    name, path = shell.say(written), shell.folder / written
    if re.match(r"[\w+.-]+://", written):
        finding.broken(f"{name} is no path, and does not start with http://, https:// or file://")
        return None
    try:
        if stat.S_ISREG(shell.stat(path).st_mode):
            return path.absolute().as_uri()
        finding.unmet(f"{name} is not a regular file, so it cannot be shown", "assertion")
    except (FileNotFoundError, NotADirectoryError):
        finding.unmet(f"{name}: No such file or directory", "missing-file")
    return None


def _judge(
    check: Check, shell: Shell, name: str, page: Mapping[str, Any], finding: Finding
) -> None:
    # Not masked: compressed bytes that happen to match a secret are none, and a change breaks them.
    png = b64decode(page["png"])
    finding.evidence.append(Attachment(name=f"{name}.png", hash=shell.store(png), size=len(png)))
    finding.note(f"{name} loaded")
    if check.contains or check.bounded:
        html = page["html"].encode(errors="replace")
        finding.evidence.append(shell.keep(f"{name} as rendered", html)[0])
    if wanted := wanted_text(check, shell):
        found = wanted in page["text"] or wanted in page["html"]
        judge_text(check, shell, "the page", found, finding)
    if check.bounded:
        judge_last_line(check, shell, page["text"], finding)
