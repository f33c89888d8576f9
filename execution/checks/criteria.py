"""The machine's part of a criterion: a check, or a diff. Judges and people come after it."""

from collections.abc import Callable
from dataclasses import replace

from toedac.domain.checks import Criterion
from toedac.domain.state import TaskState
from toedac.domain.validation import SOURCES
from toedac.execution.checks import evaluate
from toedac.execution.checks.diff import read_diff, unarchive
from toedac.execution.checks.finding import Finding
from toedac.execution.secrets.vault import Unrevealable
from toedac.execution.shell import Shell, Unset
from toedac.execution.workspace import Workspace


def shell_for(state: TaskState, criterion: Criterion, shell: Shell) -> Shell:
    """An inherited criterion is checked as it was proven."""
    if state.heritage and (kept := state.heritage.criteria.get(criterion.id)):
        return replace(shell.adding(kept.inputs), mode=kept.shell)
    return shell


def examine(
    state: TaskState, shell: Shell, workspace: Workspace, blob: Callable[[str], bytes], poll: bool
) -> dict[str, Finding]:
    archived = state.baseline.originals if state.baseline else None
    patterns, originals = unarchive(blob(archived)) if archived else ([], {})
    findings = {}
    for criterion in state.spec.target.criteria:
        check = criterion.model_copy(update={"contains": None}) if criterion.diff else criterion
        runs = any(getattr(check, key) for key in ("run", *SOURCES) if key != "diff")
        its_shell = shell_for(state, criterion, shell)
        finding = findings[criterion.id] = evaluate(check, its_shell, poll) if runs else Finding()
        if criterion.diff and archived and not patterns:
            finding.broken("the files at the start were purged; `amend` takes them anew")
        elif criterion.diff and finding.verdict == "met":
            try:
                read_diff(criterion, shell, workspace, originals, finding)
            except (OSError, Unset, Unrevealable) as error:
                finding.broken(shell.say(str(error)))
        if not finding.evidence:
            question = criterion.judge or criterion.human or finding.detail
            finding.evidence.append(shell.keep("question", f"{question}\n".encode())[0])
    return findings
