"""Preconditions of the remedies for virtual environments, uv and Poetry."""

import shutil
from collections.abc import Iterator

from toedac.experience.fixes.slots import Flags, Values
from toedac.experience.manifests.declared import name_of
from toedac.experience.manifests.files import is_file, table
from toedac.experience.manifests.known import known
from toedac.experience.manifests.pyproject import FILE
from toedac.experience.remedies.interpreter import ENVIRONMENTS
from toedac.experience.remedies.python_lacks import PythonLacks, lacks_of
from toedac.experience.remedies.scene import Scene, finder

_OLDEST_PYTEST = 7


def _managed(
    lacks: PythonLacks, manager: str, group: str, extra: str, folder: str
) -> Iterator[Values]:
    """For a manager that would install into the environment that failed."""
    interpreter, project = lacks.interpreter, lacks.project
    same = interpreter.manager == manager or interpreter.is_active or interpreter.is_the_projects
    lists = [d for d in project.lists if d.file == FILE and d.names.intersection(lacks.wanted[:1])]
    lists = [declared for declared in lists if declared.kind != "environment"]
    best = lacks.best if lacks.best in lists else next(iter(lists), None)
    itself = lacks.own and project.installable
    if same and interpreter.reachable and (best or itself) and shutil.which(manager):
        option = {"group": group, "extra": extra}.get(best.kind) if best else None
        options = [f"{option}={best.label}"] if best and option else []
        options += [folder, lacks.path] * (lacks.path != ".")
        options += ["--active"] * (
            manager == "uv" and not interpreter.is_the_projects and interpreter.manager != "uv"
        )
        yield {"options": Flags(options), "wanted": (lacks.wanted if best else lacks.own)[:3]}


@finder
def locked_by_uv(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if is_file(lacks.project.folder / "uv.lock") or lacks.interpreter.manager == "uv":
        yield from _managed(lacks, "uv", "--group", "--extra", "--project")


@finder
def managed_by_poetry(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    project = lacks.project
    if is_file(project.folder / "poetry.lock") or table(project.pyproject, "tool", "poetry"):
        yield from _managed(lacks, "poetry", "--with", "--extras", "--directory")


@finder
def absent_environment(scene: Scene) -> Iterator[Values]:
    for text in scene.named("path"):
        path = scene.locate(text)
        if path and path.parent.name == "bin" and path.parents[1].name in ENVIRONMENTS:
            venv = path.parents[1]
            if not venv.exists() and not venv.is_symlink():
                yield {"venv": scene.spelt(venv)}


@finder
def environment_without_pip(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if lacks.interpreter.venv and {"pip", "$pip", "$pip3"}.intersection(lacks.missed):
        yield {"python": lacks.interpreter.python}


@finder
def pip_of_an_environment(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if lacks.interpreter.venv and lacks.interpreter.reachable:
        yield {"pip.install": lacks.interpreter.install}


@finder
def earlier_pytest(scene: Scene) -> Iterator[Values]:
    """One major version back. Its plugins are named so that they go back with it."""
    lacks = lacks_of(scene)
    installed, project = lacks.interpreter.installed or {}, lacks.project
    major = int("0" + installed.get("pytest", "").partition(".")[0])
    asked = [r for d in project.lists for r in d.requirements if name_of(r) == "pytest"]
    allowed = all(requirement.specifier.contains(f"{major - 1}.99") for requirement in asked)
    if major > _OLDEST_PYTEST and allowed and "pytest" not in project.private:
        public = (installed.keys() & known("python").keys()) - project.private
        packages = [f"pytest<{major}", *sorted(n for n in public if n.startswith("pytest-"))]
        for slots in pip_of_an_environment(scene):
            yield {**slots, "packages": packages, "version": installed["pytest"]}


@finder
def python_project(scene: Scene) -> Iterator[Values]:
    yield {"within": scene.spelt(lacks_of(scene).project.folder)}
