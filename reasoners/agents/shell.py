"""Writing the command of a turn."""

import re
import shlex
import sys
from collections.abc import Sequence

from toedac.engine.reasoning.agent import TurnRequest


def prompt_path(turn: TurnRequest) -> str:
    return shlex.quote(str(turn.prompt_file))


def with_prompt_on_input(words: Sequence[str], turn: TurnRequest) -> str:
    return f"exec {shlex.join(words)} <{prompt_path(turn)}"


def own_program(module: str) -> list[str]:
    # Without -P, a json.py in the workspace would be imported in place of the real one.
    return [sys.executable, "-P", "-m", f"toedac.reasoners.agents.{module}"]


def program_of(command: str) -> str | None:
    """None unless it is one plain command, whose program is looked for on the PATH."""
    plain = re.fullmatch(
        r"""\s*(?:\w+=(?:'[^']*'|[^\s'"])*\s+)*(\w[\w.-]*)(?:[ ][^;&|\n]*)?\s*""", command
    )
    return plain[1] if plain and plain[1] not in ("exec", "eval", "command") else None


def has_option(args: Sequence[str], *names: str) -> bool:
    return any(word.partition("=")[0] in names for word in args)
