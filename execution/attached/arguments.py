"""A command line as it is stored: without the passwords and tokens that its arguments give."""

import re
import shlex
from collections.abc import Iterator, Sequence

from toedac.execution.secrets.credentials import Credential, credentials_in, hold

# Only such a name makes a secret of the next word, or of one that could be an ordinary word.
_SURE = re.compile(r"(?:password|passwd|passphrase|secret|token|api[-_]?key)$", re.I)
_OPTION = re.compile(r"--?(?!(?:no|ask|show|prompt)-)(\w[\w-]*)")
_NUMBERING = re.compile(r"[\d-]*(?:-decoded)?$")
_ASSIGNMENT = re.compile(r"-{0,2}([\w.-]{1,60})=(.+)", re.DOTALL)


def masked_line(words: Sequence[str]) -> str:
    """A vault that is made afterwards hides those secrets elsewhere too, and can put them back."""
    quoted = []
    for before, word in zip(("", *words), words, strict=False):
        text = shlex.quote(word)
        for secret in _given(before, word):
            hold(name := "argument_" + re.sub(r"\W", "_", secret.name), secret.value)
            written = secret.value.replace("'", "'\"'\"'")  # As it stands within quotes.
            placeholder = f"[masked:{hold(name, written)}]"
            start = "" if word == secret.value else "(?<=[=:'\"])"
            text = re.sub(rf"{start}{re.escape(written)}(?![\w-])", placeholder, text)
        quoted.append(text)
    return " ".join(quoted)


def _given(before: str, word: str) -> Iterator[Credential]:
    named = {}
    if (option := _OPTION.fullmatch(before)) and _SURE.search(option[1]) and word[:1] != "-":
        named[option[1]] = word
    elif assigned := _ASSIGNMENT.fullmatch(word):
        named[assigned[1]] = assigned[2]
    for values in ({re.sub(r"\W", "_", k): v for k, v in named.items()}, {"word": word}):
        for found in credentials_in(values):
            name = _NUMBERING.sub("", found.name.rpartition(".")[2])
            if _SURE.search(name) or not found.common:
                yield found._replace(name=name)
