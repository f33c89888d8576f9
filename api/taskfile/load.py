"""A task as it is to be stored: its file, with settings and command-line options applied."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from toedac.domain.errors import BadInput, suggest
from toedac.domain.helpers import ReasonerSpec
from toedac.domain.heritage import Heritage
from toedac.domain.plan import Action, Probe
from toedac.domain.spec import Target, TaskSpec, Written
from toedac.domain.text import clean, pack_path
from toedac.domain.validation import Problem, problems
from toedac.domain.worktree import Worktree
from toedac.execution.documents.document import Document
from toedac.execution.patterns import compiled
from toedac.settings import Settings
from toedac.taskfile.inheriting import joined
from toedac.taskfile.options import Options

MAX_CHILD_FILES = 500


class Loaded(NamedTuple):
    spec: TaskSpec
    library: dict[str, Written]
    workspace: Path
    source: str | None
    overrides: tuple[str, ...]
    heritage: Heritage | None = None
    worktree: Worktree | bool = False
    """Whether it is to work on a branch of its own, or the one on which it goes on."""
    label: str | None = None


def names_a_file(text: str) -> bool:
    """Or else it is a goal."""
    if os.path.isfile(text):  # noqa: PTH113  Path.is_file raises on a goal that is too long.
        return True
    return " " not in text and (text.lower().endswith((".yaml", ".yml", ".json")) or "/" in text)


def load_task(
    task: Path | Mapping[str, Any] | Target,
    defaults: Settings,
    options: Options | None = None,
    workspace: Path | None = None,
) -> Loaded:
    """A file; data, which is read as if it were a file in the workspace; or a target alone."""
    options, folder = options or Options(), workspace or Path()
    if isinstance(task, Path):
        loaded = _load(Document.read(task), task, defaults, options, workspace)
        return loaded._replace(source=pack_path(str(task.resolve())))
    if not isinstance(task, Target):
        return _load(Document.from_data("task", task), folder / "(task)", defaults, options, None)
    spec, heritage = joined(TaskSpec(target=task), defaults, options)
    spec = _with_plain_patterns(spec, folder.resolve())
    for problem in (*problems(spec), *_bad_patterns(spec)):
        raise BadInput(str(problem))
    return Loaded(spec, {}, folder.resolve(), None, tuple(options.inputs), heritage)


def _load(
    document: Document, path: Path, defaults: Settings, options: Options, workspace: Path | None
) -> Loaded:
    if document.root.value is None:
        document.refuse([Problem((), "is empty; a task needs target.goal and target.criteria")])
    Action.model_rebuild()  # Each model that holds actions would otherwise work out their schema.
    spec, heritage = joined(document.to(TaskSpec), defaults, options)
    classes = defaults.classifier.classes
    files = _ChildFiles(path.parent.resolve(), (workspace or path.parent).resolve(), classes)
    spec = files.freeze(spec, document, path, files.name_of(path), None)
    return Loaded(spec, files.library, files.workspace, None, tuple(options.inputs), heritage)


class _ChildFiles:
    """Reads every child that a task can lead to, once, so that a task may name itself."""

    def __init__(self, folder: Path, workspace: Path, classes: Sequence[str]) -> None:
        self.library: dict[str, Written] = {}
        self.workspace, self._folder, self._classes = workspace, folder, classes
        self._seen: set[str] = set()

    def name_of(self, path: Path) -> str:
        return clean(os.path.relpath(path.parent.resolve() / path.name, self._folder))

    def freeze(
        self,
        spec: TaskSpec,
        document: Document,
        path: Path,
        name: str,
        inherited: ReasonerSpec | None,
    ) -> TaskSpec:
        """Check a task, and rename its children to their names in the library."""
        spec = _with_plain_patterns(spec, self._workspace_of(path))
        effective = spec.model_copy(update={"reasoner": spec.reasoner or inherited})
        found = (problems(effective), _unknown_classes(spec, self._classes), _bad_patterns(spec))
        document.refuse(chain(*found))
        sections = {"plan": list(spec.plan), "offer": list(spec.offer)}
        for section, actions in sections.items():
            for index, action in enumerate(actions):
                if action.task is not None:
                    inline = document.inline.get(action.task)
                    file = path if inline else path.parent / action.task
                    key = f"{name}#{action.id}" if inline else self.name_of(file)
                    if not inline and not os.path.isfile(file):  # noqa: PTH113
                        document.refuse(
                            [Problem((section, index, "task"), f"{file}: no such file")]
                        )
                    self._add(key, inline, file, effective.reasoner)
                    actions[index] = action.model_copy(update={"task": key})
        return spec.model_copy(update={key: tuple(actions) for key, actions in sections.items()})

    def _add(
        self, key: str, inline: Document | None, file: Path, reasoner: ReasonerSpec | None
    ) -> None:
        if key in self._seen:
            return
        self._seen.add(key)
        if len(self._seen) > MAX_CHILD_FILES:
            raise BadInput(f"{file}: a task can name at most {MAX_CHILD_FILES} different children")
        document = inline or Document.read(file)
        try:
            spec = self.freeze(document.to(TaskSpec), document, file, key, reasoner)
        except RecursionError:
            raise BadInput(f"{file}: child tasks are nested too deeply") from None
        folder, source = (pack_path(str(p)) for p in (self._workspace_of(file), file.resolve()))
        self.library[key] = Written(spec=spec, workspace=folder, source=source)

    def _workspace_of(self, file: Path) -> Path:
        """A file's folder, moved as the root's was if that has another workspace."""
        return (self.workspace / os.path.relpath(file.parent.resolve(), self._folder)).resolve()


def _with_plain_patterns(spec: TaskSpec, workspace: Path) -> TaskSpec:
    """In .gitignore syntax a variable or a full path would quietly protect nothing."""

    def plain(pattern: str) -> str:
        pattern = re.sub(r"\$\{(\w+)\}", lambda found: spec.inputs.get(found[1], found[0]), pattern)
        return re.sub(rf"^(!?){re.escape(str(workspace).rstrip('/'))}/", r"\1/", pattern)

    protect = tuple(map(plain, spec.target.protect))
    return spec.model_copy(update={"target": spec.target.model_copy(update={"protect": protect})})


def _unknown_classes(spec: TaskSpec, classes: Sequence[str]) -> Iterator[Problem]:
    sections: dict[str, Sequence[Action | Probe]] = {"plan": spec.plan, "observe": spec.observe}
    for section, steps in sections.items():
        for index, step in enumerate(steps):
            for place, fix in enumerate(step.fixes):
                name = fix.when.failure_class if fix.when else None
                if name is not None and name not in classes:
                    where = (section, index, "fixes", place, "when", "class")
                    yield Problem(where, f'"{name}" is not a failure class{suggest(name, classes)}')


def _bad_patterns(spec: TaskSpec) -> Iterator[Problem]:
    for index, pattern in enumerate(spec.target.protect):
        if "${" in pattern:
            yield Problem(("target", "protect", index), "can only use variables from inputs")
        if compiled(pattern) is None:
            yield Problem(("target", "protect", index), "is not a valid .gitignore pattern")
    for index, criterion in enumerate(spec.target.criteria):
        if criterion.diff and compiled(criterion.diff) is None:
            where = ("target", "criteria", index, "diff")
            yield Problem(where, "is not a valid .gitignore pattern")
