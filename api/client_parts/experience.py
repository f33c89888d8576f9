"""The client's methods for what failed before, and what helped."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from toedac.client_parts.base import ClientBase, File, hosted
from toedac.domain.failures import Strategy
from toedac.experience.curation import ExperienceRecord
from toedac.experience.measures.differences import RateComparison
from toedac.experience.measures.strategies import Grouping, Order
from toedac.experience.measures.uncured import UncuredFailure
from toedac.experience.recall import Recall
from toedac.rows import StrategyRate


class ExperienceMethods(ClientBase):
    @hosted
    def recall(
        self,
        *,
        error: str = "",
        target: str = "",
        failure_class: str | None = None,
        limit: int = 5,
        min_score: float | None = None,
        command: str = "",
        workspace: File = ".",
    ) -> Recall:
        """What was tried on failures like this one, and the remedies for it in that folder."""
        wanted = (failure_class, limit, min_score, command, Path(workspace))
        return self._service.experience.recall(target, error, *wanted)

    @hosted
    def report_handling(
        self,
        *,
        target: str,
        error: str,
        fix: str = "",
        recovered: bool = True,
        strategy: Strategy | None = None,
        project: str = "",
    ) -> ExperienceRecord:
        """Keep what you tried on a failure. It is a hint until the owner trusts it."""
        tried = {"target": target, "error": error, "fix": fix, "strategy": strategy}
        return self._service.experience.report(**tried, recovered=recovered, project=project)[0]

    @hosted
    def strategies(
        self,
        *,
        by: Grouping | None = None,
        sort: Order = "name",
        failure_class: str | None = None,
        project: str | None = None,
        label: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
    ) -> list[StrategyRate]:
        """Which recoveries work, from verified and finished handlings."""
        measures = self._service.measures
        scope = measures.scope(failure_class, project, label, since, until)
        return measures.strategies(scope, by, sort)

    @hosted
    def compare_strategies(
        self,
        *,
        at: datetime | str | None = None,
        labels: Sequence[str] | None = None,
        by: Grouping | None = None,
        sort: Order = "name",
        failure_class: str | None = None,
        project: str | None = None,
        label: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
    ) -> RateComparison:
        """Did a change help? Before a time against after it, or one label against a second."""
        measures = self._service.measures
        scope = measures.scope(failure_class, project, label, since, until)
        return measures.compare(scope, at, labels, by, sort)

    @hosted
    def uncured(
        self,
        *,
        failure_class: str | None = None,
        project: str | None = None,
        label: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
    ) -> list[UncuredFailure]:
        """The failures that have no cure yet, those that cost most time and questions first."""
        measures = self._service.measures
        return measures.uncured(measures.scope(failure_class, project, label, since, until))
