"""Go's everyday refusals."""

from collections.abc import Iterator

from toedac.experience.fixes.slots import Values
from toedac.experience.remedies.scene import WITHIN, Scene, finder
from toedac.storage.files.looking import text_of


@finder
def go_module(scene: Scene) -> Iterator[Values]:
    if folder := scene.project("go", "go.mod"):
        yield {WITHIN: scene.spelt(folder)}


@finder
def untidy_module(scene: Scene) -> Iterator[Values]:
    """Go asks for it, or go.mod declares no module that holds the package."""
    if folder := scene.project("go", "go.mod"):
        declared = [f"{word}/" for word in text_of(folder / "go.mod").split()]
        lacking = [m for m in scene.named("module") if not f"{m}/".startswith(tuple(declared))]
        if "go mod tidy" in scene.output or (lacking and scene.diagnosis.rule == "go.no-package"):
            yield {WITHIN: scene.spelt(folder)}
