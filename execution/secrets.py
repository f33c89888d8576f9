"""Keeping secrets out of the log, which cannot be edited later.

A secret is replaced by a placeholder that names it, and is put back only to run a command.
"""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from toedac.domain.errors import BadInput
from toedac.domain.spec import TaskSpec, Written
from toedac.domain.state import TaskState
from toedac.domain.text import clean, readable, unpack_path
from toedac.execution.processes.spool import Captured

_PLACEHOLDER = r"\[masked:[\w.-]+\]"
_SHAPES: tuple[str, ...] = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,\\-]{0,16000}?(?:-----END [A-Z ]+-----|\Z)",
    r"(?<![A-Za-z0-9])(?:"
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{30,}"
    r"|sk-(?=[\w-]*[A-Z0-9])[\w-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{10,}|npm_[A-Za-z0-9]{36}"
    r"|toedac_[0-9a-f]{48}|pypi-AgE[\w-]{30,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
    r"(?<=Bearer )[\w.~+/-]{20,}=*",
)
_URL_PASSWORD = r"(?P<keep>://[^\s:/@]{0,100}:)(?P<password>[^\s/@$\[\]{}<>\"']{1,200})(?=@)"
# Colour codes often stand right before a token, and their closing "m" would hide its start.
_SHAPES += (r"(?<=\dm)" + _SHAPES[1].removeprefix("(?<![A-Za-z0-9])"),)
# How a token of each shape begins. Looking for these is far faster than trying every position.
_OPENINGS = (
    *(b"-----BEGIN ", b"ghp_", b"gho_", b"ghu_", b"ghs_", b"ghr_", b"github_pat_", b"glpat-"),
    *(b"hf_", b"sk-", b"sk_", b"rk_", b"AKIA", b"ASIA", b"AIza", b"xox", b"npm_", b"pypi-AgE"),
    *(b"eyJ", b"Bearer ", b"://"),
)
_SHORTEST_VARIANT = 8
# Keys of a task whose values are names. A secret such as "test" must not rename an action.
_NAMES = (
    "id",
    "needs",
    "outputs",
    "secrets",
    "call",
    "class",
    "escalate",
    "task",
    "review",
    "name",
    "key",
    "model",
    "output",
    "direction",
)


class Unrevealable(Exception):
    """Text needs a secret that this runner does not have."""


class Vault:
    def __init__(
        self, names: Sequence[str], environment: Mapping[str, str], optional: Sequence[str] = ()
    ) -> None:
        self.names = tuple(names)
        self.missing = [name for name in names if not environment.get(name)]
        self._environment = environment
        self._values: dict[bytes, bytes] = {}
        for name in (*names, *optional):
            for suffix, value in _variants(environment.get(name, "")).items():
                self._values[f"[masked:{name}{suffix}]".encode()] = os.fsencode(value)
        self._placeholders = {value: key for key, value in reversed(self._values.items())}
        # These are masked, and never put back into a command.
        for name in set(optional) - set(names):
            self._values = {
                k: v
                for k, v in self._values.items()
                if not re.match(rf"\[masked:{re.escape(name)}[].]", k.decode())
            }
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

    def finds_secret(self, content: bytes) -> bool:
        """Whether masking would change it."""
        for opening in _OPENINGS:
            place, skip = -1, len(opening) if opening == b"Bearer " else 0
            while (place := content.find(opening, place + 1)) >= 0:
                if (found := self._pattern.match(content, place + skip)) and found[0][:1] != b"[":
                    return True
        return any(value in content for value in self._placeholders)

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

    def scrub(self, text: str) -> str:
        """Any string as text for an event."""
        return self.text(clean(text).encode())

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


def vault_of(
    spec: TaskSpec, library: Mapping[str, Written], sources: Iterable[str | None] = ()
) -> Vault:
    """For a task and its descendants. Tokens that were masked are read again from ``sources``."""
    specs = (spec, *(written.spec for written in library.values()))
    keys = [each.reasoner.key for each in specs if each.reasoner and each.reasoner.key]
    names = list(dict.fromkeys(name for each in specs for name in each.secrets))
    # A sandboxed command could write a placeholder, so its vault knows no other variable.
    sandboxed = any(each.grant.sandbox for each in specs)
    known = {k: v for k, v in os.environ.items() if not sandboxed or k in (*names, *keys)}
    vault = Vault(names, known, keys)
    for source in filter(None, sources):
        path = Path(unpack_path(source))
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= 4 * 2**20:
                vault.mask(path.read_bytes().replace(b"\0", b"").decode(errors="replace"))
    return vault


def vault_for(state: TaskState) -> Vault:
    sources = {state.source, *(written.source for written in state.library.values())}
    return vault_of(state.spec, state.library, sources)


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
    raw = os.fsencode(value)
    forms = {
        ".url": quote(raw, safe=""),
        ".path": quote(raw),
        ".form": quote_plus(raw),
        ".json": json.dumps(value)[1:-1],
        ".base64": b64encode(raw).decode(),
        # Inside longer text it can start at three offsets, and its edges mix with its neighbours.
        **{
            f".base64-{n}": b64encode(raw[n : len(raw) - (len(raw) - n) % 3]).decode()
            for n in range(3)
        },
        **{f".line{n}": line.strip() for n, line in enumerate(value.splitlines(), 1)},
    }
    long_enough = {k: form for k, form in forms.items() if len(form) >= _SHORTEST_VARIANT}
    return {"": value} | {k: form for k, form in long_enough.items() if form != value}
