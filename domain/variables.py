"""A fix that sets a variable for the rest of the task. Its command reads `export NAME=VALUE`."""

import re
import shlex

from toedac.domain.failures import Remedy

_EXPORT = re.compile(
    r"""export[ ]+(?P<name>[A-Za-z_][A-Za-z0-9_]*)
        =(?P<value>(?:[\w@%+=:,./-]|'[^']*'|"[^"$`\\]*")*)""",
    re.VERBOSE,
)
# KEY counts only in some places: git stops working without its GIT_CONFIG_KEY_0.
_CREDENTIAL = re.compile(
    r"SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY|TOKEN(_|$)"
    r"|(^|_)(AUTH|AUTHORIZATION|COOKIE|CREDS|DSN|JWT|PASS|PAT)(_|$)"
    r"|(^|_)KEYS?$|_PWD$|DATABASE_UR[IL]|CONNECTION_STRING",
    re.IGNORECASE,
)


def setting(name: str, value: str) -> Remedy:
    return Remedy(kind="set", command=f"export {name}={shlex.quote(value)}")


def assignment(command: str) -> tuple[str, str] | None:
    """The name and the value, if the command is one `export` that a shell would not expand."""
    found = _EXPORT.fullmatch(command.strip())
    return (found["name"], "".join(shlex.split(found["value"]))) if found else None


def remedy_of(command: str, instead: bool = False) -> Remedy:
    """A lone `export` would end with its shell, so it is taken to set the variable."""
    if instead:
        return Remedy(kind="instead", command=command)
    assigned = assignment(command)
    return setting(*assigned) if assigned else Remedy(command=command)


def names_in(text: str) -> set[str]:
    """The variables that a shell would fill in."""
    return set(re.findall(r"\$\{?([A-Za-z_]\w*)", text))


def is_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(name))
