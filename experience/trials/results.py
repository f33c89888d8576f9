"""Trial results as the ranking reads them. They are kept apart from what happened in tasks."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from toedac.domain.events import FixTried
from toedac.domain.failures import Remedy
from toedac.experience.fixes.words import paths_into
from toedac.experience.queries import SQL
from toedac.storage.database import Cursor, Database


class TrialResult(NamedTuple):
    """The latest try of one fix on one past failure."""

    fix: Remedy | None
    rule: str | None
    given: bool
    recovered: bool
    seconds: float
    position: int
    command: str
    headline: str
    workspace: str | None
    same_fingerprint: bool
    near: bool
    """Whether that failure was like this one. If not, only its rule is."""
    task: str
    version: int
    at: datetime
    failure_class: str
    project: str
    target: str

    @property
    def cleared(self) -> bool:
        return self.recovered

    @property
    def at_home(self) -> tuple[str, ...]:
        return paths_into(self.fix.command, self.workspace) if self.fix and self.workspace else ()


def keep(cursor: Cursor, event: FixTried, position: int) -> None:
    if event.outcome == "blocked":
        return
    fix = event.tried.fix
    row = event.model_dump(include={"task", "version", "given", "seconds"})
    row |= {"fix_kind": fix.kind if fix else "", "fix": fix.command.strip() if fix else ""}
    row |= {"rule": event.tried.rule, "recovered": event.outcome == "recovered"}
    cursor.execute(SQL["add_trial_result"], row | {"position": position})


def results_on(
    database: Database, fingerprint: str, failure_class: str, records: Sequence[str]
) -> list[TrialResult]:
    """The latest first. ``records`` are those of failures that are very like this one."""
    wanted = {"fingerprint": fingerprint, "class": failure_class, "records": list(records)}
    found = []
    for row in database.rows(SQL["trial_results"], wanted):
        kind, command = row.pop("fix_kind"), row.pop("fix")
        found.append(TrialResult(Remedy(kind=kind, command=command) if kind else None, **row))
    return found
