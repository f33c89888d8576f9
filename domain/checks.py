"""What can be checked, and what a check found."""

import re
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from toedac.domain.base import Digest, Duration, Model, Scalar
from toedac.domain.text import clean

_TEST = r"(?:(?:test|\[\[?)\s+-[defrsx]|ls|stat)\s+[^;&|]+"
_EXISTENCE_TEST = re.compile(rf"{_TEST}(?:&&\s*{_TEST})*")


class Check(Model):
    """One machine-checkable condition."""

    run: Scalar | None = None
    """A shell command that must exit with 0."""
    file: Scalar | None = None
    """A path that must exist."""
    http: str | None = None
    """A URL whose GET must answer with a 2xx status."""
    junit: Scalar | None = None
    """A fresh JUnit XML report, or a glob of several, with tests and no failure."""
    coverage: Scalar | None = None
    """A fresh Cobertura or LCOV report; its value is the percentage of lines covered."""
    screenshot: Scalar | None = None
    """A page's path or URL, which headless Chromium must load. The picture is the evidence."""
    diff: Scalar | None = None
    """Files, in .gitignore syntax, whose changes since the start are the evidence."""
    contains: Scalar | None = None
    """Text that the output, file or response must hold."""
    at_least: float | None = None
    """The lowest passing value: the coverage, or the number on the output's last line."""
    at_most: float | None = None
    """The highest passing value."""
    min_tests: int | None = Field(default=None, ge=1)
    """How many tests must have run. Skips that max_skipped allows count too."""
    max_skipped: int | None = Field(default=None, ge=0)
    """How many tests may be skipped."""
    timeout: Duration | None = None
    """How long one try may take: 10m for a command and 10s for a request, unless set."""
    within: Duration | None = None
    """Keep trying for this long until the check passes."""

    @property
    def bounded(self) -> bool:
        return self.at_least is not None or self.at_most is not None

    @property
    def only_existence(self) -> bool:
        """A half-written file exists too, so such a check cannot vouch for a crashed action."""
        if self.contains is not None or self.bounded:
            return False
        if self.run is None:
            return self.file is not None
        reads_more = self.http or self.junit or self.coverage or self.screenshot
        return not reads_more and bool(_EXISTENCE_TEST.fullmatch(self.run.strip()))


class Criterion(Check):
    """A condition of the target."""

    id: Scalar
    """The name by which results and messages refer to it."""
    judge: Scalar | None = None
    """A statement that the reasoner must find true of the evidence, once machine checks pass."""
    human: Scalar | None = None
    """A question to which the owner must say yes, once all else has passed."""


def numbered_checks(commands: Iterable[str]) -> list[Criterion]:
    """The criteria that --check adds."""
    return [
        Criterion(id=f"check{number if number > 1 else ''}", run=clean(command))
        for number, command in enumerate(commands, 1)
    ]


class Attachment(Model):
    """Bytes that the engine itself observed, stored by content hash."""

    name: str
    """What it is: "output", a file's path or a URL."""
    hash: Digest
    """SHA-256 of the stored bytes."""
    size: int
    """The original's length in bytes."""
    whole: bool = True
    """False if only the head and tail of the original were kept."""


class CheckResult(Model):
    """What one check found."""

    verdict: Literal["met", "unmet", "broken", "deferred"]
    """A broken check could not run, and a deferred one awaits others: neither says anything."""
    detail: str
    """The finding in one line."""
    observed: dict[str, int | float | str | bool] = Field(default_factory=dict)
    """Measured values, such as exit_code, tests or percent."""
    evidence: tuple[Attachment, ...] = ()
    """What the verdict rests on."""

    @property
    def judged(self) -> bool:
        """Whether it is the judge's word, or the judge's failure to give one."""
        return "judged_on" in self.observed

    @property
    def proven(self) -> bool:
        return self.verdict == "met" and bool(self.evidence)
