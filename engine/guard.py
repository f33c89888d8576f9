"""What a reasoner or an agent must not touch, since it decides what a check says."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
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
    spec: TaskSpec, library: Mapping[str, Written], folder: Path
) -> tuple[str, ...]:
    """Empty if the owner has written all that can run."""
    specs = (spec, *(written.spec for written in library.values()))
    if not any(
        each.reasoner or each.outside or any(a.agent for a in each.offers) for each in specs
    ):
        return ()
    commands = [criterion.run for criterion in spec.target.criteria]
    commands += [stop.metric.run for a in (spec, *spec.plan) if (stop := a.stop)]  # type: ignore[attr-defined]
    scripts = (script for command in commands if command for script in scripts_in(command, folder))
    literal = ("/" + re.sub(r"[\[\]*?\\]", r"\\\g<0>", script) for script in scripts)
    exceptions = (pattern for pattern in spec.target.protect if pattern.startswith("!"))
    return (*CHECKER_FILES, *dict.fromkeys(literal), *exceptions)


def scripts_in(command: str, folder: Path, start: str = ".") -> Iterator[str]:
    """The files of the workspace that a command executes, as far as its words show."""
    for words in _simple_commands(command):
        while words and (_PREFIX.fullmatch(words[0]) or Path(words[0]).name in _WRAPPERS):
            words = words[1:]
        program, arguments = (words[0], words[1:]) if words else ("", [])
        name = Path(program).name or program
        files = [f for word in arguments if (f := _inside(folder, start, word.partition("::")[0]))]
        if program == "cd" and arguments:
            start = str(Path(start, arguments[0]))
        elif "/" in program and (script := _inside(folder, start, program)):
            yield script
        elif name.endswith("sh") and "-c" in arguments[:-1]:
            yield from scripts_in(arguments[arguments.index("-c") + 1], folder, start)
        elif name in _TEST_RUNNERS or (
            arguments[:1] == ["-m"] and _TEST_RUNNERS & set(arguments[1:2])
        ):
            yield from (file for file in files if _SCRIPT.fullmatch(file))
        elif _INTERPRETER.fullmatch(name) and arguments[:1] not in (["-m"], ["-c"], ["-e"]):
            yield from files[:1]  # What follows the script is its data.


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


def _inside(folder: Path, start: str, name: str) -> str | None:
    with suppress(OSError, ValueError):
        path = Path(os.path.normpath(folder / start / name))
        if path.is_file():
            return str(path.relative_to(folder))
    return None
