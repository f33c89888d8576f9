"""What a check has found so far."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from toedac.domain.checks import Attachment, CheckResult
from toedac.domain.failures import Outage
from toedac.domain.text import shorten


@dataclass
class Finding:
    verdict: Literal["met", "unmet", "broken", "deferred"] = "met"
    remarks: list[str] = field(default_factory=list)
    observed: dict[str, int | float | str | bool] = field(default_factory=dict)
    evidence: list[Attachment] = field(default_factory=list)
    output: str = ""
    """Masked text that helps to name the failure, if it is one."""
    failure_class: str | None = None
    """Set where the check itself knows better than the rules could."""
    retry_at: datetime | None = None
    outage: Outage | None = None
    needs_stale: bool = False
    """Whether the reports that were left out as stale could change the verdict."""

    def note(self, remark: str) -> None:
        if self.verdict == "met":
            self.remarks.append(remark)

    def unmet(self, why: str, failure_class: str | None = None) -> None:
        if self.verdict == "met":
            self.verdict, self.remarks, self.failure_class = "unmet", [], failure_class
        self.remarks.append(why)

    def broken(self, why: str) -> None:
        self.verdict, self.remarks, self.failure_class = "broken", [why], None

    @property
    def detail(self) -> str:
        return "; ".join(self.remarks)

    def result(self) -> CheckResult:
        return CheckResult(
            verdict=self.verdict,
            detail=shorten(self.detail, 400),
            observed=self.observed,
            evidence=tuple(self.evidence),
        )
