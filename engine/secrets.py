"""Keeping secrets out of the log, which cannot be edited later.

A secret is replaced by a placeholder that names it, and is put back only to run a command.
"""

import json
import os
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from toedac.domain.errors import BadInput
from toedac.domain.spec import TaskSpec
from toedac.domain.state import TaskState
from toedac.domain.text import readable, unpack_path
from toedac.engine.processes.spool import Captured

_PLACEHOLDER = r"\[masked:[\w.-]+\]"
_SHAPES: tuple[str, ...] = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,\\-]{0,16000}?(?:-----END [A-Z ]+-----|\Z)",
    r"(?<![A-Za-z0-9])(?:"
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{30,}"
    r"|sk-(?=[\w-]*[A-Z0-9])[\w-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{10,}|npm_[A-Za-z0-9]{36}"
    r"|pypi-AgE[\w-]{30,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
    r"(?<=Bearer )[\w.~+/-]{20,}=*",
)
_URL_PASSWORD = r"(?P<keep>://[^\s:/@]{0,100}:)(?P<password>[^\s/@$\[\]{}<>\"']{1,200})(?=@)"
# Colour codes often stand right before a token, and their closing "m" would hide its start.
_SHAPES += (r"(?<=\dm)" + _SHAPES[1].removeprefix("(?<![A-Za-z0-9])"),)
_SHORTEST_VARIANT = 8
# Keys of a task whose values are names. A secret such as "test" must not rename an action.
_NAMES = ("id", "needs", "outputs", "secrets", "call", "class", "escalate")


class Unrevealable(Exception):
    """Text needs a secret that this runner does not have."""


class Vault:
    def __init__(self, names: Sequence[str], environment: Mapping[str, str]) -> None:
        self.names = tuple(names)
        self.missing = [name for name in names if not environment.get(name)]
        self._environment = environment
        self._values: dict[bytes, bytes] = {}
        for name in names:
            for suffix, value in _variants(environment.get(name, "")).items():
                self._values[f"[masked:{name}{suffix}]".encode()] = os.fsencode(value)
        self._placeholders = {value: key for key, value in reversed(self._values.items())}
        literals = [re.escape(value) for value in sorted(self._placeholders, key=len, reverse=True)]
        shapes = [shape.encode() for shape in (*_SHAPES, _URL_PASSWORD)]
        self._pattern = re.compile(b"|".join([_PLACEHOLDER.encode(), *literals, *shapes]))
        self._margin = max((200, *map(len, self._placeholders)))

    def require_all(self) -> None:
        if self.missing:
            names = ", ".join(self.missing)
            raise BadInput(f"the task needs the secret {names}; set it in the environment")

    def mask_bytes(self, content: bytes) -> bytes:
        return self._pattern.sub(self._placeholder, content)

    def mask(self, text: str) -> str:
        masked = self.mask_bytes(text.encode(errors="surrogatepass"))
        return masked.decode(errors="backslashreplace")

    def mask_output(self, captured: Captured) -> bytes:
        if captured.whole:
            return self.mask_bytes(captured.head)
        # Half a secret may stand at the cut, where it would not be recognised.
        head = self.mask_bytes(captured.head)[: -self._margin]
        tail = self.mask_bytes(captured.tail)[self._margin :]
        left_out = captured.size - len(captured.head) - len(captured.tail) + 2 * self._margin
        return head + f"\n[… {left_out:,} bytes left out …]\n".encode() + tail

    def text(self, content: bytes) -> str:
        """Bytes as text for an event. Removing colour codes may join a secret, so mask again."""
        return self.mask(readable(self.mask_bytes(content)))

    def reveal(self, text: str) -> str:
        return re.sub(_PLACEHOLDER, self._value, text) if "[masked:" in text else text

    def _placeholder(self, match: re.Match[bytes]) -> bytes:
        found = match[0]
        if found in self._placeholders:
            return self._placeholders[found]
        if found.startswith(b"[masked:"):
            return found
        token, kept = match["password"] or found, match["keep"] or b""
        short = sha256(token).hexdigest()[:4]  # Tells tokens apart; too short to confirm a guess.
        key = self._placeholders.get(token) or f"[masked:token-{short}]".encode()
        self._values.setdefault(key, token)
        return (self.mask_bytes(kept) if kept else b"") + key

    def _value(self, match: re.Match[str]) -> str:
        key = match[0].encode()
        if key not in self._values:
            self.mask("\n".join(self._environment.values()))  # A token may be in any variable.
        if key not in self._values:
            raise Unrevealable(
                f"{match[0]} stands for a secret, which is not stored; "
                "put it in an environment variable and resume"
            )
        return os.fsdecode(self._values[key])


def vault_for(state: TaskState) -> Vault:
    """For a later session. Tokens that were masked in the task are read from its file again."""
    vault = Vault(state.spec.secrets, os.environ)
    source = Path(unpack_path(state.source or ""))
    with suppress(OSError):
        if source.is_file() and source.stat().st_size <= 4 * 2**20:
            vault.mask(source.read_bytes().replace(b"\0", b"").decode(errors="replace"))
    return vault


def mask_task(spec: TaskSpec, vault: Vault) -> TaskSpec:
    def mask(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            free = key in ("inputs", "with")
            return {k: mask(v, "with" if free else k) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [mask(item, key) for item in value]
        return vault.mask(value) if isinstance(value, str) and key not in _NAMES else value

    data = spec.model_dump(exclude_defaults=True)
    return TaskSpec.model_validate(mask(data))


def _variants(value: str) -> dict[str, str]:
    """A secret, and the forms in which programs commonly print it."""
    if not value:
        return {}
    forms = {
        ".url": quote(os.fsencode(value), safe=""),
        ".json": json.dumps(value)[1:-1],
        ".base64": b64encode(os.fsencode(value)).decode(),
        **{f".line{n}": line.strip() for n, line in enumerate(value.splitlines(), 1)},
    }
    long_enough = {k: form for k, form in forms.items() if len(form) >= _SHORTEST_VARIANT}
    return {"": value} | {k: form for k, form in long_enough.items() if form != value}
