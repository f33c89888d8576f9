"""The programs that a command ran, and in which folder each ran: an error's paths start there.

It reads `cd`, `make -C`, the scripts that the command names, and what make and npm print.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from toedac.experience.fixes.words import option_values
from toedac.storage.files.looking import bytes_of, text_of, within

SHELLS = ("sh", "bash", "dash", "zsh", "ksh", ".", "source")
_MOST_TEXT, _MOST_SCRIPTS = 20_000, 5
_FOLDER_OPTIONS = {
    **dict.fromkeys(("make", "gmake"), ("-C", "--directory")),
    **dict.fromkeys(("git", "ninja", "go", "meson"), ("-C",)),
    "npm": ("--prefix",),
    "pnpm": ("-C", "--dir"),
    "yarn": ("--cwd",),
}
_LEADING = re.compile(
    r"\w+=.*|[!{}]|if|then|else|elif|fi|do|done|while|exec|env|time|nice|nohup|timeout|\d+[smh]?",
    re.DOTALL,
)
_REDIRECTS = ("<", ">", ">>", "&>", "&>>", ">|")
_SETTINGS = ("set", "export", "umask", "trap")
_OWN_FOLDER = re.compile(r"""\$\(dirname (?:-- )?"?\$(?:0|\{0\}|\{?BASH_SOURCE(?:\[0\])?\}?)"?\)""")
_MAKE = re.compile(
    r"^g?make(?:\[\d+\])?: (?:(?P<move>Entering|Leaving) directory ['`](?P<folder>.*)'"
    r"|\*\*\* (?:\[(?P<file>[^:\n]+):(?P<line>\d{1,9}): )?)",
    re.MULTILINE,
)


class Call(NamedTuple):
    folder: Path | None
    """None if it cannot be told."""
    words: tuple[str, ...] = ()
    """A redirection is a call of its own, such as ("<", "a.txt")."""
    opened: bool = False
    """Whether it runs a script or a recipe whose own calls follow."""

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def script(self) -> Path | None:
        """The file that it runs, by its path or through a shell."""
        if self.folder is None or not self.words:
            return None
        if self.words[0] in SHELLS or self.program in SHELLS:
            name = next((word for word in self.words[1:] if word[:1] != "-"), None)
            return self.folder / name if name and "-c" not in self.words else None
        return self.folder / self.words[0] if "/" in self.words[0] else None

    def option(self, *names: str) -> str | None:
        return next(option_values(self.words, *names), None)


def calls_of(command: str, output: str, workspace: Path) -> list[Call]:
    reader = _Reader(workspace)
    calls = list(reader.calls(command, workspace)) or [Call(workspace)]
    for runners, inner in (("npm pnpm yarn", reader.echoed), ("make gmake cmake", reader.recipe)):
        outer = [c for c in calls if not c.opened and c.program in ("", *runners.split())]
        if outer and (found := inner(output, _only([call.folder for call in outer]))):
            calls = [*(call._replace(opened=True) for call in calls), *found]
    return calls


def folder_of(calls: Sequence[Call], about: str = "") -> Path | None:
    """Where the call ran that names this text, or else all of them. None unless that is sure."""
    innermost = [call for call in calls if not call.opened]
    naming = [call for call in innermost if about and any(about in word for word in call.words)]
    programs = [call for call in innermost if call.program not in _REDIRECTS]
    return _only([call.folder for call in naming or programs or innermost])


def _only(folders: list[Path | None]) -> Path | None:
    return folders[0] if len(set(folders)) == 1 else None


class _Reader:
    def __init__(self, workspace: Path) -> None:
        self._workspace, self._scripts = workspace, _MOST_SCRIPTS

    def calls(self, text: str, folder: Path | None) -> Iterator[Call]:
        outer: list[Path | None] = []
        for words, ending in _split(text):
            while words and _LEADING.fullmatch(words[0]):
                words = words[1:]
            if words[:1] in (["cd"], ["pushd"], ["popd"]):
                folder = _entered(folder, words[1:])
            elif words and words[0] not in _SETTINGS:
                yield from self._opened(Call(folder, tuple(words)))
            for mark in ending:
                if mark == "(":
                    outer.append(folder)
                elif mark == ")" and outer:
                    folder = outer.pop()

    def _opened(self, call: Call) -> Iterator[Call]:
        """Its redirections stay with the shell, wherever the program goes."""
        pairs = [pair for pair in pairwise(call.words) if pair[0] in _REDIRECTS]
        yield from (Call(call.folder, pair) for pair in pairs)
        for index in reversed(range(len(call.words) - 1)):
            if call.words[index] in _REDIRECTS:
                call = call._replace(words=call.words[:index] + call.words[index + 2 :])
        if (name := call.option(*_FOLDER_OPTIONS.get(call.program, ()))) is not None:
            call = call._replace(folder=_entered(call.folder, [name]))
        text = call.option("-c") if call.program in SHELLS else None
        if not text and self._scripts and (script := call.script) and self._is_ours(script):
            self._scripts -= 1
            head = bytes_of(script, 80).partition(b"\n")[0]
            if call.words[0] in SHELLS or re.match(rb"#!.*sh\b", head):
                text = _OWN_FOLDER.sub(lambda _: str(script.parent), text_of(script))
        inner = list(self.calls(text, call.folder)) if text else []
        if not inner and self._moves(call):
            inner = [Call(None)]
        yield from (call._replace(opened=bool(inner)), *inner)

    def _moves(self, call: Call) -> bool:
        """Whether it runs a program, in Python for example, that changes its own folder."""
        files = [call.folder / word for word in call.words[:2] if call.folder]
        texts = [text_of(file) for file in files if file.suffix and self._is_ours(file)]
        return any("chdir(" in text for text in (*call.words, *texts))

    def _is_ours(self, file: Path) -> bool:
        return within(file, self._workspace) is not None

    def recipe(self, output: str, folder: Path | None) -> list[Call]:
        """Make says where it is, and at which line of the Makefile it stopped."""
        entered = [folder]
        for said in _MAKE.finditer(output):
            if said["move"] == "Entering":
                entered.append(Path(said["folder"]))
            elif said["move"]:
                entered = [place for place in entered if place != Path(said["folder"])] or [folder]
            else:
                here, lines = entered[-1], []
                if here and said["file"] and self._is_ours(here / said["file"]):
                    lines = text_of(here / said["file"]).split("\n")[int(said["line"]) - 1 :]
                line = re.split(r"(?<!\\)\n", "\n".join(lines), maxsplit=1)[0].lstrip("\t @+-")
                return list(self.calls(re.sub(r"\$\((\w+)\)", r"$\1", line), here)) or [Call(here)]
        return []

    def echoed(self, output: str, folder: Path | None) -> list[Call]:
        """npm and its like print a script before they run it."""
        scripts = re.findall(r"^[>$] (.+)", output, re.MULTILINE)
        return list(self.calls(scripts[-1], folder)) if scripts else []


def _split(text: str) -> Iterator[tuple[list[str], str]]:
    """Each simple command's words, with the operator after it."""
    lines = re.sub(r"(?m)^[ \t]*#.*|\\\n", "", text[:_MOST_TEXT])
    lexer = shlex.shlex(lines, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for token in lexer:
            if token and not token.strip("();|&\n"):
                yield words, token
                words = []
            else:
                words.append(token)
        yield words, ""
        unread = text[_MOST_TEXT:]
    except ValueError:  # A quote is not closed, as in a here-document.
        yield words, ""
        unread = lines
    if re.search(r"\b(?:cd|pushd) ", unread):
        yield from ((["cd"], ""), ([":"], ""))


def _entered(folder: Path | None, words: list[str]) -> Path | None:
    name = next((word for word in words if word not in ("--", "-P", "-L")), "-")
    if re.search(r"^[-~>]|[$`*?\0]", name) or not (folder or name.startswith("/")):
        return None
    return Path(os.path.normpath((folder or Path()) / name))
