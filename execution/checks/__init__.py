"""Running a check. To add a kind, write its module and name it in one of the two tables."""

import time
from collections.abc import Callable
from functools import partial

from toedac.domain.base import format_duration
from toedac.domain.checks import Check
from toedac.execution.checks.command import run_command
from toedac.execution.checks.coverage import read_coverage
from toedac.execution.checks.file import read_file
from toedac.execution.checks.finding import Finding
from toedac.execution.checks.freshness import Stamps, run_for_reports
from toedac.execution.checks.http import fetch
from toedac.execution.checks.junit import read_junit
from toedac.execution.checks.screenshot import take_screenshot
from toedac.execution.secrets.vault import Unrevealable
from toedac.execution.shell import Shell, Unset

# Each reads after the check's `run`, if it has one. A report must also have been written by it.
SOURCES: dict[str, Callable[[Check, Shell, Finding], None]] = {
    "file": read_file,
    "http": fetch,
    "screenshot": take_screenshot,
}
REPORTS: dict[str, Callable[[Check, Shell, Stamps | None, Finding], None]] = {
    "junit": read_junit,
    "coverage": read_coverage,
}


def subject(check: Check) -> str:
    """What a check runs or reads, or else what a criterion asks."""
    keys = ("run", *SOURCES, *REPORTS, "diff", "judge", "human")
    return str(next(value for key in keys if (value := getattr(check, key, None))))


def evaluate(check: Check, shell: Shell, poll: bool = True) -> Finding:
    """Run a check, again and again for as long as its `within` allows."""
    deadline, pause = time.monotonic() + (check.within or 0) * poll, 0.05
    while True:
        kept: list[bytes] = []
        finding = _try(check, shell.storing_in(kept))
        if finding.verdict == "met" or time.monotonic() >= deadline:
            break
        shell.watch.sleep(min(pause, deadline - time.monotonic()))
        pause = min(pause * 1.5, 0.5 + (check.within or 0) / 120)
    for content in kept:  # Only the last try is evidence.
        shell.store(content)
    if poll and check.within and finding.verdict != "met":
        finding.remarks.append(f"tried for {format_duration(check.within)}")
    if not finding.evidence:
        finding.evidence.append(shell.keep("observation", f"{finding.detail}\n".encode())[0])
    return finding


def _try(check: Check, shell: Shell) -> Finding:
    finding = Finding()
    try:
        pattern = next((value for key in REPORTS if (value := getattr(check, key))), None)
        if pattern and check.run:
            return run_for_reports(check, pattern, shell, partial(_read, check, shell))
        if check.run:
            run_command(check, shell, finding)
        _read(check, shell, None, finding)
    except (Unset, Unrevealable, OSError, ValueError) as error:
        finding.broken(shell.say(str(error)))
    return finding


def _read(check: Check, shell: Shell, before: Stamps | None, finding: Finding) -> Finding:
    for key, read in SOURCES.items():
        if getattr(check, key) and finding.verdict == "met":
            read(check, shell, finding)
    for key, read_report in REPORTS.items():
        # Failing tests exit with 1, and their report says more than that.
        if getattr(check, key) and finding.verdict != "broken":
            read_report(check, shell, before, finding)
    return finding
