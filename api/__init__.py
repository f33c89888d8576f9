"""toedac: long agent tasks, run to proven completion. What `__all__` names is the public API.

This file runs on every ``toedac.*`` import, so each name is imported when it is first used.
"""

_HOMES = {
    "async_client": ("AsyncClient",),
    "client": ("Client",),
    "domain.changes": ("Reverted",),
    "domain.errors": ("BadInput", "NotFound", "Refused", "ToedacError", "Unavailable"),
    "engine.outside.advice": ("Advice",),
    "outside.standing": ("Facts", "Outlook", "Standing"),
    "experience.curation": ("ExperienceRecord",),
    "experience.measures.differences": ("RateComparison",),
    "experience.measures.uncured": ("UncuredFailure",),
    "experience.recall": ("Recall",),
    "experience.trials.report": ("Trial",),
    "projections.comparison.model": ("Comparison",),
    "projections.timeline.lines": ("TimelineEntry",),
    "projections.changes.patch": ("Patch",),
    "projections.live": ("AgentOutput",),
    "projections.report": ("ForkReport", "Report"),
    "projections.status.overview": ("Dismissal", "Overview"),
    "projections.threads": ("ThreadReport",),
    "rows": ("OpenRequest", "Permission", "RunningService", "StrategyRate", "TaskSummary"),
}
__all__ = [
    "Advice",
    "AgentOutput",
    "AsyncClient",
    "BadInput",
    "Client",
    "Comparison",
    "Dismissal",
    "ExperienceRecord",
    "Facts",
    "ForkReport",
    "NotFound",
    "OpenRequest",
    "Outlook",
    "Overview",
    "Patch",
    "Permission",
    "RateComparison",
    "Recall",
    "Refused",
    "Report",
    "Reverted",
    "RunningService",
    "Standing",
    "StrategyRate",
    "TaskSummary",
    "ThreadReport",
    "TimelineEntry",
    "ToedacError",
    "Trial",
    "Unavailable",
    "UncuredFailure",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from toedac.async_client import AsyncClient
    from toedac.client import Client
    from toedac.domain.changes import Reverted
    from toedac.domain.errors import BadInput, NotFound, Refused, ToedacError, Unavailable
    from toedac.engine.outside.advice import Advice
    from toedac.experience.curation import ExperienceRecord
    from toedac.experience.measures.differences import RateComparison
    from toedac.experience.measures.uncured import UncuredFailure
    from toedac.experience.recall import Recall
    from toedac.experience.trials.report import Trial
    from toedac.outside.standing import Facts, Outlook, Standing
    from toedac.projections.changes.patch import Patch
    from toedac.projections.comparison.model import Comparison
    from toedac.projections.live import AgentOutput
    from toedac.projections.report import ForkReport, Report
    from toedac.projections.status.overview import Dismissal, Overview
    from toedac.projections.threads import ThreadReport
    from toedac.projections.timeline.lines import TimelineEntry
    from toedac.rows import OpenRequest, Permission, RunningService, StrategyRate, TaskSummary
else:  # Hidden from type checkers, which would otherwise accept any name.

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"toedac.{module}"), name)
        raise AttributeError(f"module 'toedac' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)
