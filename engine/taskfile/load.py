"""A task as it is to be stored: its file, with settings and command-line options applied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from toedac.domain.checks import Criterion
from toedac.domain.errors import BadInput, suggest
from toedac.domain.grant import Grant
from toedac.domain.plan import Action, Probe
from toedac.domain.spec import Budget, Target, TaskSpec
from toedac.domain.text import clean
from toedac.domain.validation import Problem, problems
from toedac.engine.taskfile.document import Document
from toedac.engine.workspace import Patterns


@dataclass(frozen=True)
class Options:
    """What the command line adds to a task."""

    inputs: Mapping[str, str] = field(default_factory=dict)
    budget: Mapping[str, str] = field(default_factory=dict)
    allow: Sequence[str] = ()
    protect: Sequence[str] = ()
    references: Sequence[str] = ()
    checks: Sequence[str] = ()


def read_task(path: Path, classes: Sequence[str]) -> TaskSpec:
    document = Document.read(path)
    if document.root.value is None:
        document.refuse([Problem((), "is empty; a task needs target.goal and target.criteria")])
    spec = document.to(TaskSpec)
    document.refuse([*problems(spec), *_unknown_classes(spec, classes), *_bad_patterns(spec)])
    return spec


def task_for_goal(goal: str) -> TaskSpec:
    return TaskSpec(target=Target(goal=clean(goal), criteria=()))


def with_defaults(spec: TaskSpec, budget: Budget, grant: Grant) -> TaskSpec:
    """The task's own keys win, except that what the settings deny stays denied."""
    own = spec.grant.model_dump(exclude_unset=True)
    own["deny"] = tuple(dict.fromkeys((*grant.deny, *spec.grant.deny)))
    merged = {
        "budget": budget.model_copy(update=spec.budget.model_dump(exclude_unset=True)),
        "grant": grant.model_copy(update=own),
    }
    return spec.model_copy(update=merged)


def with_options(spec: TaskSpec, options: Options) -> TaskSpec:
    for name, value in options.inputs.items():
        near = get_close_matches(
            name.upper(), {known.upper(): known for known in spec.inputs}, 1, 0.8
        )
        if near and name not in spec.inputs:
            meant = next(known for known in spec.inputs if known.upper() == near[0])
            raise BadInput(f'--set {name}: the task has no such input; did you mean "{meant}"?')
        if clean(value) != value:
            raise BadInput(f"--set {name}: the value is not valid UTF-8")
    target = spec.target
    names = [f"check{n + 1 if n else ''}" for n in range(len(options.checks))]
    checks = (Criterion(id=n, run=clean(c)) for n, c in zip(names, options.checks, strict=True))
    changes = {
        "criteria": (*target.criteria, *checks),
        "protect": (*target.protect, *map(clean, options.protect)),
        "references": (*target.references, *map(clean, options.references)),
    }
    allow = (*spec.grant.allow, *map(clean, options.allow))
    spec = spec.model_copy(
        update={
            "inputs": {**spec.inputs, **options.inputs},
            "target": target.model_copy(update=changes),
            "budget": changed_budget(spec.budget, options.budget),
            "grant": spec.grant.model_copy(update={"allow": allow}),
        }
    )
    if options != Options():
        for problem in (*problems(spec), *_bad_patterns(spec)):
            raise BadInput(str(problem))
    return spec


def changed_budget(budget: Budget, values: Mapping[str, str]) -> Budget:
    given = Document.from_options("--budget", dict(values)).to(Budget)
    return budget.model_copy(update=given.model_dump(exclude_unset=True))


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
        try:
            Patterns([pattern])
        except ValueError:
            yield Problem(("target", "protect", index), "is not a valid .gitignore pattern")
