"""`coverage`: the share of lines covered, counted from the body of a Cobertura or LCOV report."""

import math

from toedac.domain.checks import Check
from toedac.domain.text import as_text
from toedac.execution.checks.content import judge_value
from toedac.execution.checks.finding import Finding
from toedac.execution.checks.reports import InvalidReport, Stamps, parse_xml, read_reports
from toedac.execution.shell import Shell

# Whether each line was hit, by file and number. A line that is listed twice counts once.
Lines = dict[tuple[str, int], bool]


def parse_coverage(content: bytes) -> Lines:
    text = as_text(content)
    try:
        return _cobertura(content) if text.lstrip().startswith("<") else _lcov(text)
    except ValueError as error:
        raise InvalidReport(str(error)) from None


def _cobertura(content: bytes) -> Lines:
    root = parse_xml(content)
    if root.tag != "coverage":
        raise InvalidReport(f"its root is <{root.tag}>, not <coverage>")
    lines: Lines = {}
    for place, package in enumerate(list(root.iter("package")) or [root]):
        for index, unit in enumerate(package.iter("class")):
            file = f"{package.get('name', place)}:{unit.get('filename') or index}"
            for line in unit.findall("lines/line"):
                _mark(lines, file, line.get("number", ""), line.get("hits", ""))
    return lines


def _lcov(text: str) -> Lines:
    lines: Lines = {}
    file, seen = None, False
    for number, line in enumerate(text.split("\n"), 1):
        kind, _, value = line.strip().partition(":")
        if kind == "SF":
            file, seen = value, True
        elif kind == "end_of_record":
            file = None
        elif kind == "DA":
            if file is None or "," not in value:
                raise InvalidReport(f"line {number} is out of place or cut short")
            _mark(lines, file, *value.split(",")[:2])
    if file is not None or not seen:
        raise InvalidReport("it is cut short" if seen else "it is neither Cobertura nor LCOV")
    return lines


def _mark(lines: Lines, file: str, number: str, hits: str) -> None:
    key = (file, int(number))
    lines[key] = float(hits) > 0 or lines.get(key, False)


def read_coverage(check: Check, shell: Shell, before: Stamps | None, finding: Finding) -> None:
    reports = read_reports(check.coverage or "", shell, before, finding, parse_coverage)
    if not reports:
        return
    total = len({key for lines in reports for key in lines})
    covered = len({key for lines in reports for key, hit in lines.items() if hit})
    finding.observed.update(lines_total=total, lines_covered=covered)
    if not total:
        finding.unmet("the report lists no lines", "invalid-output")
        return
    percent = finding.observed["percent"] = 100 * covered / total
    # Rounded down, so that 79.999 never reads as 80.
    shown = f"coverage of {math.floor(percent * 100 + 1e-9) / 100:g}% ({covered} of {total} lines)"
    judge_value(check, percent, shown, finding)
