"""The story of a command that needs no help. This imports little, since most commands pass."""

from pathlib import Path

from toedac.domain import commands as cmd
from toedac.domain.attached import COMMAND
from toedac.domain.checkpoint import Checkpoint
from toedac.domain.checks import Attachment, CheckResult
from toedac.domain.forecast import Forecast
from toedac.domain.phases import step_for
from toedac.domain.text import unpack_path
from toedac.domain.work import AttemptKey
from toedac.engine.session.journal import Journal
from toedac.execution.attached.command import Exit
from toedac.execution.git import head_of
from toedac.execution.secrets.vault import Vault

STEP = step_for("action", COMMAND)
_PASSED = "exit code 0"


def begin(journal: Journal, vault: Vault) -> None:
    """No file is read and experience is not asked: the owner has decided what runs."""
    commit, branch = head_of(Path(unpack_path(journal.state.workspace)), vault.mask)
    journal.issue(cmd.FixTarget(no_files(journal), commit=commit, branch=branch))
    journal.issue(cmd.FinishObserving())
    journal.issue(cmd.RecordEstimate(Forecast(lookup="empty")))
    journal.issue(cmd.AdoptPlan())
    start_attempt(journal)


def no_files(journal: Journal) -> str:
    return journal.keep(Checkpoint(files={}).encode())


def start_attempt(journal: Journal) -> None:
    state = journal.state
    journal.commit(cmd.StartAttempt(state.next_key(state.action(COMMAND))))


def attempt(journal: Journal) -> AttemptKey:
    return journal.state.open[STEP].started.key


def pass_attempt(journal: Journal, ended: Exit, vault: Vault) -> CheckResult:
    """Returns the evidence for the criterion that the command passes."""
    key, output = attempt(journal), ended.output
    log = journal.keep(vault.mask_output(output) if output.size else f"{_PASSED}\n".encode())
    journal.issue(cmd.FinishAttempt(key, ended.seconds, 0, log if output.size else None))
    journal.issue(cmd.CheckAction(key))
    name, size = ("output", output.size) if output.size else ("observation", len(_PASSED) + 1)
    seen = Attachment(name=name, hash=log, size=size, whole=output.whole)
    return CheckResult(verdict="met", detail=_PASSED, observed={"exit_code": 0}, evidence=(seen,))


def complete(journal: Journal, passed: CheckResult) -> None:
    version = journal.state.target_version
    journal.issue(cmd.CheckTarget(version, no_files(journal), {COMMAND: passed}))
    journal.issue(cmd.Complete())


def wind_up(journal: Journal, ended: Exit, vault: Vault) -> None:
    """For a task that is stopping. It has no service, child or undo."""
    for step in journal.state.effects:
        printed = step == STEP and STEP in journal.state.open and ended.output.size
        log = journal.keep(vault.mask_output(ended.output)) if printed else None
        journal.issue(cmd.LoseEffect(step, "it was told to stop", log))
    journal.commit(cmd.FinishStopping())
