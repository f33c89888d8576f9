"""What test and coverage reports have in common: they must be fresh, and well formed."""

import codecs
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from toedac.execution.checks.finding import Finding
from toedac.execution.shell import Shell

T = TypeVar("T")
Stamps = dict[Path, tuple[int, ...]]
MAX_REPORT_BYTES = 256 * 2**20
# File times come from a clock that ticks every few milliseconds.
_TICK = 0.02


class InvalidReport(Exception):
    pass


def stamps_before_run(pattern: str, shell: Shell) -> Stamps:
    """How the reports look now. Any later write is sure to make them look different."""
    stamps = {path: _stamp(path) for path in shell.glob(pattern)}
    for *_, changed in stamps.values():
        tick = _TICK if changed % 10**9 else 2.0
        time.sleep(min(max(changed / 1e9 + tick - time.time(), 0), tick))
    return stamps


def read_reports(
    pattern: str, shell: Shell, before: Stamps | None, finding: Finding, parse: Callable[[bytes], T]
) -> list[T]:
    """The parsed reports; none if any is unusable. ``before`` is None if the check ran nothing."""
    paths = shell.glob(pattern)
    if not paths:
        finding.unmet(
            f"{shell.say(shell.expand(pattern))}: No such file or directory", "missing-file"
        )
    fresh = [path for path in paths if _is_fresh(path, shell, before)]
    if paths and not fresh:
        when = "the last action" if before is None else "this check's own run"
        finding.unmet(f"{shell.say(pattern)} is stale: it is from before {when}", "invalid-output")
    parsed = []
    for path in fresh or paths:
        finding.evidence.append(shell.keep_file(path))
        try:
            if path.stat().st_size > MAX_REPORT_BYTES:
                raise InvalidReport(f"it is larger than {MAX_REPORT_BYTES >> 20} MB")
            with shell.open(path) as file:
                parsed.append(parse(file.read()))
        except InvalidReport as error:
            why = f"{finding.evidence[-1].name} is not a valid report: {shell.say(str(error))}"
            finding.unmet(why, "invalid-output")
            return []
    return parsed


def parse_xml(content: bytes) -> Element:
    content = content.removeprefix(codecs.BOM_UTF8).lstrip()
    try:
        try:
            root: Element = fromstring(content)
        except (ParseError, ValueError, LookupError):
            # The parser knows no multi-byte encoding but UTF, and believes a wrong declaration.
            root = fromstring(re.sub(r"^\s*<\?xml.*?\?>", "", _decode(content)))
    except (ParseError, DefusedXmlException, ValueError, LookupError) as error:
        raise InvalidReport(str(error)) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    declared = re.match(rb"<\?xml[^>]*encoding=[\"']([\w-]+)", content)
    name = declared[1].decode() if declared else "utf-8"
    return content.decode("utf-8" if name.lower().startswith("utf") else name)


def _stamp(path: Path) -> tuple[int, ...]:
    info = path.stat()
    return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns


def _is_fresh(path: Path, shell: Shell, before: Stamps | None) -> bool:
    stamp = _stamp(path)
    if before is not None:
        old = before.get(path)
        # A change of owner or mode moves only the last number, and writes nothing.
        return old is None or old[:3] != stamp[:3]
    return shell.since is not None and min(stamp[2:]) / 1e9 > shell.since.timestamp() - _TICK
