"""A task's history as a thing of its own: to fork, export, import, verify, purge and prune."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from toedac.archive.export import Exported, export, find_exportable
from toedac.archive.fork import fork
from toedac.archive.importing import Imported, import_folder
from toedac.archive.prune import PruneReport, prune
from toedac.archive.purge import purge
from toedac.archive.verify import Verification, verify
from toedac.domain.base import parse_duration
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID, shorten
from toedac.projections.evidence import Item, find_blob
from toedac.projections.points import resolve
from toedac.projections.report import ForkReport
from toedac.service.base import Part, Point
from toedac.storage.blobs import Tombstone


class ArchiveService(Part):
    def fork(self, task: str, at: Point, into: Path, trust: bool, option: str = "at") -> ForkReport:
        app, actor = self._app, self.caller.acting("control")
        task = app.log.find_task(task)
        version = resolve(app.log, task, str(at), option)
        with app.log.blobs.claims.task(task):
            return fork(app.log, task, version, into, actor, app.settings, trust)

    def export(self, task_or_thread: str, folder: Path) -> Exported:
        self.caller.acting("control")
        found = find_exportable(self._app.log, task_or_thread)
        done = export(self._app.log, found, folder)
        if done.id != found:
            child, root = found[:SHORT_ID], done.id[:SHORT_ID]
            self._app.notice(f"{child} is a child, so its root {root} was exported with it")
        return done

    def import_folder(self, folder: Path) -> Imported:
        app, actor = self._app, self.caller.acting("control")
        return import_folder(app.log, folder, actor, (app.views.follower, app.experience.follower))

    def verify(self, task: str, rerun: bool) -> Verification:
        self.caller.acting("control")
        return verify(self._app.runtime, self._app.log.find_task(task), rerun)

    def purge(self, task: str, digest: str, reason: str) -> tuple[Item, Tombstone, list[str]]:
        """The piece as it was, what is left of it, and the other tasks that had it."""
        log, actor = self._app.log, self.caller.acting("control")
        item = find_blob(log, task := log.find_task(task), digest)
        others = purge(log, task, item["hash"], actor, reason)
        return item, log.blobs.tombstones([item["hash"]])[item["hash"]], others

    def prune(self, older_than: str, dry_run: bool) -> PruneReport:
        app, actor = self._app, self.caller.acting("control")
        before = datetime.now(UTC) - timedelta(seconds=_age(older_than))
        embedded_in = None if app.environment.database_url else app.home
        return prune(app.log, before, actor, dry_run, embedded_in)


def _age(text: str) -> float:
    """It needs a unit, since a bare 30 would be taken for seconds."""
    if re.fullmatch(r"\s*[\d.]+\s*m\s*", text):  # What is erased by mistake does not come back.
        raise BadInput(
            f'--older-than: "{shorten(text, 40)}" could be months or minutes; '
            "write one like 90d or 180s"
        )
    with suppress(ValueError):
        seconds = float(str(parse_duration(text)))
        if text.strip().endswith(tuple("smhd")) and 0 <= seconds <= 100 * 365 * 86400:
            return seconds
    raise BadInput(f'--older-than: "{shorten(text, 40)}" is not an age; write one like 30d or 12h')
