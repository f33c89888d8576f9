"""Reported fixes that nobody has vouched for. They can be offered, and never run unasked."""

from collections.abc import Sequence

from toedac.domain.authority import fix_permission
from toedac.domain.failures import Candidate, Remedy
from toedac.domain.state import TaskState
from toedac.experience.search.memories import Memory

_MOST = 3


def hints(state: TaskState, memories: Sequence[Memory]) -> list[Candidate]:
    """Those that are said to have worked, the nearest first."""
    said = sorted((m for m in memories if m.helped and not m.trusted), key=lambda m: -m.similarity)
    found: list[Candidate] = []
    for fix in dict.fromkeys(memory.fix for memory in said if memory.fix):
        if _runs_something(fix) and fix_permission(state, fix.command) != "deny":
            found.append(Candidate(strategy="agent-auto-retry", fix=fix, origin="hint"))
        if len(found) == _MOST:
            break
    return found


def _runs_something(fix: Remedy) -> bool:
    """A fix that was mined from a log tells of edits in comments, and may hold nothing else."""
    return any(line.strip()[:1] not in ("", "#") for line in fix.command.splitlines())
