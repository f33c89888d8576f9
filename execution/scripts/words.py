"""The words of a script: quotes, expansions and here-documents."""

import re
from abc import ABC, abstractmethod
from typing import NoReturn

from toedac.execution.scripts.tree import Block, Redirect, Substitution, Word

_PLAIN = re.compile(r"""[^ \t\n;&|<>()'"\\`$]+""")
_PLAIN_INSIDE = re.compile(r"""[^'"\\`$(){}\[\]]+|.""", re.DOTALL)
_PARAMETER = re.compile(r"\$(?:[A-Za-z_]\w*|[\d?$!#@*-])", re.ASCII)
_SINGLE = re.compile(r"'([^']*)'")
_ESCAPED = re.compile(r"\$'((?:[^'\\]|\\.)*)'", re.DOTALL)
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_LINE = re.compile(r"[^\n]*\n?")
_JOINED_LINE = re.compile(r"(?:[^\n\\]|\\.?)*\n?", re.DOTALL)
_OPENS_ARRAY = re.compile(r"\w+\+?=")


class NotAScript(ValueError):
    """The text is no script, or none that this parser knows."""


class WordReader(ABC):
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.needs_bash: str | None = None
        """The first piece of syntax that only bash has."""
        self.awaited: list[Redirect] = []
        """Here-documents that begin on the next line."""

    @abstractmethod
    def block(self) -> Block: ...

    def fail(self, problem: str = "") -> NoReturn:
        found = self.text[self.at :].split(maxsplit=1)
        problem = problem or (f"unexpected {found[0][:20]}" if found else "it ends too early")
        raise NotAScript(f"line {self.text.count(chr(10), 0, self.at) + 1}: {problem}")

    def bash(self, syntax: str) -> None:
        self.needs_bash = self.needs_bash or syntax

    def sees(self, *starts: str) -> bool:
        return self.text.startswith(starts, self.at)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def skip(self, lines: bool = False) -> None:
        """Blanks and a comment; with ``lines``, also line ends and their here-documents."""
        while self.take(_BLANKS) and lines and self.sees("\n"):
            self.at += 1
            awaited, self.awaited = self.awaited, []
            for redirect in awaited:
                redirect.document = self._document(redirect)

    def word(self) -> Word | None:
        word = Word(self.at, self.at)
        while self.at < len(self.text):
            if plain := self.take(_PLAIN):
                word.text += plain[0]
                word.bare += plain[0]
            elif self.sees("\\\n"):
                self.at += 2
                continue
            elif self._special(word):
                word.bare += "\0"
            else:
                break
            word.end = self.at
        return word if word.bare else None

    def arithmetic(self) -> Word | None:
        """`(( … ))`, unless the brackets turn out to open two subshells."""
        word = Word(self.at, self.at)
        self.at += 2
        try:
            self._until(")", word)
        except NotAScript:
            self.at = word.start
        if self.at == word.start or not self.sees(")"):
            self.at = word.start
            return None
        word.end = self.at = self.at + 1
        word.text = self.text[word.start + 2 : word.end - 2]
        return word

    def _special(self, word: Word) -> bool:
        start = self.at
        if self.sees("<(", ">("):
            self.bash(self.text[start : start + 2])
            self._substitute(word)
        elif self.sees("(") and _OPENS_ARRAY.fullmatch(word.bare):
            self.bash("=(")
            self._array(word)
        elif self.sees("(") and word.bare.endswith(tuple("?*+@!")):
            self.bash(word.bare[-1] + "(")
            self.at += 1
            self._until(")", word)
        else:
            return self._quote(word) or self._expansion(word)
        word.text += self.text[start : self.at]
        return True

    def _array(self, word: Word) -> None:
        self.at += 1
        self.skip(lines=True)
        while not self.sees(")"):
            item = self.word() or self.fail()
            word.expansions += item.expansions
            word.scripts += item.scripts
            self.skip(lines=True)
        self.at += 1

    def _quote(self, word: Word) -> bool:
        if self.sees("\\"):
            word.text += self.text[self.at + 1 : self.at + 2] or "\\"
            self.at = min(self.at + 2, len(self.text))
        elif self.sees("'", "$'"):
            if self.sees("$"):
                self.bash("$'…'")
            quoted = self.take(_SINGLE) or self.take(_ESCAPED) or self.fail("a ' is not closed")
            word.text += quoted[1]
            if quoted[0].startswith("$") and "\\" in quoted[1]:
                word.expansions.append(quoted[0])
        elif self.sees('"'):
            self.at += 1
            while not self.sees('"'):
                if self.at >= len(self.text):
                    self.fail('a " is not closed')
                self._quoted_part(word)
            self.at += 1
        else:
            return False
        return True

    def _quoted_part(self, word: Word) -> None:
        if self.sees("\\\n", '\\"', "\\\\", "\\$", "\\`"):
            word.text += self.text[self.at + 1].strip("\n")
            self.at += 2
        elif not self._expansion(word, quoted=True):
            word.text += (self.take(_PLAIN_INSIDE) or self.fail())[0]

    def _expansion(self, word: Word, quoted: bool = False) -> bool:
        start = self.at
        if not self.sees("$", "`"):
            return False
        if self.sees("`"):
            self._backquotes(word)
        elif self.sees("${"):
            self.at += 2
            self._until("}", word, quoted)
        elif self.sees("$("):
            self.at += 1
            if self.sees("((") and (inner := self.arithmetic()):
                word.expansions += inner.expansions
                word.scripts += inner.scripts
            else:
                self.at = start
                self._substitute(word)
        elif not self.take(_PARAMETER):
            self.at += 1
        word.text += self.text[start : self.at]
        if self.at > start + 1:
            word.expansions.append(self.text[start : self.at])
        return True

    def _substitute(self, word: Word) -> None:
        opening, start = self.text[self.at : self.at + 2], self.at + 2
        self.at, outer, self.awaited = start, self.awaited, []
        block = self.block()
        if not self.sees(")"):
            self.fail()
        word.scripts.append(Substitution(start, self.at, opening, block))
        self.at, self.awaited = self.at + 1, outer + self.awaited

    def _backquotes(self, word: Word) -> None:
        inside = self.take(_BACKQUOTED) or self.fail("a ` is not closed")
        if re.search(r'\\[`$\\"]', inside[1]):  # The shell runs another text than is written.
            return
        whole, outer = self.text, self.awaited
        self.text, self.at, self.awaited = whole[: inside.end(1)], inside.start(1), []
        try:
            word.scripts.append(Substitution(*inside.span(1), "`", self.block()))
            if self.at < len(self.text):
                self.fail()
        finally:
            self.text, self.at, self.awaited = whole, inside.end(), outer

    def _until(self, closing: str, word: Word, quoted: bool = False) -> None:
        """Read past a closing bracket, and keep the expansions on the way."""
        inner = Word(self.at, self.at, expansions=word.expansions, scripts=word.scripts)
        while not self.sees(closing):
            if quoted and self.sees("'") and not self._closed_before("}"):
                self.at += 1
            elif not (self._quote(inner) or self._expansion(inner, quoted)):
                part = self.take(_PLAIN_INSIDE) or self.fail(f"a {closing} is missing")
                if part[0] == "(" and closing == ")":
                    self._until(")", word)
        self.at += 1

    def _closed_before(self, bracket: str) -> bool:
        return 0 <= self.text.find("'", self.at + 1) < self.text.find(bracket, self.at)

    def _document(self, redirect: Redirect) -> Word:
        body, quoted = Word(self.at, self.at), "\0" in redirect.target.bare
        while line := (self.take(_LINE if quoted else _JOINED_LINE) or self.fail())[0]:
            line = line.lstrip("\t") if redirect.operator == "<<-" else line
            if line.removesuffix("\n") == redirect.target.text:
                break
            body.end = self.at
        whole, after = self.text, self.at
        if quoted:
            body.text = whole[body.start : body.end]
            return body
        self.text, self.at = whole[: body.end], body.start
        try:
            while self.at < body.end:
                self._quoted_part(body)
        finally:
            self.text, self.at = whole, after
        return body
