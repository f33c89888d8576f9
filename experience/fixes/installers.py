"""Keeping a name from an error away from installers: someone else may own that package."""

import re
from collections.abc import Mapping
from pathlib import Path

from toedac.experience.fixes.slots import SLOT, render
from toedac.experience.manifests import vouches_for

# What fetches a package by its name: a verb of a package manager, or a program that is one.
_INSTALLS = re.compile(
    r"install|\b(?:apt|apt-get|aptitude|apk|dnf|yum|zypper|pacman|brew|snap|nix\S*|conda|mamba"
    r"|micromamba|pixi|pip[\d.]*|pipx|pipenv|poetry|pdm|rye|uv|uvx|npm|npx|pnpm|pnpx|yarn|bun|bunx"
    r"|deno|gem|bundler?|cpanm?|cpm|composer|luarocks|opam|vcpkg|conan|nuget)\b(?![./-])"
    r"|\b(?:cargo|dotnet|go|helm|docker|podman)\s+(?:add|get|run|pull)\b",
    re.IGNORECASE,
)


def needs_a_word(text: str, from_error: Mapping[str, str], workspace: str | None) -> bool:
    """Whether this template would give an installer a name that nothing but the error vouches for.

    A word that is a path, such as ./vendor/{module}, names no package of a registry.
    """
    if not _INSTALLS.search(text):
        return False
    for word in text.split():
        word = word.strip("'\";")
        slots = set(SLOT.findall(word)) & (from_error.keys() - {"workspace"})
        if slots and not word.startswith(("./", "{workspace}/")):
            name = render(word, from_error)
            if not (name and vouches_for(name, Path(workspace) if workspace else None)):
                return True
    return False
