"""A fix as a person gives it, made fit to store."""

from collections.abc import Callable

from toedac.domain.errors import BadInput
from toedac.domain.failures import Remedy
from toedac.domain.shell import simple_commands
from toedac.domain.state import TaskState
from toedac.domain.text import clean
from toedac.domain.validation import variable_problems
from toedac.domain.variables import assignment, remedy_of, setting
from toedac.execution.secrets.vault import Unrevealable, Vault, vault_for, vault_of


def lesson(
    fix: str | None, instead: str | None, variable: str | None, notice: Callable[[str], None]
) -> Remedy | None:
    """From whichever is given: a command, a stand-in, or NAME=VALUE."""
    fix, instead = (clean(command or "").strip() for command in (fix, instead))
    if sum(map(bool, (fix, instead, variable))) > 1:
        raise BadInput("give only one of fix, instead and set")
    if variable:
        name, equals, value = clean(variable).partition("=")
        if not equals:
            raise BadInput("a variable is set as NAME=VALUE")
        for problem in variable_problems((), name):
            raise BadInput(problem.message)
        return setting(name, value)
    if not (fix or instead):
        return None
    remedy = remedy_of(fix or instead, instead=bool(instead))
    if remedy.kind == "run" and (simple_commands(fix) or [""])[-1].startswith("export "):
        notice("warning: that `export` ends with the fix; only a lone export NAME='VALUE' lasts")
    return remedy


def masked(fix: Remedy, state: TaskState) -> Remedy:
    vault = vault_of(state.spec, state.library)
    if fix.kind == "set" and (assigned := assignment(fix.command)):
        # Quoting could hide a secret from the mask. The domain refuses a value that holds one.
        return setting(assigned[0], vault.mask(assigned[1]))
    command = vault.mask(fix.command)
    require_storable(command, vault_for(state))
    return fix.model_copy(update={"command": command})


def require_storable(command: str, vault: Vault) -> None:
    """Raises if what was masked in it could not be filled in again."""
    try:
        vault.reveal(command)
    except Unrevealable:
        raise BadInput(
            "the fix holds what looks like a token or password, which cannot be stored; "
            "put it in an environment variable and write '$NAME'"
        ) from None
