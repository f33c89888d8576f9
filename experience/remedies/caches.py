"""What a tool generated and now trips over. Nothing under version control counts as that."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from toedac.experience.fixes.slots import Values
from toedac.experience.remedies.calls import Call, folder_of
from toedac.experience.remedies.repository import Repository, is_tracked
from toedac.experience.remedies.scene import Scene, finder
from toedac.storage.files.looking import text_of

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".s", ".S", ".f90")


@finder
def cmake_cache_to_drop(scene: Scene) -> Iterator[Values]:
    """The command configures, so it gives its options again."""
    for call, folder in _cmake_folders(scene):
        if _configures(call):
            made = [folder / "CMakeCache.txt", *filter(Path.is_dir, [folder / "CMakeFiles"])]
            yield {"folder": scene.spelt(folder), "generated": [scene.spelt(f) for f in made]}


@finder
def cmake_cache_to_renew(scene: Scene) -> Iterator[Values]:
    if any(map(_configures, scene.calls)):
        return
    for _, folder in _cmake_folders(scene):
        cache = dict(re.findall(r"^(\w+):INTERNAL=(.*)", text_of(folder / "CMakeCache.txt"), re.M))
        way = os.path.relpath(
            *(cache.get(f"CMAKE_{k}", "/") for k in ("HOME_DIRECTORY", "CACHEFILE_DIR"))
        )
        source, generator = scene.inside(folder / way), cache.get("CMAKE_GENERATOR", "")
        if source and (source / "CMakeLists.txt").is_file() and re.fullmatch(r"[\w -]+", generator):
            yield {
                "source": scene.spelt(source),
                "folder": scene.spelt(folder),
                "generator": generator,
            }


def _configures(call: Call) -> bool:
    return call.program == "cmake" and not {"--build", "--install", "-E", "-P"} & set(call.words)


def _cmake_folders(scene: Scene) -> Iterator[tuple[Call, Path]]:
    named = [scene.locate(name) for name in scene.named("path") if name.endswith("CMakeCache.txt")]
    for call in scene.calls:
        if call.folder and call.program in ("cmake", "make", "ninja"):
            given = call.option("-B", "--build") if call.program == "cmake" else None
            cache = scene.inside(call.folder / (given or ".") / "CMakeCache.txt")
            if cache and (cache in named or not named) and _is_generated(cache):
                yield call, cache.parent


@finder
def stale_dependency_file(scene: Scene) -> Iterator[Values]:
    """The object goes too: without its list, make would take it for up to date."""
    found = re.search(r"[`'](.+?)'.* [`'](.+?\.(?:o|obj|lo))'", scene.diagnosis.cause)
    if found and (target := scene.locate(found[2])) and not scene.existing(found[1]):
        beside = (target.with_suffix(".d"), target.with_name(f"{target.name}.d"))
        aside = (target.parent / name / f"{target.stem}.d" for name in (".deps", ".d", "deps"))
        for listing in filter(_is_generated, filter(None, map(scene.inside, (*beside, *aside)))):
            if found[1] in text_of(listing).split():
                made = [listing, *filter(_is_generated, [target])]
                yield {"generated": [scene.spelt(f) for f in made], "object": scene.spelt(target)}


@finder
def object_with_source(scene: Scene) -> Iterator[Values]:
    """Only under make or ninja, which make it again."""
    built = any(call.program in ("make", "gmake", "cmake", "ninja") for call in scene.calls)
    for name in scene.named("path")[:1] if built else ():
        for file in filter(_is_generated, scene.existing(name)):
            # CMake keeps a.c.o in CMakeFiles/TARGET.dir, under the source's own path.
            own = name.partition(".dir/")[2].removesuffix(".o")
            tops = (file.parent, folder_of(scene.calls, name) or file.parent, scene.workspace)
            names = [f"{src}{file.stem}{suffix}" for src in ("", "src/") for suffix in _SOURCES]
            sources = (top / each for top in tops for each in (own, *names) if each)
            if file.suffix == ".o" and (source := next(filter(Path.is_file, sources), None)):
                yield {"object": scene.spelt(file), "source": scene.spelt(source)}


@finder
def foreign_bytecode(scene: Scene) -> Iterator[Values]:
    importers = re.findall(r'File "([^"<]+)", line', scene.output)[-1:]
    folders = ["", "src/", *(f"{Path(name).parent}/" for name in importers)]
    for module in scene.named("module")[:1]:
        stem = module.replace(".", "/")
        for name in (f"{f}{stem}{end}.pyc" for f in folders for end in ("", "/__init__")):
            for file in filter(_is_generated, scene.existing(name)):
                yield {"file": scene.spelt(file)}


@finder
def has_bytecode(scene: Scene) -> Iterator[Values]:
    """The import that failed must be the workspace's."""
    importers = re.findall(r'File "([^"<]+)", line', scene.output)[-1:]
    repository = Repository.around(scene.workspace)
    tracked = repository is not None and repository.may_track(".pyc")
    if not tracked and (not importers or scene.existing(importers[0])):
        yield {}


@finder
def coverage_data(scene: Scene) -> Iterator[Values]:
    for name in scene.named("path")[:1]:
        for file in filter(_is_generated, scene.existing(name)):
            if re.fullmatch(r"\.coverage(\..+)?", file.name):
                yield {"file": scene.spelt(file)}


@finder
def mypy_cache(scene: Scene) -> Iterator[Values]:
    if "mypy" in scene.output:
        for tag in filter(_is_generated, scene.existing(".mypy_cache/CACHEDIR.TAG")):
            if tag.parent.name == ".mypy_cache":
                yield {"folder": scene.spelt(tag.parent)}


def _is_generated(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and not is_tracked(file)
