"""Which of the runner's environment variables stay outside the sandbox."""

from toedac.domain.variables import is_credential

_OURS = ("TOEDAC_DATABASE_URL", "TOEDAC_HOME")
# They name folders that are hidden or read-only inside.
_FOLDERS = ("TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR")


def stays_outside(name: str) -> bool:
    return name in (*_OURS, *_FOLDERS) or name.startswith("PG") or is_credential(name)
