"""What test and coverage reports have in common: they must be fresh, and well formed."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from toedac.domain.text import at_most
from toedac.execution.checks.finding import Finding
from toedac.execution.checks.freshness import Stamps, is_fresh, is_report
from toedac.execution.shell import Shell
from toedac.storage.files.bounded import REPORT, TooLarge, read_whole
from toedac.storage.files.decoding import decode, is_charset, unicode_form

T = TypeVar("T")
# One that can be read as ASCII and names UTF-16 is wrong, and Unicode needs no naming.
_DECLARED = re.compile(rb"\s*<\?xml[^>]*encoding=[\"'](?!(?i:utf))([\w-]+)")
_COLOUR = re.compile(r"(?:\x1b|&#0*27;|&#x0*1[bB];)\[[0-9;:]*[mK]")
# What XML forbids and programs print all the same, as it stands or as a reference.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#0*(?:[0-8]|1[124-9]|2\d|3[01]);"
    r"|(?i:&#x0*(?:[0-8bcef]|1[0-9a-f]|d[89a-f][0-9a-f]{2}|fff[ef]);)"
)


class InvalidReport(Exception):
    pass


class Reports(NamedTuple, Generic[T]):
    fresh: dict[Path, T]
    """Empty if any is unusable."""
    stale: dict[Path, T | None]
    """None for one that is unusable."""


def read_reports(
    pattern: str, shell: Shell, before: Stamps | None, finding: Finding, parse: Callable[[bytes], T]
) -> Reports[T]:
    """Each file once, however many paths lead to it."""
    paths = shell.glob(pattern)
    if not paths:
        finding.unmet(
            f"{shell.say(shell.expand(pattern))}: No such file or directory", "missing-file"
        )
    files: dict[tuple[int, int], Path] = {}
    for path in sorted(paths, key=lambda path: path.resolve() != path):
        info = path.stat()
        files.setdefault((info.st_dev, info.st_ino), path)
    fresh = [path for path in files.values() if is_fresh(path, shell, before)]
    stale = sorted(set(files.values()) - set(fresh))
    if stale and not fresh:
        when = "the last action" if before is None else "this check's own run"
        if before is not None and finding.verdict == "met":
            when += ", which must write it anew when it is missing"
        finding.unmet(f"{shell.say(pattern)} is stale: it is from before {when}", "invalid-output")
        finding.evidence += map(shell.keep_file, stale)
        return Reports({}, {})
    parsed = {}
    for path in fresh:
        finding.evidence.append(shell.keep_file(path))
        try:
            parsed[path] = _read(path, shell, parse)
        except InvalidReport as error:
            why = f"{finding.evidence[-1].name} is not a valid report: {shell.say(str(error))}"
            finding.unmet(why, "invalid-output")
            return Reports({}, {})
    old: dict[Path, T | None] = dict.fromkeys(path for path in stale if is_report(path, shell))
    for path in old:
        with suppress(InvalidReport):
            old[path] = _read(path, shell, parse)
    return Reports(parsed, old)


def _read(path: Path, shell: Shell, parse: Callable[[bytes], T]) -> T:
    try:
        with shell.open(path) as file:
            return parse(read_whole(file, "it", REPORT))
    except TooLarge as error:
        raise InvalidReport(str(error)) from None


def name_of(path: Path, shell: Shell) -> str:
    inside = path.is_relative_to(shell.folder)
    return shell.say(str(path.relative_to(shell.folder) if inside else path))


def tell_left_out(names: list[str], finding: Finding) -> None:
    if names:
        finding.remarks.append(f"left out as stale: {', '.join(at_most(3, names))}")
        finding.observed["left_out"] = ", ".join(at_most(200, names))


def parse_xml(content: bytes) -> Element:
    charset = found[1].decode() if (found := _DECLARED.match(content)) else unicode_form(content)
    if not is_charset(charset):
        raise InvalidReport(f"unknown encoding: {charset}")
    text = decode(content, charset, "backslashreplace").lstrip()
    text = re.sub(r"\A<\?xml\s.*?\?>", "", text, count=1, flags=re.DOTALL)
    try:
        try:
            root: Element = fromstring(text)
        except ParseError:
            root = fromstring(_FORBIDDEN.sub("\ufffd", _COLOUR.sub("", text)))
    except (ParseError, DefusedXmlException, ValueError) as error:
        raise InvalidReport(str(error)) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root
