"""A text as a search sees it: sets of terms, and the part that the model reads.

Chinese has no spaces, so it is cut into pairs of characters. Stored documents depend on all of
this, so a change here needs a migration that rewinds the projection.
"""

import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from itertools import pairwise
from typing import Literal, NamedTuple
from zlib import crc32

from pgvector import SparseVector

from toedac.experience.diagnosis.masks import mask_particulars
from toedac.experience.diagnosis.salient import salient_lines

Kind = Literal["target", "error"]
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"([{_CJK}]+)|([^\W\d_{_CJK}]{{2,40}})")
_OTHER_SCRIPT = re.compile(r"[^\W\0-\u024f]")
_COMMON = frozenset(
    "an and are as at be by for from in is it its of on or that the to was with".split()  # noqa: SIM905
)
_TERMS = 10**9  # The most dimensions that a sparsevec can have.
_MOST_WORDS, _MOST_IN_LINES, _GOAL_LENGTH = 400, 200, 1000


class Text(NamedTuple):
    """Something to embed."""

    key: int
    kind: Kind
    text: str


class SearchDocument(NamedTuple):
    target: Text | None
    error: Text | None
    lines: list[int]
    """The words of the salient lines, and their pairs."""
    words: list[int]
    """The words of the whole text."""
    every: int
    """A term that all documents of this kind have, and which therefore counts them."""

    @property
    def latin(self) -> bool:
        """Whether the error is written in the Latin script alone."""
        return not (self.error and _OTHER_SCRIPT.search(self.error.text))

    @property
    def terms(self) -> list[int]:
        return list({self.every, *self.lines, *self.words})


def goal(target: str) -> SearchDocument:
    # The mark gives goals term counts of their own.
    found = [term(f"\0{word}") for word in words(target[:_GOAL_LENGTH])]
    return SearchDocument(goal_text(target), None, [], found[:_MOST_WORDS], term("\0"))


def case(target: str, error: str) -> SearchDocument:
    # The model reads only 128 tokens, and the cause is usually at the end, so the end goes first.
    salient = salient_lines(error)[::-1]
    tokens = [_tokens(line) for line in salient]
    in_lines = [t for line in tokens for t in (*line, *map(" ".join, pairwise(line)))]
    whole = "\n".join([target[:_GOAL_LENGTH], *error.splitlines()[::-1]])
    return SearchDocument(
        target=goal_text(target),
        # Paths and numbers would only distract the model. The terms keep what they say.
        error=_text("error", "\n".join(map(mask_particulars, salient))),
        lines=list(map(term, _telling(in_lines)[:_MOST_IN_LINES])),
        words=list(map(term, words(whole)[:_MOST_WORDS])),
        every=term(""),
    )


def goal_text(target: str) -> Text | None:
    return _text("target", target[:_GOAL_LENGTH])


def words(text: str) -> list[str]:
    return _telling(_tokens(text))


def term(word: str) -> int:
    return crc32(word.encode(errors="replace")) % _TERMS + 1


def sparse(weights: Mapping[int, float]) -> SparseVector:
    return SparseVector({term - 1: weight for term, weight in weights.items()}, _TERMS)


def _tokens(text: str) -> list[str]:
    found: list[str] = []
    for run, word in _TOKEN.findall(text.lower()):
        if run:
            found += [run[i : i + 2] for i in range(max(len(run) - 1, 1))]
        else:
            found.append(word)
    return found


def _telling(tokens: Iterable[str]) -> list[str]:
    return [token for token in dict.fromkeys(tokens) if token not in _COMMON]


def _text(kind: Kind, text: str) -> Text | None:
    digest = sha256(f"{kind}:{text}".encode(errors="replace")).digest()
    return Text(int.from_bytes(digest[:8], signed=True), kind, text) if text else None
