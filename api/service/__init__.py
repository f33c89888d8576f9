"""The one service behind every door: the command, its prompt, Python, HTTP, MCP and the console.

Each part is imported when it is first used, so that a command loads only what it needs.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from toedac.access import Caller
from toedac.app import App
from toedac.domain.errors import Unavailable
from toedac.service.base import Part
from toedac.storage.database import is_database_fault

if TYPE_CHECKING:
    from toedac.service.archive import ArchiveService
    from toedac.service.commands import CommandService
    from toedac.service.comparing import ComparisonService
    from toedac.service.conversations import ConversationService
    from toedac.service.experience import ExperienceService
    from toedac.service.history import HistoryService
    from toedac.service.leftovers import LeftoverService
    from toedac.service.measures import MeasureService
    from toedac.service.outside import OutsideService
    from toedac.service.permissions import PermissionService
    from toedac.service.review import ReviewService
    from toedac.service.status import StatusService
    from toedac.service.tasks import TaskService
    from toedac.service.threads import ThreadService
    from toedac.service.trials import TrialService
    from toedac.service.upkeep import UpkeepService


class Service(Part):
    @property
    def tasks(self) -> "TaskService":
        from toedac.service.tasks import TaskService

        return TaskService(self._app, self.caller, self.audience)

    @property
    def commands(self) -> "CommandService":
        from toedac.service.commands import CommandService

        return CommandService(self._app, self.caller, self.audience)

    @property
    def outside(self) -> "OutsideService":
        from toedac.service.outside import OutsideService

        return OutsideService(self._app, self.caller, self.audience)

    @property
    def conversations(self) -> "ConversationService":
        from toedac.service.conversations import ConversationService

        return ConversationService(self._app, self.caller, self.audience)

    @property
    def threads(self) -> "ThreadService":
        from toedac.service.threads import ThreadService

        return ThreadService(self._app, self.caller, self.audience)

    @property
    def permissions(self) -> "PermissionService":
        from toedac.service.permissions import PermissionService

        return PermissionService(self._app, self.caller, self.audience)

    @property
    def history(self) -> "HistoryService":
        from toedac.service.history import HistoryService

        return HistoryService(self._app, self.caller, self.audience)

    @property
    def status(self) -> "StatusService":
        from toedac.service.status import StatusService

        return StatusService(self._app, self.caller, self.audience)

    @property
    def experience(self) -> "ExperienceService":
        from toedac.service.experience import ExperienceService

        return ExperienceService(self._app, self.caller, self.audience)

    @property
    def measures(self) -> "MeasureService":
        from toedac.service.measures import MeasureService

        return MeasureService(self._app, self.caller, self.audience)

    @property
    def trials(self) -> "TrialService":
        from toedac.service.trials import TrialService

        return TrialService(self._app, self.caller, self.audience)

    @property
    def review(self) -> "ReviewService":
        from toedac.service.review import ReviewService

        return ReviewService(self._app, self.caller, self.audience)

    @property
    def comparing(self) -> "ComparisonService":
        from toedac.service.comparing import ComparisonService

        return ComparisonService(self._app, self.caller, self.audience)

    @property
    def archive(self) -> "ArchiveService":
        from toedac.service.archive import ArchiveService

        return ArchiveService(self._app, self.caller, self.audience)

    @property
    def services(self) -> "LeftoverService":
        from toedac.service.leftovers import LeftoverService

        return LeftoverService(self._app, self.caller, self.audience)

    @property
    def upkeep(self) -> "UpkeepService":
        from toedac.service.upkeep import UpkeepService

        return UpkeepService(self._app, self.caller, self.audience)

    def for_request(self, caller: Caller) -> "Service":
        """In a server, where `interrupt` ends a check or an `undo` that the request runs."""
        from toedac.engine.session.host import HostProgram

        return replace(self, _app=self._app.hosted(HostProgram({})), caller=caller)

    def watched(self, show: Callable[[str, list[str]], None]) -> "Service":
        """``show`` is given an action and its agent's new lines, in the sessions that this runs."""
        return replace(self, _app=self._app.watched(show))

    def interrupt(self) -> None:
        if host := self._app.runtime.host:
            host.pause()


@contextmanager
def opened(
    notice: Callable[[str], None] = lambda message: None,
    patience: float | None = None,
    connect_seconds: int | None = None,
    outwaits_stop: bool = True,
) -> Iterator[Service]:
    """As this machine's user. After ``patience`` seconds of the model's loading, words must do."""
    app = App(notice)
    app.connect_seconds = connect_seconds or app.connect_seconds
    if not (outwaits_stop or app.environment.database_url):
        app.server.outwaits_stop = False
    if patience is not None:
        app.embedder.patience = patience
    try:
        yield Service(app)
    except Unavailable as error:
        ours = not app.environment.database_url and is_database_fault(error)
        raise (app.server.explained(error) if ours else error) from None  # The disk may be full.
    finally:
        app.close()
