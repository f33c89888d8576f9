"""The client's methods for what failed before, and what helped."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from toedac.client_parts.base import ClientBase, File, hosted
from toedac.domain.failures import Strategy
from toedac.domain.trials import DEFAULT_LIMIT, TrialRequest
from toedac.experience.curation import ExperienceRecord
from toedac.experience.measures.differences import RateComparison
from toedac.experience.measures.strategies import Grouping, Order
from toedac.experience.measures.uncured import UncuredFailure
from toedac.experience.recall import Recall
from toedac.experience.trials.report import Trial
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

    @hosted
    def trial(
        self,
        *,
        failure_class: str | None = None,
        error: str | None = None,
        task: str | None = None,
        project: str | None = None,
        since: datetime | str | None = None,
        fixes: Sequence[str] = (),
        limit: int = DEFAULT_LIMIT,
        sandbox: bool = True,
        network: bool = False,
        time: float | str | None = None,
        parallel: int = 1,
    ) -> Trial:
        """Make past failures happen again, and measure which fixes cure them."""
        request = TrialRequest(
            failure_class=failure_class,
            error=error,
            task=task,
            project=project,
            since=None if since is None else str(since),
            fixes=(fixes,) if isinstance(fixes, str) else tuple(fixes),
            limit=limit,
            sandbox=sandbox,
            network=network,
        )
        return self._service.trials.run(request, time, parallel)

    @hosted
    def trials(self, *, limit: int | None = 20) -> list[Trial]:
        """The latest first."""
        return self._service.trials.latest(limit)
