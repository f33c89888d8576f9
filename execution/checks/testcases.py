"""The tests in JUnit reports. Each counts once, and fails if any of its entries failed."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from toedac.execution.checks.packages import Packages
from toedac.execution.checks.reports import InvalidReport, parse_xml

Kinds = frozenset[str]
"""Of "failures", "errors" and "skipped"; none for a pass."""
_ELEMENTS = {"failure": "failures", "error": "errors", "skipped": "skipped"}
_STATUSES = {
    **dict.fromkeys(("fail", "failed", "failure", "failing"), "failures"),
    **dict.fromkeys(("error", "errored", "broken", "crashed", "timeout", "timedout"), "errors"),
    **dict.fromkeys(("notrun", "disabled", "skip", "skipped", "suppressed"), "skipped"),
    **dict.fromkeys(("ignored", "pending", "todo", "untested"), "skipped"),
}
# These list no reruns, and let several tests have one title. Node's is known by its last comment.
_FREE_TITLES = ("jest tests", "vitest tests", "Mocha Tests")
_NODE = b"<!-- duration_ms "
_SKIPPED = frozenset({"skipped"})


class CaseId(NamedTuple):
    suite: tuple[str, ...]
    group: str
    name: str
    number: object = 0
    """Tells apart tests that nothing else does."""
    is_suite: bool = False
    """A suite that could not be set up has no case to blame."""


class Listing(NamedTuple):
    test: CaseId
    kinds: Kinds
    when: tuple[str | None, ...]
    """Its suite's timestamp and its own duration, by which a copy is known."""


def parse_junit(content: bytes) -> list[Listing]:
    root = parse_xml(content)
    if root.tag not in ("testsuites", "testsuite"):
        raise InvalidReport(f"its root is <{root.tag}>, not <testsuites> or <testsuite>")
    free_titles = root.get("name") in _FREE_TITLES or _NODE in content[-200:]
    entries, seen = [], Counter[CaseId]()
    for element, suite, timestamp in _walk(root):
        kinds, name = _kinds(element), element.get("name", "")
        test = CaseId(suite, f"{element.get('file', '')}:{element.get('classname', '')}", name)
        if element.tag != "testcase":
            if kinds <= _SKIPPED:
                continue
            test, kinds = test._replace(is_suite=True), frozenset({"errors"})
        elif not name:
            test = test._replace(number=object())
        elif free_titles:
            seen[test] += 1
            test = test._replace(number=seen[test] - 1)
        entries.append(Listing(test, kinds, (timestamp, element.get("time"))))
    return entries


def _walk(root: Element) -> Iterator[tuple[Element, tuple[str, ...], str | None]]:
    """Suites and cases in order, each with the names of its suites and the nearest timestamp."""
    unvisited: list[tuple[Element, tuple[str, ...], str | None]] = [(root, (), None)]
    while unvisited:
        element, suite, timestamp = unvisited.pop()
        if element.tag in ("testsuites", "testsuite", "testcase"):
            yield element, suite, timestamp
        if element.tag == "testsuite":
            suite = (*suite[-20:], element.get("name", ""))
            timestamp = element.get("timestamp", timestamp)
        unvisited += ((child, suite, timestamp) for child in reversed(element))


def _kinds(element: Element) -> Kinds:
    skip = element.find("skipped")
    if skip is not None and skip.get("type") == "todo":  # Node's may fail, and fails no run.
        return _SKIPPED
    kinds = {_ELEMENTS[child.tag] for child in element if child.tag in _ELEMENTS}
    if element.tag != "testcase" or kinds - _SKIPPED:
        return frozenset(kinds)
    if skip is not None and _could_not_start(element, skip.get("message", "")):
        return frozenset({"errors"})
    said = (element.get(key, "").strip().lower() for key in ("status", "result"))
    kinds |= {_STATUSES[word] for word in said if word in _STATUSES}
    return frozenset(kinds - _SKIPPED or kinds)


def _could_not_start(case: Element, reason: str) -> bool:
    """CTest fails such a test, yet reports it as skipped. Its real skips name a SKIP_ property."""
    by_ctest = case.get("status") == "notrun" and case.get("classname") in (None, case.get("name"))
    return by_ctest and reason not in ("", "Disabled") and not reason.startswith("SKIP_")


def distinct_tests(
    reports: Mapping[Path, list[Listing]], workspace: Path
) -> list[tuple[CaseId, Kinds]]:
    """Within a package, entries with the same suite, class and name are one test."""
    packages = Packages(workspace)
    named_by = cache(packages.named_by)
    listed: list[tuple[Path, CaseId, Kinds]] = []
    gathered: dict[CaseId, Path] = {}
    for path, entries in _originals(reports):
        own: dict[CaseId, Kinds] = {}
        for test, kinds, _ in entries:  # pytest lists a try that it repeats as if it had passed.
            own[test] = own.get(test, kinds) - _SKIPPED | kinds
        home = packages.around(path)
        for test, kinds in own.items():
            top = re.split(r"[/\\.:]", test.group.lstrip(":./"))[0]
            if named := len(reports) > 1 and named_by(path, top):
                gathered[test] = named[0]
            listed.append((named[0] if named else home, test, kinds))
    tests: dict[tuple[Path, CaseId], Kinds] = {}
    for package, test, kinds in listed:
        # Beside reports/api.xml, reports/retry.xml holds no test of its own.
        key = (gathered.get(test, package) if package == workspace else package), test
        other = tests.get(key, kinds)
        tests[key] = (kinds | other) - _SKIPPED | (kinds & other)
    return [(test, kinds) for (_, test), kinds in tests.items()]


def _originals(reports: Mapping[Path, list[Listing]]) -> Iterator[tuple[Path, list[Listing]]]:
    """Without copies, and without merged reports whose parts are here, with the same results."""
    whole: set[tuple[Listing, ...]] = set()
    parts, same_size, size = Counter[object](), Counter[object](), 0
    for path, entries in sorted(reports.items(), key=lambda report: len(report[1])):
        if len(entries) > size:
            parts.update(same_size)
            same_size, size = Counter(), len(entries)
        # Merging may rename suites and round times.
        results = Counter[object]((test.group, test.name, kinds) for test, kinds, _ in entries)
        if tuple(entries) not in whole and any(parts[key] < n for key, n in results.items()):
            same_size.update(results)
            whole.add(tuple(entries))
            yield path, entries
