"""What the owner authorised beyond the task file's own commands."""

import re
from typing import Literal

from toedac.domain.base import Model, Scalar
from toedac.domain.shell import simple_commands

Permission = Literal["allow", "ask", "deny"]


class Grant(Model):
    """Patterns over commands, where * is any text. deny beats ask, and ask beats allow."""

    allow: tuple[Scalar, ...] = ()
    """Commands that may run unattended."""
    ask: tuple[Scalar, ...] = ()
    """Commands that need an approval. So does any command that no pattern matches."""
    deny: tuple[Scalar, ...] = ()
    """Commands that are never run or offered."""
    sandbox: bool = False
    """Run every command and check inside bubblewrap."""
    network: bool = False
    """Whether the sandbox may use the network."""
    writable: tuple[Scalar, ...] = ()
    """Paths that the sandbox may write, beside the workspace."""

    def judge(self, command: str) -> Permission:
        parts = simple_commands(command)
        allowed = parts is not None and all(_matches(self.allow, part) for part in parts)
        return self.objection(command) or ("allow" if allowed else "ask")

    def objection(self, command: str) -> Literal["deny", "ask"] | None:
        """The list that names the command or a part of it, other than `allow`."""
        parts = simple_commands(command) or re.split(r"\s*[;|&()`\n]\s*", command)
        pieces = [command.strip(), *parts]
        if any(_matches(self.deny, piece) for piece in pieces):
            return "deny"
        return "ask" if any(_matches(self.ask, piece) for piece in pieces) else None


def _matches(patterns: tuple[str, ...], command: str) -> bool:
    for pattern in patterns:
        expression = ".*".join(map(re.escape, pattern.strip().split("*")))
        # "git push *" also means a bare "git push".
        if re.fullmatch(expression, command, re.DOTALL) or pattern.strip() == f"{command} *":
            return True
    return False
