"""What the phases share during one session."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from toedac.domain import commands as cmd
from toedac.domain.checkpoint import Checkpoint, CheckpointLimits
from toedac.domain.failures import Failure, FailurePhase
from toedac.domain.helpers import AgentSpec, ReasonerSpec
from toedac.domain.phases import kind_of, name_of
from toedac.domain.state import TaskState
from toedac.domain.text import shorten
from toedac.domain.work import AttemptKey, Process
from toedac.engine.reasoning.agent import Driver
from toedac.engine.reasoning.reasoner import Purpose, Reasoner
from toedac.engine.session.host import HostProgram
from toedac.engine.session.journal import Journal
from toedac.engine.session.watch import Watch
from toedac.execution import faults
from toedac.execution.checkpoints import Checkpointer
from toedac.execution.checks.finding import Finding
from toedac.execution.processes.command import HeldCommand
from toedac.execution.processes.spool import Spool
from toedac.execution.secrets import Unrevealable, Vault
from toedac.execution.shell import Shell, Unset
from toedac.execution.workspace import Manifest, Workspace
from toedac.experience.base import Experience
from toedac.experience.diagnosis.classify import UNKNOWN
from toedac.experience.diagnosis.fingerprint import fingerprint, headline
from toedac.experience.diagnosis.resets import reset_time
from toedac.storage.log import Log

if TYPE_CHECKING:
    from toedac.execution.sandbox import Sandbox

_LONGEST_SLEEP = timedelta(days=8)
_SHORT_SLEEP = 1.0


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


class ChildDriver(Protocol):
    def __call__(self, parent: "Context", action: str, child: str, deadline: float) -> TaskState:
        """Run one session of a child, in this thread."""


def checks_mark(runner: Process) -> str:
    """Checks are not recorded before they start, so their processes carry their runner's mark."""
    return f"{runner.mark}-checks"


def task_variables(state: TaskState, key: AttemptKey | None = None) -> dict[str, str]:
    stop = state.stop_for(state.action(key.action)) if key else state.spec.stop
    number = key.round if key else state.round
    seconds = (stop and stop.allowance(number)) or max(int(state.budget.time - state.seconds), 1)
    variables = state.variables | {
        "TOEDAC_TASK": state.id,
        "TOEDAC_ROUND": str(number),
        "TOEDAC_ROUND_SECONDS": f"{round(seconds, 3):.12g}",
    }
    if key:
        variables["TOEDAC_ACTION"] = key.action
        variables["TOEDAC_ATTEMPT"] = str(key.number)
        variables["TOEDAC_IDEMPOTENCY_KEY"] = key.idempotency_key(state.id)
    return variables


@dataclass
class Context:
    runtime: Runtime
    journal: Journal
    runner: Process
    vault: Vault
    spool: Spool
    watch: Watch
    workspace: Workspace
    environment: Mapping[str, str]
    drive_child: ChildDriver
    sandbox: "Sandbox | None" = None
    parent: "Context | None" = None
    has_news: bool = field(default=True, init=False)
    """Whether there may be a request of which the owner has not been told."""

    @property
    def state(self) -> TaskState:
        return self.journal.state

    @property
    def experience(self) -> Experience:
        return self.runtime.experience

    @cached_property
    def reasoner(self) -> Reasoner | None:
        spec = self.state.spec.reasoner
        if spec is None:
            return None
        urls = {k: self.shell().expand(v) for k in ("url", "base_url") if (v := getattr(spec, k))}
        return self.runtime.reasoner_for(spec.model_copy(update=urls))

    def can_reason(self, purpose: Purpose) -> bool:
        return self.reasoner is not None and purpose in self.reasoner.purposes

    def lineage(self) -> Iterator["Context"]:
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def issue(self, intent: cmd.Intent) -> None:
        self.journal.issue(intent)
        if isinstance(intent, cmd.Ask | cmd.Choose | cmd.AwaitChild):
            self.has_news = True

    def asking_experience(self) -> AbstractContextManager[None]:
        """A model that has yet to load may take a tenth of the time that is left."""
        self.journal.commit()
        left = self.state.budget.time - self.state.seconds
        return self.experience.vectors.embedder.waiting(self.watch.look, left / 10)

    def shell(self, key: AttemptKey | None = None, mark: str = "") -> Shell:
        state = self.state
        attempt = state.open.get(key.step) if key else None
        return Shell(
            folder=self.workspace.folder,
            variables=task_variables(state, key),
            vault=self.vault,
            spool=self.spool,
            watch=self.watch,
            store=self.journal.keep,
            mark=mark,
            since=attempt.at if attempt else state.last_effect,
            environment=self.environment,
            sandbox=self.sandbox,
            home=self.runtime.home if state.spec.outside else None,
        )

    def shell_for_checks(self, key: AttemptKey | None = None) -> Shell:
        self.journal.commit()
        return self.shell(key, checks_mark(self.runner))

    def shell_for_step(self, step: str) -> Shell:
        """For a fix or an undo, which see the variables of their action's latest attempt."""
        if kind_of(step) != "action":
            return self.shell()
        key = self.state.next_key(self.state.action(name_of(step)))
        return self.shell(key.model_copy(update={"number": max(key.number - 1, 1)}))

    def launch(self, command: HeldCommand, intent: cmd.Intent) -> None:
        """Commit the intent, and only then let the command begin."""
        try:
            self.issue(intent)
            self.journal.commit()
        except BaseException:
            command.end()
            command.discard()
            raise
        command.release()
        faults.reach("released")

    def sleep_until(self, moment: datetime) -> None:
        """Wait for a rate limit. Ancestors that do nothing else meanwhile sleep too."""
        self._free_the_worker(moment)
        asleep = []
        try:
            for context in self.lineage():
                if context.state.spec.parallel > 1 or moment <= datetime.now(UTC):
                    break
                context.issue(cmd.Sleep(moment))
                asleep.append(context)
                context.journal.commit()
            while (left := (moment - datetime.now(UTC)).total_seconds()) > 0:
                self.watch.sleep(min(left, 60))  # By the wall clock, since a laptop may be shut.
        finally:
            for context in asleep:
                context.issue(cmd.Wake())
                context.journal.commit()

    def _free_the_worker(self, until: datetime) -> None:
        """Unless other actions may need it meanwhile, or a parent's timeout will come first."""
        line, seconds = list(self.lineage()), (until - datetime.now(UTC)).total_seconds()
        idle = all(c.state.spec.parallel == 1 and c.watch.lasts(seconds) for c in line)
        if idle and line[-1].watch.on_worker and seconds > _SHORT_SLEEP:
            for context in line:
                context.watch.leave(cmd.Pause("rate_limit", "sleeping", until))
            self.watch.listen()

    @cached_property
    def checkpointer(self) -> Checkpointer:
        runtime = self.runtime
        return (
            self.parent.checkpointer
            if self.parent
            else Checkpointer(runtime.log.blobs, runtime.notice)
        )

    def checkpoint(self) -> Checkpoint:
        """The workspace as it is now. Its files are stored at once."""
        shell, limits = self.shell(), self.state.spec.checkpoints or CheckpointLimits()
        walk = self.workspace.walk(pinned_files(self.state, shell))
        return self.checkpointer.take(self.workspace, walk, shell, limits)

    def manifest(self) -> tuple[Manifest, str]:
        """A checkpoint's manifest, and the hash under which the checkpoint is stored."""
        checkpoint = self.checkpoint()
        return checkpoint.files, self.journal.keep(checkpoint.encode())

    def failure(
        self,
        phase: FailurePhase,
        error: str,
        command: str,
        evidence: Iterable[str | None] = (),
        failure_class: str | None = None,
        otherwise: str = UNKNOWN,
        summary: str | None = None,
        manifest: str | None = None,
        retry_at: datetime | None = None,
    ) -> Failure:
        """``error`` is masked text. The rules name its class, unless the caller knows it."""
        classifier, now = self.experience.classifier, datetime.now(UTC)
        named = "rate-limit" if retry_at else failure_class or classifier.classify(error)
        named = otherwise if named == UNKNOWN else named
        retry_at = retry_at or (reset_time(error, now) if named == "rate-limit" else None)
        return Failure(
            phase=phase,
            failure_class=named,
            transient=classifier.transient(named),
            fingerprint=fingerprint(error, command),
            headline=shorten(summary or headline(error), 300),
            error=error,
            command=shorten(command, 1000),
            evidence=tuple(dict.fromkeys(filter(None, evidence))),
            workspace=manifest or self.manifest()[1],
            retry_at=retry_at if retry_at and retry_at - now < _LONGEST_SLEEP else None,
        )

    def failed_check(
        self, phase: FailurePhase, finding: Finding, command: str, manifest: str | None = None
    ) -> Failure:
        exited_badly = finding.observed.get("exit_code") != 0 and finding.output
        error = finding.output if exited_badly else shorten(finding.detail, 1000)
        return self.failure(
            phase,
            error,
            command,
            evidence=(item.hash for item in finding.evidence),
            failure_class=finding.failure_class,
            otherwise="assertion" if finding.verdict == "unmet" else UNKNOWN,
            summary=finding.detail,
            manifest=manifest,
            retry_at=finding.retry_at,
        )


def pinned_files(state: TaskState, shell: Shell) -> Iterator[Path]:
    """Files that criteria read belong to the workspace's state, even if they are ignored."""
    for criterion in state.spec.target.criteria:
        if criterion.file:
            with suppress(Unset, Unrevealable, OSError, ValueError):
                shell.destination(path := shell.folder / shell.expand(criterion.file))
                yield path
