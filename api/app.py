"""The one place where the parts are wired together. Each is made when it is first needed."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from psycopg.conninfo import conninfo_to_dict

from toedac.execution.secrets.credentials import hold
from toedac.experience.embedder import Embedder
from toedac.projections.views import Views
from toedac.settings import Settings, read_environment, read_settings
from toedac.storage.address import CONNECT_SECONDS, DatabaseAddress
from toedac.storage.database import Database
from toedac.storage.embedded import EmbeddedServer
from toedac.storage.log import Log

if TYPE_CHECKING:
    from toedac.engine.session.context import Runtime
    from toedac.engine.session.host import HostProgram
    from toedac.experience.base import Experience


class App:
    connect_seconds = CONNECT_SECONDS

    def __init__(
        self, notice: Callable[[str], None] = lambda message: None, **environment: object
    ) -> None:
        self.environment = read_environment(**environment)
        self.home = self.environment.home
        self.notice = notice
        hold("TOEDAC_DATABASE_URL", self.environment.database_url)

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.home)

    @cached_property
    def server(self) -> EmbeddedServer:
        return EmbeddedServer(self.home, self.notice)

    @cached_property
    def database_url(self) -> str:
        return self.environment.database_url or self.server.url()

    @cached_property
    def address(self) -> DatabaseAddress:
        url = self.database_url
        place = url if self.environment.database_url else self.server
        return DatabaseAddress(place, self.connect_seconds)

    @cached_property
    def log(self) -> Log:
        database = Database(self.address)
        hold("TOEDAC_DATABASE_PASSWORD", database.password)
        return Log(database)

    @cached_property
    def views(self) -> Views:
        return Views(self.log)

    @cached_property
    def embedder(self) -> Embedder:
        return Embedder(self.environment.embedding_model, self.home, self.notice)

    @cached_property
    def experience(self) -> "Experience":
        from toedac.execution.secrets.vault import taskless_vault
        from toedac.experience.base import Experience
        from toedac.experience.remedies.catalogue import Catalogue

        rules = (self.settings.classifier, Catalogue(self.settings.remedies))
        return Experience(self.log, self.embedder, *rules, self.notice, taskless_vault().scrub)

    @cached_property
    def runtime(self) -> "Runtime":
        from toedac.engine.session.context import Runtime
        from toedac.reasoners import driver_for, reasoner_for

        hosts = str(conninfo_to_dict(self.environment.database_url or "").get("host", ""))
        return Runtime(
            log=self.log,
            experience=self.experience,
            reasoner_for=cache(reasoner_for),
            driver_for=driver_for,
            home=self.home,
            lease_seconds=self.environment.lease_seconds,
            hidden=tuple(Path(host) for host in hosts.split(",") if host.startswith("/")),
            seed=self.environment.seed,
            notice=self.notice,
        )

    def hosted(self, host: "HostProgram") -> "App":
        """The same parts, for one call by a program that runs the engine as a library."""
        return self._with(replace(self.runtime, host=host))

    def watched(self, show: Callable[[str, list[str]], None]) -> "App":
        """The same parts, for a caller that shows agents' output."""
        return self._with(replace(self.runtime, show_output=show))

    def _with(self, runtime: "Runtime") -> "App":
        twin = copy(self)
        twin.runtime = runtime
        return twin

    def prepare(self) -> None:
        """Make the parts now, so that threads do not race to."""
        _ = self.views, self.runtime

    def close(self) -> None:
        if "log" in vars(self):
            self.log.database.close()
