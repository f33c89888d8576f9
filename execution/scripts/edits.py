"""Changes to a script's text, by position."""

from collections.abc import Iterator
from contextlib import contextmanager


class Edits:
    """Those at one position keep the order in which they were made."""

    def __init__(self) -> None:
        self._made: list[tuple[int, int, str]] = []

    def put(self, start: int, end: int, text: str) -> None:
        self._made.append((start, end, text))

    @contextmanager
    def between(self, start: int, end: int, texts: tuple[str, str] | None) -> Iterator[None]:
        """Puts two texts around a part, and around the edits that are made meanwhile."""
        if texts:
            self.put(start, start, texts[0])
        yield
        if texts:
            self.put(end, end, texts[1])

    def apply(self, text: str, opening: str, special: str) -> str:
        """In what is added, the ``special`` characters get a backslash."""
        escapes = str.maketrans({character: f"\\{character}" for character in special})
        pieces, position = [opening.translate(escapes)], 0
        for start, end, added in sorted(self._made, key=lambda edit: edit[0]):
            pieces += [text[position:start], added.translate(escapes)]
            position = end
        return "".join([*pieces, text[position:]])
