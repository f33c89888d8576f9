"""Which shell runs a command, and with what text."""

import os
import shlex
import shutil
from typing import NamedTuple

from toedac.domain.shell import CANNOT_RUN
from toedac.domain.spec import ShellMode
from toedac.execution.scripts.notes import Notes


class Prepared(NamedTuple):
    arguments: list[str]
    notes: Notes | None = None
    """If the script has been made to take any."""


def prepare(text: str, mode: ShellMode | None, notes: Notes | None = None) -> Prepared:
    """With notes it is a check. Raises ValueError if it needs a bash that is missing."""
    from toedac.execution.scripts.dialect import bash_syntax
    from toedac.execution.scripts.parser import parse
    from toedac.execution.scripts.rewrite import Rewriter
    from toedac.execution.scripts.words import NotAScript

    if mode == "posix":
        return Prepared(with_sh(text))
    strict = mode == "strict"
    needs = "`shell: strict`" if strict else None
    try:
        script = parse(text)
        needs = needs or bash_syntax(script)
        text = Rewriter(script, notes, _bash, errexit=strict, pipefail=strict).rewritten()
    except (NotAScript, RecursionError) as error:
        if notes:  # A shell's own words for a syntax error are the better ones.
            why = f"toedac cannot follow this check ({error}); put it in a script file"
            syntax = shlex.join([_bash(needs) if needs else "/bin/sh", "-n", "-c", text, "sh"])
            return Prepared(with_sh(f"{syntax} || exit; {refusal(why)}"))
    notes = notes if notes and notes.count else None
    if not needs:
        return Prepared(with_sh(text), notes)
    # Like sh, it reads no start-up file, and takes no options or functions from the environment.
    options = ["--norc", "-p", *(["-eo", "pipefail"] if strict else [])]
    return Prepared([_bash(needs), *options, "-c", text, "bash"], notes)


def with_sh(text: str) -> list[str]:
    return ["/bin/sh", "-c", text, "sh"]


def refusal(message: str) -> str:
    """A command that only says why the real one cannot run."""
    quoted = message[:1000].replace("'", "'\\''").replace("\0", "")
    return f"printf '%s\\n' '{quoted}' >&2; exit {CANNOT_RUN}"


def _bash(needed_for: str) -> str:
    """The system's comes first: the PATH may lead into a workspace."""
    if found := shutil.which("bash", path=os.defpath) or shutil.which("bash"):
        return found
    raise ValueError(f"{needed_for} needs bash, which is not installed")
