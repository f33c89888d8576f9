"""`junit`: a test report, counted from its cases. Its header may say anything."""

from collections import Counter

from toedac.domain.checks import Check
from toedac.domain.text import count
from toedac.execution.checks.finding import Finding
from toedac.execution.checks.freshness import Stamps
from toedac.execution.checks.reports import name_of, read_reports, tell_left_out
from toedac.execution.checks.testcases import CaseId, Kinds, Listing, distinct_tests, parse_junit
from toedac.execution.shell import Shell


def read_junit(check: Check, shell: Shell, before: Stamps | None, finding: Finding) -> None:
    fresh, stale = read_reports(check.junit or "", shell, before, finding, parse_junit)
    if not fresh:
        return
    tests = distinct_tests(fresh, shell.folder)
    _judge(check, tests, shell, finding)
    if stale and not any(map(_failed, fresh.values())):
        every = fresh | {path: entries for path, entries in stale.items() if entries}
        _judge(check, distinct_tests(every, shell.folder), shell, with_stale := Finding())
        finding.needs_stale = "unmet" in (finding.verdict, with_stale.verdict)
    failures = {name_of(path, shell): _failed(entries) for path, entries in stale.items()}
    ran = {test for test, kinds in tests if "skipped" not in kinds}
    # With no command to run again, nothing shows that these are left over and not up to date.
    if before is None and (unanswered := [name for name, old in failures.items() if old - ran]):
        why = f"{unanswered[0]} is stale, and holds a failure that no fresh report answers"
        finding.unmet(f"{why}; run its tests again, or delete it", "assertion")
    names = [f"{name} ({count(len(old), 'failure')})" for name, old in failures.items() if old]
    tell_left_out(names + [name for name, old in failures.items() if not old], finding)


def _judge(check: Check, found: list[tuple[CaseId, Kinds]], shell: Shell, finding: Finding) -> None:
    counts = Counter(kind for _, kinds in found for kind in kinds)
    tests, skipped = sum(not test.is_suite for test, _ in found), counts["skipped"]
    finding.observed.update(
        tests=tests, failures=counts["failures"], errors=counts["errors"], skipped=skipped
    )
    counted = tests - skipped + min(skipped, check.max_skipped or 0)
    if failed := [test.name or "one with no name" for test, kinds in found if kinds - {"skipped"}]:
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


def _failed(entries: list[Listing] | None) -> set[CaseId]:
    return {test for test, kinds, _ in entries or () if kinds - {"skipped"}}
