"""Preconditions of the remedies that install with pip."""

from collections.abc import Iterable, Iterator

from packaging.requirements import Requirement

from toedac.experience.fixes.slots import Flags, Values
from toedac.experience.manifests.declared import Declared, name_of
from toedac.experience.manifests.known import bringing, known
from toedac.experience.remedies.python_lacks import PythonLacks, lacks_of
from toedac.experience.remedies.scene import Scene, finder


def _pip(lacks: PythonLacks, **more: str | Iterable[str]) -> Iterator[Values]:
    """The slots that all installs share. With the test runner comes the project, if its tests
    would miss it: a copy from the registry, brought by a test tool, might stand in unnoticed."""
    best = lacks.best
    if lacks.interpreter.reachable:
        alone = best is not None and best.kind == "file" and (best.hashed or best.relative)
        needed = lacks.runner and not (lacks.has_project or lacks.project.works_in_place)
        along = needed and not alone and _pip_can_install(lacks)
        yield {
            "pip.install": lacks.interpreter.install,
            "itself": Flags(["-e", lacks.path] if along else []),
            "list": str(best),
            "wanted": [name for name in lacks.wanted if best and name in best.names][:3],
            **{slot: v if isinstance(v, str) else list(v) for slot, v in more.items()},
        }


def _pip_can_install(lacks: PythonLacks, *extras: Declared) -> bool:
    """Not if it would look in its own index for a name that the project takes from elsewhere."""
    project = lacks.project
    lists = [*extras, *(declared for declared in project.lists if declared.kind == "runtime")]
    names = {name for declared in lists for name in declared.names}
    addressed = {name_of(r) for declared in lists for r in declared.requirements if r.url}
    return project.installable and project.private.isdisjoint(names - addressed)


def _spelt(
    lacks: PythonLacks, requirements: Iterable[Requirement], locked: dict[str, str]
) -> list[str]:
    words = []
    for requirement in requirements:
        name, version = name_of(requirement), locked.get(name_of(requirement))
        if version and not requirement.url and requirement.specifier.contains(version, True):
            requirement = Requirement(str(requirement))
            requirement.specifier = Requirement(f"{name}=={version}").specifier
        if requirement.url or name not in lacks.project.private:
            words.append(str(requirement))
    return list(dict.fromkeys(words))


def _listed(lacks: PythonLacks, declared: Declared) -> Iterator[Values]:
    """Tests do without the list's linters and its tools for docs and releases."""
    wanted = [r for r in declared.requirements if name_of(r) in lacks.wanted]
    needed = [
        requirement
        for requirement in declared.requirements
        if requirement in wanted or not (lacks.testing and bringing("chores", name_of(requirement)))
    ]
    if _spelt(lacks, wanted, {}):
        yield from _pip(lacks, packages=_spelt(lacks, needed, lacks.project.locked()))


@finder
def own_code(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if lacks.own and not lacks.runner and _pip_can_install(lacks):
        yield from _pip(lacks, project=lacks.path, own=lacks.own[0].lstrip("$"))


@finder
def runtime_dependencies(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if lacks.whole and lacks.whole.kind == "runtime" and _pip_can_install(lacks):
        yield from _pip(lacks, project=lacks.path)


@finder
def declared_extra(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if (best := lacks.whole) and best.kind == "extra":
        others = (lacks.list_for(name) for name in lacks.wanted if name not in best.names)
        extras = [best, *(declared for declared in others if declared.kind == "extra")]
        if _pip_can_install(lacks, *extras):
            labels = ",".join(dict.fromkeys(declared.label for declared in extras))
            yield from _pip(lacks, project=f"{lacks.path}[{labels}]")


def _pip_can_read(lacks: PythonLacks, declared: Declared) -> bool:
    return declared.kind == "file" and (lacks.path == "." or not declared.relative)


@finder
def requirements_file(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if (best := lacks.whole) and _pip_can_read(lacks, best):
        yield from _pip(lacks, file=scene.spelt(lacks.project.folder / best.file))


@finder
def declared_group(scene: Scene) -> Iterator[Values]:
    """Also any other list that pip cannot be pointed to. An old pip has no --group."""
    lacks = lacks_of(scene)
    if (best := lacks.whole) and best.kind != "environment" and not _pip_can_read(lacks, best):
        with_project = best.kind in ("runtime", "extra") and _pip_can_install(lacks, best)
        yield from () if with_project else _listed(lacks, best)


@finder
def declared_environment(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if (best := lacks.whole) and best.kind == "environment":
        yield from _listed(lacks, best)


@finder
def only_what_is_missed(scene: Scene) -> Iterator[Values]:
    """With pytest go the plugins that the list has for it."""
    lacks = lacks_of(scene)
    if lacks.best:
        names = {n for n in lacks.best.names if lacks.runner and n.startswith("pytest-")}
        chosen = [r for r in lacks.best.requirements if name_of(r) in names]
        for name in lacks.wanted:
            chosen += [r for r in lacks.list_for(name).requirements if name_of(r) == name]
        if packages := _spelt(lacks, chosen, {}):
            yield from _pip(lacks, packages=packages)


def _well_known(lacks: PythonLacks, names: Iterable[str]) -> Iterator[Values]:
    until = known("python-until")
    public = [name for name in dict.fromkeys(names) if name not in lacks.project.private]
    if public:
        packages = [name + until.get(lacks.known.get(name, ""), "") for name in public]
        yield from _pip(
            lacks, packages=packages, missed=lacks.known.get(public[0], "").lstrip("$=@+")
        )


@finder
def pytest_itself(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if lacks.runner and "pytest" not in lacks.project.private:
        yield from _well_known(lacks, ["pytest", *lacks.plugins])


@finder
def pytest_plugins(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    asked = [name for name, missed in lacks.known.items() if missed[0] in "-=@+"]
    if asked and not lacks.runner:
        yield from _well_known(lacks, sorted(asked))


@finder
def well_known_packages(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    if not lacks.runner:
        yield from _well_known(lacks, sorted(lacks.known))


@finder
def undeclared_module(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    for module in lacks.strange[:1]:
        name = next(iter(bringing("python-other-names", module)), module)
        if name not in lacks.project.private:
            yield from _pip(lacks, guess=name, missed=module)


@finder
def outdated_package(scene: Scene) -> Iterator[Values]:
    lacks = lacks_of(scene)
    too_old = ["pytest"] if scene.diagnosis.rule == "pytest.too-old" else scene.named("module")
    for name in (n for module in too_old for n in lacks.declared_for(module.partition(".")[0])):
        version = (lacks.interpreter.installed or {}).get(name)
        asked = [r for d in lacks.project.lists for r in d.requirements if name_of(r) == name]
        bounded = [requirement for requirement in asked if requirement.specifier]
        if version and bounded and not any(r.specifier.contains(version, True) for r in bounded):
            yield from _pip(lacks, packages=_spelt(lacks, bounded[:1], {}), version=version)
