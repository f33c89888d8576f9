"""Which project of a workspace a command failed in."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from toedac.experience.manifests.files import is_file
from toedac.experience.remedies.scene import Scene

T = TypeVar("T")


def project_folder(scene: Scene, manifests: Sequence[str]) -> Path:
    """The nearest with a manifest, from the command's arguments or its own folder upwards."""
    workspace = scene.workspace
    for call in reversed(scene.calls):
        if not call.folder or not (here := scene.inside(call.folder)):
            continue
        arguments = (here / word.partition("::")[0] for word in call.words[1:] if word[:1] != "-")
        # A fixture below tests/ may have a manifest too, so a project's own comes before those.
        inner = [] if _has_any(here, manifests) else filter(None, map(scene.inside, arguments))
        for start in (*inner, here):
            for folder in (start, *start.parents):
                inside = folder != workspace and folder.is_relative_to(workspace)
                if inside and _has_any(folder, manifests) and scene.spelt(folder):
                    return folder
    return workspace


def _has_any(folder: Path, names: Sequence[str]) -> bool:
    return any(is_file(folder / name) for name in names)


def once_a_scene(read: Callable[[Scene], T]) -> Callable[[Scene], T]:
    """Many finders ask about the same failure, one after the other."""
    last: list[tuple[Scene, T]] = []

    def remembered(scene: Scene) -> T:
        for known, value in last[:]:
            if known is scene:
                return value
        value = read(scene)
        last[:] = [(scene, value)]
        return value

    return remembered
