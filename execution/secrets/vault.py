"""Keeping secrets out of the log, which cannot be edited later.

A secret is replaced by a placeholder that names it, and is put back only to run a command.
One that is an input or an output has no other source than the log. It is stored there, and hidden
in all that is only read: output, evidence and prompts.
"""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any
from urllib.parse import quote, quote_plus

from toedac.domain.errors import BadInput
from toedac.domain.spec import TaskSpec, Written
from toedac.domain.state import TaskState
from toedac.domain.text import clean, unpack_path
from toedac.domain.variables import RESERVED, names_a_secret
from toedac.execution.processes.spool import Captured
from toedac.execution.secrets.credentials import credentials_in, labelled, surroundings
from toedac.execution.secrets.shapes import SHAPES, shaped_secrets
from toedac.storage.files.bounded import DOCUMENT, read_path
from toedac.storage.files.decoding import decode, readable, unicode_form

_PLACEHOLDER = r"\[masked:[\w.-]+\]"
_PLACEHOLDERS = re.compile(_PLACEHOLDER.encode())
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
        self,
        names: Sequence[str],
        environment: Mapping[str, str],
        optional: Sequence[str] = (),
        sealed: bool = False,
    ) -> None:
        """The ``optional`` names are masked, and never put back into a command.

        A sandboxed command could write a placeholder. So if the vault is ``sealed``, what is not
        among the ``names`` is put back only once it has been met in a text.
        """
        self.names = tuple(names)
        self.missing = [name for name in names if not environment.get(name)]
        self._environment = {k: v for k, v in environment.items() if k in names or not sealed}
        declared = _forms((name, environment.get(name, "")) for name in names)
        keys = _forms((name, environment.get(name, "")) for name in optional if name not in names)
        others = list(credentials_in({k: v for k, v in environment.items() if k not in optional}))
        found = _forms(((each.name, each.value) for each in others if not each.common), False)
        plain = {f"[masked:{e.name}]".encode(): os.fsencode(e.value) for e in others if e.common}
        self._values = declared if sealed else plain | found | declared
        self._named = {value: key for key, value in reversed([*declared.items(), *keys.items()])}
        self._placeholders = {value: key for key, value in reversed(found.items())} | self._named
        self._common = [each for each in others if each.common]
        self._labelled = labelled(self._common) if self._common else None
        self._margin = max((200, *map(len, self._placeholders)))
        self._hidden = self._placeholders
        self._copied: dict[bytes, bytes] = {}
        self._noted: set[tuple[str, str]] = set()
        self._sealed, self._noting = sealed, Lock()

    def note(self, variables: Mapping[str, str]) -> None:
        """From now on, hide the credentials among a task's own variables."""
        with self._noting:  # Children run in threads.
            new = {k: v for k, v in variables.items() - self._noted if not RESERVED.fullmatch(k)}
            self._noted.update(new.items())
            if not (new and (met := list(credentials_in(new)))):
                return
            found = _forms(((each.name, each.value) for each in met if not each.common), False)
            self._hidden = {value: key for key, value in reversed(found.items())} | self._hidden
            self._margin = max((self._margin, *map(len, found.values())))
            self._common += (each for each in met if each.common)
            self._labelled = labelled(self._common) if self._common else None
            if not self._sealed:  # A model may copy a placeholder into a fix.
                self._copied.update(found)

    def require_all(self) -> None:
        if self.missing:
            names = ", ".join(self.missing)
            raise BadInput(f"the task needs the secret {names}; set it in the environment")

    def hide(self, content: bytes) -> bytes:
        """For what is only read."""
        return self._replace(content, self._hidden)

    def _replace(self, content: bytes, known: Mapping[bytes, bytes]) -> bytes:
        pieces: list[bytes] = []
        place = 0
        for start, end, shaped in _secrets_in(content, known):
            pieces += content[place:start], self._placeholder(content[start:end], shaped)
            place = end
        return b"".join((*pieces, content[place:]))

    @property
    def sought(self) -> list[bytes]:
        """All that decides whether it finds a secret."""
        return [*sorted(self._placeholders), *(shape.pattern for shape in SHAPES)]

    def finds_secret(self, content: bytes) -> bool:
        """Whether masking would change it."""
        return any(_secrets_in(content, self._placeholders))

    def mask(self, text: str) -> str:
        """For what may be needed again, which ``reveal`` gives back."""
        masked = self._replace(text.encode(errors="surrogatepass"), self._placeholders)
        return masked.decode(errors="backslashreplace")

    def mask_output(self, captured: Captured) -> bytes:
        if captured.whole:
            return self._mask_printed(captured.head)
        # Half a secret may stand at the cut, where it would not be recognised.
        head = self._mask_printed(captured.head)[: -self._margin]
        tail = self._mask_printed(captured.tail)[self._margin :]
        left_out = captured.size - len(captured.head) - len(captured.tail) + 2 * self._margin
        return head + f"\n[… {left_out:,} bytes left out …]\n".encode() + tail

    def settled(self, content: bytes) -> int:
        """How much of a growing output can be masked now: whole lines, and no secret's start."""
        end = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
        lines = content[:end]
        starts = [start for start, stop in shaped_secrets(lines) if stop == end]
        for value in self._hidden:
            cuts = (found.end() for found in re.finditer(rb"[\r\n](?!\Z)", value))
            starts += (end - cut for cut in cuts if lines.endswith(value[:cut]))
        return self.settled(content[: min(starts)]) if starts else end

    def text(self, content: bytes) -> str:
        """Bytes as text for an event. Removing colour codes may join a secret, so mask again."""
        return self.hide(readable(self.hide(content)).encode()).decode(errors="backslashreplace")

    def scrub(self, text: str) -> str:
        """Any string as text for an event."""
        return self.text(clean(text).encode())

    def reveal(self, text: str) -> str:
        return re.sub(_PLACEHOLDER, self._value, text) if "[masked:" in text else text

    def _mask_printed(self, content: bytes) -> bytes:
        """Output is never run again, so a password that is a common word can be hidden too."""
        masked = self.hide(content)
        if self._labelled is None:
            return masked
        return self._labelled.sub(lambda m: m[0].removesuffix(m["secret"]) + b"[masked]", masked)

    def _placeholder(self, secret: bytes, shaped: bool) -> bytes:
        if secret in self._named:
            return self._named[secret]
        # What has a shape is masked alike in every environment, so a later session can find it.
        key = None if shaped else self._placeholders.get(secret)
        if not (key or shaped) and secret in self._hidden:
            return self._hidden[secret]
        short = sha256(secret).hexdigest()[:4]  # Tells tokens apart; too short to confirm a guess.
        key = key or f"[masked:token-{short}]".encode()
        self._values.setdefault(key, secret)
        return key

    def _value(self, match: re.Match[str]) -> str:
        key = match[0].encode()
        if key not in self._values:
            self.mask("\n".join(self._environment.values()))  # A token may be in any variable.
        if not (value := self._values.get(key) or self._copied.get(key)):
            name = re.split(r"[:.\]]", match[0])[1]
            where = (
                "an environment variable" if name.startswith("token-") else f"the variable {name}"
            )
            raise Unrevealable(
                f"{match[0]} stands for a secret, which is not stored; put it in {where} and resume"
            )
        return os.fsdecode(value)


def vault_of(
    spec: TaskSpec, library: Mapping[str, Written], sources: Iterable[str | None] = ()
) -> Vault:
    """For a task and its descendants. Tokens that were masked are read again from ``sources``."""
    specs = (spec, *(written.spec for written in library.values()))
    keys = [each.reasoner.key for each in specs if each.reasoner and each.reasoner.key]
    names = list(dict.fromkeys(name for each in specs for name in each.secrets))
    vault = Vault(names, surroundings(), keys, sealed=any(each.grant.sandbox for each in specs))
    for source in filter(None, sources):
        path = Path(unpack_path(source))
        with suppress(OSError, BadInput):
            if path.is_file():
                content = read_path(path, DOCUMENT)
                vault.mask(decode(content, unicode_form(content)))
    return vault


def taskless_vault() -> Vault:
    """For text that belongs to no task."""
    return Vault((), surroundings())


def vault_for(state: TaskState) -> Vault:
    sources = {state.source, *(written.source for written in state.library.values())}
    sources.update(state.heritage.sources if state.heritage else ())
    return vault_of(state.spec, state.library, sources)


def stored_in_clear(specs: Iterable[TaskSpec]) -> list[str]:
    """The inputs and outputs of masked tasks that look like credentials."""
    names: list[str] = []
    for spec in specs:
        actions = (*spec.plan, *spec.offers)
        given = [{k: str(v) for k, v in action.arguments.items()} for action in actions]
        for values in (spec.inputs, *given):
            own = {k: v for k, v in values.items() if not re.match(r"\$|.*\[masked:", v)}
            names += (c.name.partition(".")[0] for c in credentials_in(own) if not c.common)
        names += (name for action in actions for name in action.outputs if names_a_secret(name))
    return list(dict.fromkeys(names))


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


def _secrets_in(content: bytes, known: Iterable[bytes]) -> Iterator[tuple[int, int, bool]]:
    """In order: where each begins and ends, and whether it has a known shape."""
    spans = [(*span, True) for span in shaped_secrets(content)]
    for value in filter(content.__contains__, known):
        spans += ((*found.span(), False) for found in re.finditer(re.escape(value), content))
    if not spans:
        return
    done = {found.span() for found in _PLACEHOLDERS.finditer(content)}
    spans += ((*span, False) for span in done)
    place = 0
    for start, end, shaped in sorted(spans, key=lambda s: (s[0], -s[1], not s[2])):
        if end > place and (start, end) not in done:
            yield max(start, place), end, shaped
        place = max(place, end)


def _forms(secrets: Iterable[tuple[str, str]], declared: bool = True) -> dict[bytes, bytes]:
    """By placeholder. Of a key file that was not declared, only the random lines are secret."""
    return {
        f"[masked:{name}{suffix}]".encode(): os.fsencode(form)
        for name, value in secrets
        for suffix, form in _variants(value).items()
        if declared or not suffix.startswith(".line") or (len(form) >= 20 and " " not in form)
    }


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
