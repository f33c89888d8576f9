"""Asking the experience base, adding to it and curating it."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from toedac.domain.errors import BadInput, Unavailable
from toedac.domain.text import clean
from toedac.execution.secrets.vault import taskless_vault
from toedac.experience.curation import ExperienceRecord, Progress, Source, Stored
from toedac.experience.embedder import NoModel
from toedac.experience.exchange.fields import BadRow, to_row
from toedac.experience.generalising import RemedyRecord
from toedac.experience.recall import Question, Recall
from toedac.experience.reports import Row
from toedac.experience.templates.table import TemplateRecord, listing
from toedac.projects import project_name
from toedac.service.base import Part
from toedac.storage.permissions import in_force


class ExperienceService(Part):
    @property
    def classes(self) -> list[str]:
        return self._app.settings.classifier.classes

    def recall(
        self,
        target: str = "",
        error: str = "",
        failure_class: str | None = None,
        limit: int = 5,
        min_score: float | None = None,
        command: str = "",
        workspace: Path | None = None,
    ) -> Recall:
        """Remedies read the files of ``workspace``, so a door says who may name one."""
        if limit < 1 or not 0 <= (min_score or 0) <= 1:
            raise BadInput("limit must be at least 1, and min_score between 0 and 1")
        if workspace and not os.path.isdir(workspace):  # noqa: PTH112  It takes any name.
            raise BadInput(f"the workspace {clean(str(workspace))} is not a folder")
        # Stored errors went through the same cleaning, so their fingerprints agree.
        vault = taskless_vault()
        target, error, command = (
            vault.text(text.encode(errors="replace")) for text in (target, error, command)
        )
        wanted = self._known_class(failure_class)
        folder = str(workspace.resolve()) if workspace else None
        asked = Question(target, error, wanted, limit, min_score, command, folder)
        permitted = in_force(self._app.log, project_name(Path(folder))) if folder else ()
        return self._app.experience.recall(asked, permitted)

    def remedies(self) -> list[RemedyRecord]:
        return self._app.experience.remedies()

    def templates(
        self,
        source: Source | None,
        failure_class: str | None,
        project: str | None,
        retracted: bool = False,
        limit: int | None = None,
    ) -> list[TemplateRecord]:
        wanted = {"class": self._known_class(failure_class), "project": project and clean(project)}
        return listing(
            self._app.experience.tables(),
            source=source,
            retracted=retracted,
            limit=limit,
            prefix="",
            **wanted,
        )

    def records(
        self,
        source: Source | None,
        failure_class: str | None,
        project: str | None,
        retracted: bool = False,
        limit: int | None = None,
    ) -> list[ExperienceRecord]:
        wanted = (source, self._known_class(failure_class), project and clean(project))
        return self._app.experience.curation.records(*wanted, retracted, limit)

    def report(self, **fields: Any) -> tuple[ExperienceRecord, bool]:
        """Keep what the caller tried, as a hint. Returns whether that was new, too."""
        self.caller.acting("report")
        try:
            stored = self.store([to_row(fields)])
        except BadRow as problem:
            raise BadInput(f"cannot add this: {problem}") from None
        return self._app.experience.curation.find(stored.ids[0]), bool(stored.added)

    def store(self, rows: Iterable[Row], origin: str = "", progress: Progress = None) -> Stored:
        actor = self.caller.acting("report")
        return self._app.experience.curation.store(rows, actor, origin, progress)

    def trust(self, record: str) -> ExperienceRecord:
        return self._app.experience.curation.trust(record, self.caller.acting("control"))

    def retract(self, record: str, reason: str) -> ExperienceRecord | TemplateRecord:
        return self._app.experience.curation.retract(record, self.caller.acting("control"), reason)

    def unembedded(self, most: int | None = None) -> int:
        self._app.experience.follower.catch_up()
        return self._app.experience.vectors.backlog(most)

    def embed(self, progress: Callable[[int], None]) -> None:
        try:
            for done in self._app.experience.vectors.catch_up():
                progress(done)
        except NoModel as error:
            raise Unavailable(f"there is no embedding model: {error}") from None

    def nearest_thread(self, goal: str) -> tuple[float, str] | None:
        return self._app.experience.nearest_thread(goal)

    def _known_class(self, name: str | None) -> str | None:
        return self._app.experience.require_class(name) if name else None
