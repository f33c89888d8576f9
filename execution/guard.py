"""What a reasoner or an agent must not touch, since it decides what a check says."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from toedac.domain.spec import TaskSpec, Written

CHECKER_FILES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "/pytest.py"),
    *("/pytest/", "/unittest.py", "/unittest/", "sitecustomize.py", "usercustomize.py"),
    *("pyproject.toml", "setup.cfg", "tox.ini", "noxfile.py", ".coveragerc"),
    *("ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".flake8", ".pylintrc"),
    *("Makefile", "makefile", "GNUmakefile", "justfile", "package.json", ".npmrc"),
    *("jest.config.*", "vitest.config.*", ".mocharc.*", "eslint.config.*", ".eslintrc*"),
    *("phpunit.xml*", ".rspec", ".cargo/config.toml"),
)
_INTERPRETER = re.compile(r"python[\d.]*|(ba|da|z)?sh|node|tsx|ruby|perl|php|Rscript|source|\.")
_SCRIPT = re.compile(r".*\.(py|sh|bash|[cm]?js|ts|rb|pl|php|R)")
_TEST_RUNNERS = {"pytest", "unittest", "coverage", "jest", "vitest", "mocha", "rspec", "bats"}
# Words that stand before the real program, with their options, numbers and variables.
_WRAPPERS = {"env", "exec", "nice", "nohup", "time", "timeout", "xvfb-run", "npx", "uv", "poetry"}
_PREFIX = re.compile(r"\w+=.*|-.*|[\d.]+[smh]|\d[\d.]*|run|if|then|else|while|until|do|[!{]")


def checker_patterns(
    spec: TaskSpec, library: Mapping[str, Written], folder: Path, earlier: Collection[str] = ()
) -> tuple[str, ...]:
    """Empty if the owner has written all that can run.

    A script among the ``earlier`` patterns stays one while it is named, whichever files have come
    or gone since.
    """
    specs = (spec, *(written.spec for written in library.values()))
    if not any(
        each.reasoner or each.outside or any(a.agent for a in each.offers) for each in specs
    ):
        return ()
    commands = [criterion.run for criterion in spec.target.criteria]
    commands += [stop.metric.run for a in (spec, *spec.plan) if (stop := a.stop)]  # type: ignore[attr-defined]
    literal = (
        _literal(script)
        for known in (None, lambda script: _literal(script) in earlier)
        for command in filter(None, commands)
        for script in scripts_in(command, folder, known=known)
    )
    exceptions = (pattern for pattern in spec.target.protect if pattern.startswith("!"))
    return (*CHECKER_FILES, *dict.fromkeys(literal), *exceptions)


def scripts_in(
    command: str, folder: Path, start: str = ".", known: Callable[[str], bool] | None = None
) -> Iterator[str]:
    """The files of the workspace that a command executes, as far as its words show.

    ``known`` says which paths are scripts, in place of the disk.
    """
    for words in _simple_commands(command):
        while words and (_PREFIX.fullmatch(words[0]) or Path(words[0]).name in _WRAPPERS):
            words = words[1:]
        program, arguments = (words[0], words[1:]) if words else ("", [])
        name = Path(program).name or program
        paths = (word.partition("::")[0] for word in arguments)
        files = [file for path in paths if (file := _inside(folder, start, path, known))]
        # To a shell, -e and -m are switches, and the script follows them.
        inline = arguments[:1] in (["-m"], ["-c"], ["-e"]) and not name.endswith("sh")
        if program == "cd" and arguments:
            start = str(Path(start, arguments[0]))
        elif "/" in program and (script := _inside(folder, start, program, known)):
            yield script
        elif name.endswith("sh") and (text := _shell_text(arguments)):
            yield from scripts_in(text, folder, start, known)
        elif name in _TEST_RUNNERS or (
            arguments[:1] == ["-m"] and _TEST_RUNNERS & set(arguments[1:2])
        ):
            yield from (file for file in files if _SCRIPT.fullmatch(file))
        elif _INTERPRETER.fullmatch(name) and not inline:
            yield from files if known else files[:1]  # What follows the script is its data.


def _literal(script: str) -> str:
    return "/" + re.sub(r"[\[\]*?\\]", r"\\\g<0>", script)


def _shell_text(arguments: list[str]) -> str | None:
    """What follows -c, which may be joined with other switches, as in -ec."""
    pairs = pairwise(arguments)
    return next((text for flag, text in pairs if re.fullmatch(r"-[a-z]*c[a-z]*", flag)), None)


def _simple_commands(command: str) -> list[list[str]]:
    commands: list[list[str]] = [[]]
    with suppress(ValueError):
        words = shlex.shlex(command.replace("\n", " ; "), posix=True, punctuation_chars=True)
        words.whitespace_split = True
        redirected = False
        for word in words:
            if re.fullmatch(r"[;&|()]+", word):
                commands.append([])
            elif not redirected and not word.startswith(">"):
                commands[-1].append(word)
            redirected = word.startswith(">")
    return commands


def _inside(folder: Path, start: str, name: str, known: Callable[[str], bool] | None) -> str | None:
    with suppress(OSError, ValueError):
        path = Path(os.path.normpath(folder / start / name))
        inside = str(path.relative_to(folder))
        if known(inside) if known else path.is_file():
            return inside
    return None
