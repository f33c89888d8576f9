"""The one place where the parts are wired together. Each is made when it is first needed."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from toedac.experience.classify import Classifier
from toedac.experience.embedder import Embedder
from toedac.settings import Settings, read_environment, read_settings

if TYPE_CHECKING:
    from toedac.engine.engine import Engine
    from toedac.experience.base import Experience
    from toedac.projections.views import Views
    from toedac.storage.embedded import EmbeddedServer
    from toedac.storage.log import Log


class App:
    def __init__(self, notice: Callable[[str], None] = lambda message: None) -> None:
        self.environment = read_environment()
        self.home = self.environment.home
        self._notice = notice

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.home)

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(self.settings.rules)

    @cached_property
    def server(self) -> "EmbeddedServer":
        from toedac.storage.embedded import EmbeddedServer

        return EmbeddedServer(self.home)

    @cached_property
    def database_url(self) -> str:
        return self.environment.database_url or self.server.url()

    @cached_property
    def log(self) -> "Log":
        from toedac.storage.database import Database
        from toedac.storage.log import Log

        return Log(Database(self.database_url))

    @cached_property
    def views(self) -> "Views":
        from toedac.projections.views import Views

        return Views(self.log)

    @cached_property
    def embedder(self) -> Embedder:
        return Embedder(self.environment.embedding_model, self.home, self._notice)

    @cached_property
    def experience(self) -> "Experience":
        from toedac.experience.base import Experience

        return Experience(self.log, self.embedder, self.classifier, self._notice)

    @cached_property
    def engine(self) -> "Engine":
        from toedac.engine.engine import Engine

        return Engine(self.log, self.experience, self.home, self.environment.lease_seconds)

    def rebuild(self) -> int:
        """Make all that is derived again from the log, and return the number of events."""
        events = self.views.follower.rebuild()
        self.experience.follower.rebuild()
        self.log.retake_snapshots()
        return events

    def close(self) -> None:
        if "log" in vars(self):
            self.log.database.close()
