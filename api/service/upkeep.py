"""Looking after the installation: its database, its workers and its tokens."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from toedac.access import Caller, Role
from toedac.doctor import HealthCheck, examine
from toedac.service.base import Part
from toedac.service.insiders import refuse_insider
from toedac.storage.backup.dump import back_up
from toedac.storage.backup.restore import restore
from toedac.tokens import Tokens

if TYPE_CHECKING:
    from toedac.footprint import Footprint
    from toedac.idempotency import IdempotencyKey
    from toedac.workers.runners import WorkerOptions


@dataclass(frozen=True)
class UpkeepService(Part):
    def __post_init__(self) -> None:
        self.caller.acting("control")

    @property
    def home(self) -> Path:
        return self._app.home

    @property
    def tokens(self) -> Tokens:
        return Tokens(self._app.log.database)

    def add_token(self, name: str, role: Role) -> str:
        if Caller(name, role).may("answer"):
            self._refuse_insider(f"make a token for an {role}, who can answer its requests")
        return self.tokens.add(name, role)

    def owners_token(self) -> str:
        self._refuse_insider("start a server, which prints the owner's token")
        return self.tokens.of_owner(self.home, self.caller.name)

    def _refuse_insider(self, deed: str) -> None:
        """A token opens every task."""
        refuse_insider(self._app.log, self._app.views.of_unfinished_families(), deed)

    def idempotency_key(self, caller: Caller, key: str, request: str) -> "IdempotencyKey":
        from toedac.idempotency import IdempotencyKey

        return IdempotencyKey(self._app.log.database, f"{caller.role}:{caller.name}", key, request)

    def prepare(self) -> None:
        self._app.prepare()

    def database_url(self) -> str:
        """Of a database that has answered."""
        self._app.log.database.rows(b"SELECT 1")
        return self._app.database_url

    def refresh(self) -> None:
        self._app.views.follower.catch_up()
        self._app.experience.follower.catch_up()

    def rebuild(self) -> int:
        """Make all that is derived again from the log, and return the number of events."""
        events = self._app.views.follower.rebuild()
        self._app.experience.follower.rebuild()
        self._app.log.drop_snapshots()  # Each task gets new ones when it is next loaded.
        return events

    def stop(self) -> bool:
        self._app.embedder.release()
        # Some inits reap slowly, and until then a script's `kill -0` would find the server.
        return self._app.server.stop(linger=2.5)

    def back_up(self, file: Path) -> int:
        return back_up(self._app.address, file).events

    def restore(self, file: Path) -> int:
        return restore(self._app.address, file)

    def examine(self) -> list[HealthCheck]:
        return examine(self._app)

    def footprint(self, database: bool) -> "Footprint":
        from toedac.footprint import footprint

        return footprint(self._app, database)

    def work(self, options: "WorkerOptions") -> Counter[str]:
        from toedac.workers.wiring import work

        return work(self._app, options)
