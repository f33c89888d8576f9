"""What a reasoner or an agent must not touch, since it decides what a check says."""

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
_INTERPRETER = re.compile(
    r"(python[\d.]*|pytest|(ba|da|z)?sh|node|ruby|perl|php|Rscript|source|\.)"
)
_SCRIPT = re.compile(r".*\.(py|sh|bash|[cm]?js|ts|rb|pl|php|R)")
_READERS = ("grep", "cat", "test", "[", "diff", "cmp", "ls", "wc", "ruff", "mypy", "eslint")


def checker_patterns(
    spec: TaskSpec, library: Mapping[str, Written], folder: Path
) -> tuple[str, ...]:
    """Empty if the owner has written all that can run."""
    specs = (spec, *(written.spec for written in library.values()))
    if not any(each.reasoner or any(a.agent for a in each.offers) for each in specs):
        return ()
    commands = [criterion.run for criterion in spec.target.criteria]
    commands += [stop.metric.run for a in (spec, *spec.plan) if (stop := a.stop)]  # type: ignore[attr-defined]
    scripts = (script for command in commands if command for script in scripts_in(command, folder))
    literal = ("/" + re.sub(r"[\[\]*?\\]", r"\\\g<0>", script) for script in scripts)
    exceptions = (pattern for pattern in spec.target.protect if pattern.startswith("!"))
    return (*CHECKER_FILES, *dict.fromkeys(literal), *exceptions)


def scripts_in(command: str, folder: Path) -> Iterator[str]:
    """The files of the workspace that a command executes, as far as its words show."""
    with suppress(ValueError):
        words = shlex.shlex(command.replace("\n", " ; "), posix=True, punctuation_chars=True)
        words.whitespace_split = True
        program, interpreted = None, False
        for word in words:
            if re.fullmatch(r"[;&|()]+", word):
                program, interpreted = None, False
            elif not word.startswith("-") and not re.match(r"\w+=", word):
                name = word.partition("::")[0]
                runs = (
                    "/" in word
                    if program is None
                    else program not in _READERS
                    and (interpreted or (_SCRIPT.fullmatch(name) and program in ("pytest", "run")))
                )
                if runs and (script := _inside(folder, name)):
                    yield script
                interpreted = bool(_INTERPRETER.fullmatch(Path(word).name or word))
                tool = program is None or word in ("pytest", "run", *_READERS)
                program = Path(word).name if tool else program


def _inside(folder: Path, name: str) -> str | None:
    with suppress(OSError, ValueError):
        path = folder / name
        if path.is_file() and ".." not in path.parts:
            return str(path.relative_to(folder))
    return None
