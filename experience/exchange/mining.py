"""Finding, in what an agent did, a command that failed and later passed, and what came between."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from toedac.domain.text import shorten
from toedac.experience.diagnosis.fingerprint import fingerprint
from toedac.experience.reports import Row

# With more changes than this in between, nobody can tell which of them was the fix.
MOST_CHANGES = 12
_ONLY_LOOKS = re.compile(
    r"(?:cd|ls|cat|head|tail|grep|rg|wc|pwd|echo|which|tree|stat|file|diff|ps|sort|jq|sed -n"
    r"|find(?!.* -(?:delete|exec))|git (?:status|diff|log|show)|pip3? (?:list|show))(?:\s|$)"
)
_IN_BACKGROUND = re.compile(r"(?<![&>|\\])&\s*(?:disown\s*)?\Z")


@dataclass(frozen=True)
class LoggedStep:
    kind: Literal["prompt", "edit", "passed", "failed", "ran"]
    """A command "ran" if it may have changed something, and nobody saw whether it passed."""
    text: str
    """What the user asked, the edited file, or the command."""
    error: str = ""


def failed(command: str, output: str, code: object = 1) -> LoggedStep:
    # The engine ends its own errors this way, so that fingerprints agree.
    return LoggedStep("failed", command, f"{output.strip()}\nexit code {code}".strip())


def mine(steps: Sequence[LoggedStep]) -> Iterator[Row]:
    """A row for each different way in which a command failed before it passed."""
    goal = ""
    failing: dict[str, dict[str, tuple[int, str]]] = {}
    for place, step in enumerate(steps):
        command = _plain(step.text)
        if step.kind == "prompt":
            # "Yes, go on" is no goal.
            goal = shorten(step.text, 10_000) if len(step.text) >= 20 or not goal else goal
        elif step.kind == "failed":
            failing.setdefault(command, {})[fingerprint(step.error, command)] = place, goal
        elif step.kind == "passed" and not _IN_BACKGROUND.search(command):
            for since, target in failing.pop(command, {}).values():
                changes = _changes(steps[since + 1 : place], command)
                if len(changes) <= MOST_CHANGES:
                    yield Row(
                        target=target or f"Make this pass: {command}",
                        error=steps[since].error,
                        fix="\n".join(changes),
                        strategy="agent-auto-retry" if changes else "agent-simple-retry",
                        command=command,
                    )


def _changes(between: Sequence[LoggedStep], failing: str) -> list[str]:
    """Commands as they were run. Edits are comments, so that the whole is still a shell script."""
    lines = (
        f"# edit {shorten(step.text)}" if step.kind == "edit" else _plain(step.text)
        for step in between
        if step.kind == "edit" or (step.kind in ("passed", "ran") and may_fix(step.text, failing))
    )
    return list(dict.fromkeys(lines))


def may_fix(command: str, failing: str) -> bool:
    """`pytest tests/one.py` on the way to `pytest` is a smaller try, not a change."""
    return not (only_looks(command) or _narrows(_plain(command), failing))


def _narrows(command: str, failing: str) -> bool:
    return command.startswith(f"{failing} ") and "/" in command.removeprefix(failing)


def _plain(command: str) -> str:
    return command.strip().removesuffix(" 2>&1").rstrip()


def only_looks(command: str) -> bool:
    bare = re.sub(r"""'[^']*'|"[^"]*"|\d?>&\d|\d?> ?/dev/null""", "", command)
    parts = (part.strip() for part in re.split(r"[|&;\n]+", bare))
    return ">" not in bare and all(_ONLY_LOOKS.match(part) for part in parts if part)
