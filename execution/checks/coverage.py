"""`coverage`: the share of lines covered, counted from the body of a Cobertura or LCOV report."""

import math
from collections.abc import Hashable
from pathlib import Path

from toedac.domain.checks import Check
from toedac.domain.text import as_shown
from toedac.execution.checks.content import judge_value
from toedac.execution.checks.finding import Finding
from toedac.execution.checks.freshness import Stamps
from toedac.execution.checks.reports import (
    InvalidReport,
    name_of,
    parse_xml,
    read_reports,
    tell_left_out,
)
from toedac.execution.checks.sources import Coverage, Sources, Unit
from toedac.execution.shell import Shell
from toedac.storage.files.decoding import decode


def parse_coverage(content: bytes) -> Coverage:
    text = as_shown(decode(content))
    try:
        return _cobertura(content) if text.lstrip().startswith("<") else _lcov(text)
    except ValueError as error:
        raise InvalidReport(str(error)) from None


def _cobertura(content: bytes) -> Coverage:
    root = parse_xml(content)
    if root.tag != "coverage":
        raise InvalidReport(f"its root is <{root.tag}>, not <coverage>")
    units = []
    for place, package in enumerate(list(root.iter("package")) or [root]):
        for index, element in enumerate(package.iter("class")):
            file = element.get("filename") or str(index)
            units.append(Unit(file, {}, package.get("name", str(place)), element.get("name", "")))
            for line in element.findall("lines/line"):
                _mark(units[-1], line.get("number", ""), line.get("hits", ""))
    roots = dict.fromkeys((source.text or "").strip() for source in root.iter("source"))
    return Coverage(units, tuple(roots))


def _lcov(text: str) -> Coverage:
    units, inside = [], False
    for number, line in enumerate(text.split("\n"), 1):
        kind, _, value = line.strip().partition(":")
        if kind == "SF":
            units.append(Unit(value, {}))
            inside = True
        elif kind == "end_of_record":
            inside = False
        elif kind == "DA":
            if not inside or "," not in value:
                raise InvalidReport(f"line {number} is out of place or cut short")
            _mark(units[-1], *value.split(",")[:2])
    if inside or not units:
        raise InvalidReport("it is cut short" if units else "it is neither Cobertura nor LCOV")
    return Coverage(units)


def _mark(unit: Unit, number: str, hits: str) -> None:
    unit.lines[int(number)] = float(hits) > 0 or unit.lines.get(int(number), False)


def read_coverage(check: Check, shell: Shell, before: Stamps | None, finding: Finding) -> None:
    fresh, stale = read_reports(check.coverage or "", shell, before, finding, parse_coverage)
    if not fresh:
        return
    sources = Sources(shell.folder)
    _judge(check, fresh, sources, finding)
    if stale:
        every = fresh | {path: coverage for path, coverage in stale.items() if coverage}
        _judge(check, every, sources, with_stale := Finding())
        finding.needs_stale |= "unmet" in (finding.verdict, with_stale.verdict)
    tell_left_out([name_of(path, shell) for path in stale], finding)


def _judge(check: Check, reports: dict[Path, Coverage], sources: Sources, finding: Finding) -> None:
    files: dict[Hashable, dict[int, bool]] = {}
    for path, coverage in reports.items():
        for file, unit in sources.identify(path, coverage):
            lines = files.setdefault(file, {})
            lines.update({n: hit or lines.get(n, False) for n, hit in unit.lines.items()})
    total = sum(map(len, files.values()))
    covered = sum(sum(lines.values()) for lines in files.values())
    finding.observed.update(lines_total=total, lines_covered=covered)
    if total:
        percent = finding.observed["percent"] = 100 * covered / total
        # Rounded down, so that 79.999 never reads as 80.
        shown = f"{math.floor(percent * 100 + 1e-9) / 100:g}% ({covered} of {total} lines)"
        judge_value(check, percent, f"coverage of {shown}", finding)
    else:
        finding.unmet("the report lists no lines", "invalid-output")
