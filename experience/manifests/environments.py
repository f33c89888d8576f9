"""What tox, Hatch and nox would install before they ran a project's tests."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toedac.experience.manifests import files
from toedac.experience.manifests.declared import Declared, declare
from toedac.experience.manifests.files import lines, table
from toedac.experience.manifests.pyproject import FILE
from toedac.experience.manifests.setup_files import literal

_CONDITION = re.compile(r"([\w{},.!-]+(?:, +[\w{},.!-]+)*)\s*:\s+(.*)")
_ANY_PYTHON = re.compile(
    r"(?:^|,)\s*(?:py3?|py\{[^}]*\b3[^}]*\}|py3\{[^}]*\}|tests?|![\w.]+)(?:,|$)"
)


def in_tox(folder: Path, pyproject: dict[str, Any]) -> Iterator[Declared]:
    own = table(pyproject, "tool", "tox")
    texts = {name: files.text(folder / name) for name in ("tox.ini", "setup.cfg")}
    for file, text in (texts | {FILE: str(own.get("legacy_tox_ini", ""))}).items():
        sections = files.ini(text)
        for title, section in sections.items():
            if title.partition(":")[0] == "testenv":
                yield from _tox_section(folder, file, title, section, sections)
    for file, tox in ((FILE, own), ("tox.toml", files.toml(folder / "tox.toml"))):
        for name, env in ({"testenv": table(tox, "env_run_base")} | table(tox, "env")).items():
            yield _environment(folder, file, name, lines(env, "deps"), lines(env, "extras"))


def _tox_section(
    folder: Path, file: str, title: str, section: dict[str, str], sections: dict[str, Any]
) -> Iterator[Declared]:
    """Lines that are only for some of its environments are a list apart, with no label."""
    deps = re.sub(
        r"\{\[([^\]]+)\](\w+)\}",
        lambda other: table(sections, other[1]).get(other[2], ""),
        section.get("deps", ""),
    )
    always, sometimes = list[str](), list[str]()
    for line in lines(re.sub(r"\{(?:toxinidir|tox_root)\}", ".", deps).replace("{/}", "/")):
        if condition := _CONDITION.fullmatch(line):
            (always if _ANY_PYTHON.search(condition[1]) else sometimes).append(condition[2])
        else:
            always.append(line)
    extras = [line for line in lines(section, "extras") if ":" not in line]
    yield _environment(folder, file, title.rpartition(":")[2], always, extras)
    # They may rule each other out, so only their names count.
    names = [re.split(r"[<>=!~]", line)[0] for line in sometimes]
    yield declare("environment", file, "", names, folder)


def in_hatch(folder: Path, pyproject: dict[str, Any]) -> Iterator[Declared]:
    configs = {
        FILE: table(pyproject, "tool", "hatch"),
        "hatch.toml": files.toml(folder / "hatch.toml"),
    }
    for file, hatch in configs.items():
        envs = table(hatch, "envs")
        for name, own in envs.items():
            alone = table(own).get("detached") or name == "hatch-test"
            env = ({} if alone else table(envs, "default")) | table(own)
            listed = lines(env, "dependencies") + lines(env, "extra-dependencies")
            listed += ["pytest"] if name == "hatch-test" else []
            yield _environment(folder, file, name, listed, lines(env, "features"))


def in_nox(folder: Path) -> Iterator[Declared]:
    for session in files.syntax(folder / "noxfile.py"):
        if isinstance(session, ast.FunctionDef):
            words = [
                word
                for call in ast.walk(session)
                if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "install"
                for word in literal(ast.List(call.args), {})
            ]
            listed = re.sub(r"(?m)^(-[a-z]|--[a-z-]+)\n", r"\1 ", "\n".join(words))
            yield declare("environment", "noxfile.py", session.name, lines(listed), folder)


def _environment(
    folder: Path, file: str, name: str, listed: list[str], extras: list[str]
) -> Declared:
    itself = [f".[{','.join(extras)}]"] if extras else []
    return declare("environment", file, name, listed + itself, folder)
