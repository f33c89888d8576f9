"""A fix that sets a variable for the rest of the task. Its command reads `export NAME=VALUE`."""

import re
import shlex
from collections.abc import Mapping

from toedac.domain.failures import Remedy

RESERVED = re.compile(r"TOEDAC_(TASK|ACTION|ATTEMPT|IDEMPOTENCY_KEY|ROUND\w*|OUTPUT|MARKS)")
"""The variables that the engine sets for a command."""
_EXPORT = re.compile(
    r"""export[ ]+(?P<name>[A-Za-z_][A-Za-z0-9_]*)
        =(?P<value>(?:[\w@%+=:,./-]|'[^']*'|"[^"$`\\]*")*)""",
    re.VERBOSE,
)
# KEY counts only in some places: git stops working without its GIT_CONFIG_KEY_0.
_CREDENTIAL = re.compile(
    r"SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY|TOKEN(_|$)"
    r"|(^|_)(AUTH|AUTHORIZATION|COOKIE|CREDS|DSN|JWT|PASS|PAT)(_|$)"
    r"|(^|_)KEYS?$|_PWD?$|DATABASE_UR[IL]|CONNECTION_STRING"
    # Run together, as in SSHPASS. Most words that end so are none: BYPASS, GIT_ASKPASS.
    r"|(SSH|DB|PG|SQL|REDIS|MONGO|USER|ADMIN|ROOT|SUDO|SMTP|MAIL|FTP|LDAP|BIND|PROXY|VNC|VPN|STORE|KEY)"
    r"(PASS|PWD?)$",
    re.IGNORECASE,
)
# These are about a credential, or about another kind of key.
_SETTING = re.compile(
    r"_(?:FILE|PATH|DIR|FOLDER|HOME|SOCK|SOCKET|UR[IL]S?|ENDPOINT|HOST|PORT|DOMAIN|REGION|NAME|ARN"
    r"|USER|USERNAME|EMAIL|TYPE|MODE|METHOD|SCHEME|PROVIDER|BACKEND|ENGINE|ALGORITHM|HASHER|FORMAT"
    r"|ENABLED|TTL|TIMEOUT|EXPIRY|EXPIRATION|LIFETIME|LENGTH|LIMIT|PREFIX|AUDIENCE|ISSUER|SCOPES?"
    r"|COUNT|RATE|RATIO|THRESHOLD"
    r"|VERSION|COMMAND|CMD|HELPER|STORE|POLICY|DSN|CONNECTION_STRING|(?<!SECRET_)(?<!KEY_)ID)$"
    r"|(?:^|_)(?:SORT|CACHE|PARTITION|FOREIGN|PUBLIC|IDEMPOTENCY|ROUTING|OBJECT|PROJECT|ISSUE)_KEYS?$"
    r"|(?:^|_)(?:OLD|INIT|ORIG|ORIGINAL)_PWD$"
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


def names_a_secret(name: str) -> bool:
    """The credential itself, and not its file or another setting."""
    return is_credential(name) and not _SETTING.search(name.upper())


def concealed(variables: Mapping[str, str]) -> dict[str, str]:
    """Inputs or outputs for a reader. As short a value as "false" is a setting."""
    return {
        name: f"[masked:{name}]"
        if names_a_secret(name) and len(str(value)) > 5 and "[masked:" not in str(value)
        else value
        for name, value in variables.items()
    }
