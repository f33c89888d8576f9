"""Which of the runner's environment variables stay outside the sandbox."""

import re

_OURS = ("TOEDAC_DATABASE_URL", "TOEDAC_HOME")
# They name folders that are hidden or read-only inside.
_FOLDERS = ("TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR")
# KEY counts only in some places: git stops working without its GIT_CONFIG_KEY_0.
_CREDENTIAL = re.compile(
    r"SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY|TOKEN(_|$)"
    r"|(^|_)(AUTH|AUTHORIZATION|COOKIE|CREDS|DSN|JWT|PASS|PAT)(_|$)"
    r"|(^|_)KEYS?$|_PWD$|DATABASE_UR[IL]|CONNECTION_STRING",
    re.IGNORECASE,
)


def stays_outside(name: str) -> bool:
    return name in (*_OURS, *_FOLDERS) or name.startswith("PG") or bool(_CREDENTIAL.search(name))
