"""A build whose first step has not run yet."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from toedac.experience.fixes.slots import Values
from toedac.experience.remedies.calls import Call
from toedac.experience.remedies.folders import missing_folder
from toedac.experience.remedies.scene import WITHIN, Scene, finder

_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_SOURCES = ("configure.ac", "configure.in")
_BOOTSTRAPS = ("autogen.sh", "bootstrap.sh", "bootstrap", "buildconf")


@finder
def unconfigured(scene: Scene) -> Iterator[Values]:
    return ({WITHIN: scene.spelt(f)} for f in _without_makefile(scene) if _runs(f / "configure"))


@finder
def perl_makefile_not_made(scene: Scene) -> Iterator[Values]:
    return ({WITHIN: scene.spelt(f)} for f in _without_makefile(scene) if _has(f, "Makefile.PL"))


@finder
def script_that_makes_configure(scene: Scene) -> Iterator[Values]:
    for folder in _without_configure(scene):
        for name in [name for name in _BOOTSTRAPS if _runs(folder / name)][:1]:
            yield {WITHIN: scene.spelt(folder), "script": name}


@finder
def configure_not_made(scene: Scene) -> Iterator[Values]:
    for folder in _without_configure(scene):
        if not any(_runs(folder / name) for name in _BOOTSTRAPS):
            yield {WITHIN: scene.spelt(folder)}


@finder
def folder_to_configure_in(scene: Scene) -> Iterator[Values]:
    for call in scene.calls:
        configures = call.program in ("cmake", "meson", "configure") and not _builds_in(call)
        from_above = any(word.startswith("..") for word in call.words)
        if configures and from_above and call.folder and _is_named(scene, call.folder):
            yield from missing_folder(scene, scene.inside(call.folder))


@finder
def cmake_not_run(scene: Scene) -> Iterator[Values]:
    for call, folder, source in _unmade_builds(scene, "CMakeLists.txt"):
        ninja = call.program == "ninja"
        usual = "Unix Makefiles" if call.program != "cmake" else os.environ.get("CMAKE_GENERATOR")
        generator = "Ninja" if ninja else usual or "Unix Makefiles"
        if call.program != "meson":
            yield {"source": source, "folder": folder, "generator": generator}


@finder
def meson_not_run(scene: Scene) -> Iterator[Values]:
    for call, folder, source in _unmade_builds(scene, "meson.build"):
        if call.program in ("meson", "ninja"):
            yield {"source": source, "folder": folder}


def _without_makefile(scene: Scene) -> Iterator[Path]:
    """Where make was to read the usual file, and was what failed."""
    if re.match(r"g?make\b", scene.diagnosis.cause):
        for call in scene.calls:
            plain = call.program in ("make", "gmake") and not call.option("-f", "--file")
            if plain and (folder := scene.inside(call.folder)) and not _has(folder, *_MAKEFILES):
                yield folder


def _without_configure(scene: Scene) -> Iterator[Path]:
    named = (scene.locate(name) for name in scene.named("path", "command"))
    folders = [file.parent for file in named if file and file.name == "configure"]
    for folder in (*folders, *_without_makefile(scene)):
        if _has(folder, *_SOURCES) and not _has(folder, "configure"):
            yield folder


def _unmade_builds(scene: Scene, recipe: str) -> Iterator[tuple[Call, str, str]]:
    """A call that builds in a folder with nothing in it, that folder, and the project's."""
    calls = [call for call in scene.calls if call.words]
    for index, call in enumerate(calls):
        folder = scene.inside(_builds_in(call))
        if folder is None or (folder.exists() and any(f.name[0] != "." for f in folder.iterdir())):
            continue
        earlier = any(other.program in ("cmake", "meson", "configure") for other in calls[:index])
        failed = scene.diagnosis.rule == "workspace.no-build" or _is_named(scene, folder)
        above = (place for place in folder.parents if scene.inside(place) and _has(place, recipe))
        if (source := next(above, None)) and failed and not earlier:
            yield call, scene.spelt(folder), scene.spelt(source)


def _builds_in(call: Call) -> Path | None:
    if call.program == "cmake":
        name = call.option("--build")
        return call.folder / name if call.folder and name else None
    compiles = call.program == "meson" and call.words[1:2] in (("compile",), ("test",))
    return call.folder if compiles or call.program in ("make", "gmake", "ninja") else None


def _is_named(scene: Scene, folder: Path) -> bool:
    return any(Path(name).name == folder.name for name in scene.named("path", "command"))


def _has(folder: Path, *names: str) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def _runs(file: Path) -> bool:
    return file.is_file() and os.access(file, os.X_OK)
