"""Preconditions of the remedies for Node projects."""

import shutil
from collections.abc import Iterator

from toedac.experience.fixes.slots import Values
from toedac.experience.manifests.files import lines
from toedac.experience.manifests.known import bringing, known
from toedac.experience.remedies.node_lacks import NodeLacks, lacks_of
from toedac.experience.remedies.scene import Scene, finder

_BUILT = {"dist", "build", "lib", "out", "cjs", "esm"}


@finder
def locked_by_npm(scene: Scene) -> Iterator[Values]:
    """`npm ci` starts by emptying node_modules, so it is only for where there is none."""
    lacks = lacks_of(scene)
    if lacks.fresh and lacks.project.locked and lacks.project.lock_is_in_step:
        yield from lacks.for_npm(lacks.wanted)


@finder
def declared_for_npm(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if lacks.project.manager == "npm":
        yield from lacks.for_npm(lacks.wanted)


@finder
def declared_for_another(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if lacks.project.manager != "npm":
        yield from lacks.for_npm(lacks.wanted)


@finder
def declared_for_any(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    return lacks.for_npm(lacks.wanted)


@finder
def after_a_failed_script(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    return lacks.for_npm(lacks.wanted or lacks.has_come)


def _managed(lacks: NodeLacks, manager: str, keeping: str) -> Iterator[Values]:
    if lacks.wanted and lacks.project.manager == manager and shutil.which(manager):
        yield lacks.slots(manager, *[keeping] * bool(lacks.project.lock))


@finder
def managed_by_pnpm(scene: Scene) -> Iterator[Values]:
    return _managed(lacks_of(scene), "pnpm", "--frozen-lockfile")


@finder
def managed_by_yarn(scene: Scene) -> Iterator[Values]:
    return _managed(lacks_of(scene), "yarn", "--frozen-lockfile")


@finder
def stale_package(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    for name in lacks.modules:
        there = lines(lacks.project.installed(name), "version")
        locked = lines(lacks.project.locked, f"node_modules/{name}", "version")
        if there and locked and there != locked:
            yield {**lacks.slots(), "stale": name, "there": there, "locked": locked}


@finder
def npm_project(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if lacks.project.exists and lacks.project.manager == "npm":
        yield lacks.slots()


@finder
def node_project(scene: Scene) -> Iterator[Values]:
    yield {"within": scene.spelt(lacks_of(scene).project.root)}


@finder
def unbuilt_output(scene: Scene) -> Iterator[Values]:
    project = lacks_of(scene).project
    for text in scene.named("path")[:1]:
        parts = text.removeprefix(f"{project.folder}/").lstrip("./").split("/")
        unbuilt = parts[0] in _BUILT and not (project.folder / parts[0]).exists()
        if unbuilt and "build" in project.scripts:
            yield {
                "within": scene.spelt(project.folder),
                "manager": project.manager,
                "built": parts[0],
            }


@finder
def well_known_for_npm(scene: Scene) -> Iterator[Values]:
    """An install removes what an earlier one did not save, so the scripts' tools come again."""
    lacks = lacks_of(scene)
    if names := [name for name in lacks.undeclared if name in known("npm")]:
        words = f"{scene.command} {lacks.project.scripts.get('test', '')}".split()
        tools = [name for word in words for name in bringing("npm", f"${word}")]
        kept = [name for name in tools if lacks.is_free(name) and lacks.project.installed(name)]
        yield from lacks.for_npm(list(dict.fromkeys(names + kept)))


@finder
def undeclared_for_npm(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    return lacks.for_npm([name for name in lacks.undeclared if name not in known("npm")][:1])
