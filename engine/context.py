"""What the phases share during one session."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from toedac.domain.commands import Intent
from toedac.domain.failures import Failure, FailurePhase
from toedac.domain.phases import kind_of, name_of
from toedac.domain.state import TaskState
from toedac.domain.text import shorten
from toedac.domain.work import AttemptKey, Process
from toedac.engine import faults
from toedac.engine.checks.finding import Finding
from toedac.engine.journal import Journal
from toedac.engine.processes.command import HeldCommand
from toedac.engine.processes.spool import Spool
from toedac.engine.secrets import Unrevealable, Vault
from toedac.engine.site import Site, Unset
from toedac.engine.watch import Watch
from toedac.engine.workspace import Manifest, Workspace, encode
from toedac.experience.base import Experience
from toedac.experience.classify import UNKNOWN
from toedac.experience.fingerprint import fingerprint, headline


def checks_mark(runner: Process) -> str:
    """Checks are not recorded before they start, so their processes carry their runner's mark."""
    return f"{runner.mark}-checks"


def task_variables(state: TaskState, key: AttemptKey | None = None) -> dict[str, str]:
    variables = {**state.variables, "TOEDAC_TASK": state.id}
    if key:
        variables["TOEDAC_ACTION"] = key.action
        variables["TOEDAC_ATTEMPT"] = str(key.number)
        variables["TOEDAC_ROUND"] = str(key.round)
        variables["TOEDAC_IDEMPOTENCY_KEY"] = key.idempotency_key(state.id)
    return variables


@dataclass
class Context:
    journal: Journal
    runner: Process
    vault: Vault
    spool: Spool
    watch: Watch
    workspace: Workspace
    experience: Experience

    @property
    def state(self) -> TaskState:
        return self.journal.state

    def issue(self, intent: Intent) -> None:
        self.journal.issue(intent)

    def site(self, key: AttemptKey | None = None, mark: str = "") -> Site:
        return Site(
            folder=self.workspace.folder,
            variables=task_variables(self.state, key),
            vault=self.vault,
            spool=self.spool,
            watch=self.watch,
            store=self.journal.keep,
            mark=mark,
            since=self.state.last_effect,
        )

    def site_for_checks(self, key: AttemptKey | None = None) -> Site:
        self.journal.commit()
        return self.site(key, checks_mark(self.runner))

    def site_for_step(self, step: str) -> Site:
        """For a fix or an undo, which see the variables of their action's latest attempt."""
        if kind_of(step) != "action":
            return self.site()
        key = self.state.next_key(self.state.action(name_of(step)))
        return self.site(key.model_copy(update={"number": max(key.number - 1, 1)}))

    def launch(self, command: HeldCommand, intent: Intent) -> None:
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

    def manifest(self) -> tuple[Manifest, str]:
        """The workspace as it is now, and the hash under which that is stored."""
        manifest = self.workspace.manifest(pinned_files(self.state, self.site()))
        return manifest, self.journal.keep(encode(manifest))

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
    ) -> Failure:
        """``error`` is masked text. The rules name its class, unless the caller knows it."""
        classifier = self.experience.classifier
        named = failure_class or classifier.classify(error)
        named = otherwise if named == UNKNOWN else named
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
        )


def pinned_files(state: TaskState, site: Site) -> Iterator[Path]:
    """Files that criteria read belong to the workspace's state, even if they are ignored."""
    for criterion in state.spec.target.criteria:
        if criterion.file:
            with suppress(Unset, Unrevealable):
                yield site.folder / site.expand(criterion.file)
