"""Cargo's everyday refusals."""

from collections.abc import Iterator

from toedac.experience.fixes.slots import Values
from toedac.experience.remedies.scene import WITHIN, Scene, finder


@finder
def crate(scene: Scene) -> Iterator[Values]:
    if folder := scene.project("cargo", "Cargo.toml"):
        yield {WITHIN: scene.spelt(folder)}


@finder
def crate_to_change(scene: Scene) -> Iterator[Values]:
    """A criterion with --locked is there to find a lock file that is out of date."""
    if not scene.checking:
        yield from crate(scene)


@finder
def crate_with_target(scene: Scene) -> Iterator[Values]:
    folder = scene.project("cargo", "target/CACHEDIR.TAG")
    if folder and (folder / "Cargo.toml").is_file() and scene.inside(folder / "target"):
        yield {WITHIN: scene.spelt(folder)}
