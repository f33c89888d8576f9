"""Keeping a name from an error away from installers: someone else may own that package."""

import re
from collections.abc import Mapping
from pathlib import Path

from toedac.experience.fixes.slots import SLOT, render
from toedac.experience.manifests import Ecosystem, vouches_for

# What fetches a package by its name: a verb of a package manager, or a program that is one.
_INSTALLS = re.compile(
    r"install|\b(?:apt|apt-get|aptitude|apk|dnf|yum|zypper|pacman|brew|snap|nix\S*|conda|mamba"
    r"|micromamba|pixi|pip[\d.]*|pipx|pipenv|poetry|pdm|rye|uv|uvx|npm|npx|pnpm|pnpx|yarn|bun|bunx"
    r"|deno|gem|bundler?|cpanm?|cpm|composer|luarocks|opam|vcpkg|conan|nuget)\b(?![./-])"
    r"|\b(?:cargo|dotnet|go|helm|docker|podman)\s+(?:add|get|run|pull)\b",
    re.IGNORECASE,
)
_PYTHON = re.compile(r"pip[\d.]*|pipx|pipenv|poetry|pdm|rye|uvx?")
_NPM = re.compile(r"p?np[mx]|yarn|bunx?")


def needs_a_word(text: str, from_error: Mapping[str, str], workspace: str | None) -> bool:
    """Whether this template would give an installer a name that nothing but the error vouches for.

    A word that is a path, such as ./vendor/{module}, names no package of a registry.
    """
    if not _INSTALLS.search(text):
        return False
    folder = Path(workspace) if workspace else None
    for part in re.split(r"[;|&\n]", text):
        words = [word.strip("'\"") for word in part.split()]
        ecosystem = _ecosystem(words)
        for word in words:
            slots = set(SLOT.findall(word)) & (from_error.keys() - {"workspace"})
            if slots and not word.startswith(("./", "{workspace}/")):
                name = render(word, from_error)
                if not (name and ecosystem and vouches_for(ecosystem, name, folder)):
                    return True
    return False


def _ecosystem(words: list[str]) -> Ecosystem | None:
    """That of the first installer. Nothing vouches for a name in any other registry."""
    for word in words:
        program = word.rpartition("/")[2]
        if _PYTHON.fullmatch(program):
            return "python"
        if _NPM.fullmatch(program):
            return "npm"
        if _INSTALLS.fullmatch(program):
            break
    return None
