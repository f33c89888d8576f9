"""`junit`: a test report, counted from its cases. Its header may say anything."""

from collections import Counter
from typing import NamedTuple

from junitparser import Error, Failure, Skipped, TestCase

from toedac.domain.checks import Check
from toedac.domain.text import count
from toedac.execution.checks.finding import Finding
from toedac.execution.checks.reports import InvalidReport, Stamps, parse_xml, read_reports
from toedac.execution.shell import Shell

_KINDS = {"failures": Failure, "errors": Error, "skipped": Skipped}
_NOT_RUN = ("notrun", "disabled", "skipped")


class Tally(NamedTuple):
    counts: Counter[str]
    failed: list[str]


def parse_junit(content: bytes) -> Tally:
    root = parse_xml(content)
    if root.tag not in ("testsuites", "testsuite"):
        raise InvalidReport(f"its root is <{root.tag}>, not <testsuites> or <testsuite>")
    tally = Tally(Counter(), [])
    for element in root.iter("testcase"):
        results = TestCase.fromelem(element).result
        kinds = {name for name, kind in _KINDS.items() if any(isinstance(r, kind) for r in results)}
        if not kinds and element.get("status", "").lower() in _NOT_RUN:
            kinds = {"skipped"}
        tally.counts.update(["tests", *kinds])
        if kinds - {"skipped"}:
            tally.failed.append(element.get("name", "a test with no name"))
    for suite in root.iter("testsuite"):  # A suite that could not be set up has no case to blame.
        if suite.find("error") is not None or suite.find("failure") is not None:
            tally.counts["errors"] += 1
            tally.failed.append(suite.get("name", "a suite with no name"))
    return tally


def read_junit(check: Check, shell: Shell, before: Stamps | None, finding: Finding) -> None:
    tallies = read_reports(check.junit or "", shell, before, finding, parse_junit)
    if not tallies:
        return
    counts = sum((tally.counts for tally in tallies), Counter[str]())
    finding.observed.update({name: counts[name] for name in ("tests", *_KINDS)})
    tests, skipped = counts["tests"], counts["skipped"]
    counted = tests - skipped + min(skipped, check.max_skipped or 0)
    if failed := [name for tally in tallies for name in tally.failed]:
        names = shell.say(", ".join(failed[:5])) + (", …" if len(failed) > 5 else "")
        finding.unmet(f"{len(failed)} of {count(tests, 'test')} failed: {names}", "assertion")
    elif tests == skipped:
        finding.unmet("every test was skipped" if tests else "no test ran", "assertion")
    elif check.max_skipped is not None and skipped > check.max_skipped:
        why = f"{count(skipped, 'test')} skipped; at most {check.max_skipped} may be"
        finding.unmet(why, "assertion")
    elif counted < (check.min_tests or 0):
        why = f"{count(tests - skipped, 'test')} ran; at least {check.min_tests} must"
        finding.unmet(why, "assertion")
    finding.note(
        f"{count(tests - skipped, 'test')} passed" + f", {skipped} skipped" * bool(skipped)
    )
