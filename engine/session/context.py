"""What the phases share during one session."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from toedac.domain import commands as cmd
from toedac.domain.helpers import AgentSpec, ReasonerSpec
from toedac.domain.state import TaskState
from toedac.engine.reasoning.agent import Driver
from toedac.engine.reasoning.reasoner import Reasoner
from toedac.engine.session.files import with_files
from toedac.engine.session.host import HostProgram
from toedac.engine.session.journal import Journal
from toedac.engine.session.machine import Machine
from toedac.engine.session.watch import Watch
from toedac.experience.base import Experience
from toedac.storage.log import Log


@dataclass(frozen=True)
class Runtime:
    """What outlasts a session."""

    log: Log
    experience: Experience
    reasoner_for: Callable[[ReasonerSpec], Reasoner]
    driver_for: Callable[[AgentSpec], Driver]
    home: Path
    lease_seconds: float
    hidden: tuple[Path, ...] = ()
    """What a sandbox must not see, beside the home."""
    seed: str | None = None
    """Fixes random draws."""
    host: HostProgram | None = None
    """The program that runs the engine as a library."""
    notice: Callable[[str], None] = lambda message: None
    show_output: Callable[[str, list[str]], None] = lambda action, lines: None
    """Is given an agent's lines as they come, in a thread that nothing waits for."""


@dataclass
class Context:
    runtime: Runtime
    journal: Journal
    watch: Watch
    machine: Machine
    drive_child: Callable[["Context", str, str, float], TaskState]
    """Runs one session of a child in this thread, given its action, its id and a deadline."""
    parent: "Context | None" = None
    has_news: bool = field(default=True, init=False)
    """Whether there may be a request of which the owner has not been told."""
    services_started: set[str] = field(default_factory=set, init=False)
    """The services that have come up in this session."""
    restarted: set[str] = field(default_factory=set, init=False)
    """Those that were started again since the last other work, and so have had their chance."""

    @property
    def state(self) -> TaskState:
        return self.journal.state

    def lineage(self) -> Iterator["Context"]:
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def issue(self, intent: cmd.Intent) -> None:
        if isinstance(intent, cmd.EndSession):
            intent = with_files(self, intent)
        self.journal.issue(intent)
        if isinstance(intent, cmd.Ask | cmd.Choose | cmd.AwaitChild):
            self.has_news = True
