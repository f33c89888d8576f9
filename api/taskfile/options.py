"""What the settings and the command line add to a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from toedac.domain.budget import Budget
from toedac.domain.checks import numbered_checks
from toedac.domain.errors import BadInput
from toedac.domain.helpers import OUTSIDE, AgentSpec, Notify, ReasonerSpec
from toedac.domain.heritage import Heritage
from toedac.domain.spec import TaskSpec
from toedac.domain.text import clean
from toedac.execution.documents.document import Document
from toedac.settings import Settings

Values = Mapping[str, str | float]


@dataclass(frozen=True)
class Options:
    """What the command line adds to a task."""

    inputs: Values = field(default_factory=dict)
    budget: Values = field(default_factory=dict)
    allow: Sequence[str] = ()
    protect: Sequence[str] = ()
    references: Sequence[str] = ()
    checks: Sequence[str] = ()
    agent: AgentSpec | None = None
    reasoner: ReasonerSpec | None = None
    sandbox: bool = False
    heritage: Heritage | None = None
    worktree: bool = False
    label: str | None = None


def with_defaults(spec: TaskSpec, defaults: Settings) -> TaskSpec:
    """A task's own keys win, except that a denial or a sandbox stays."""
    grant, own = defaults.grant, spec.grant.model_dump(exclude_unset=True)
    own["deny"] = tuple(dict.fromkeys((*grant.deny, *spec.grant.deny)))
    own["sandbox"] = grant.sandbox or spec.grant.sandbox
    merged = {
        "budget": defaults.budget.model_copy(update=spec.budget.model_dump(exclude_unset=True)),
        "grant": grant.model_copy(update=own),
        "reasoner": spec.reasoner or defaults.reasoner,
        "notify": _with_channel(spec.notify, defaults.notify),
        "checkpoints": spec.checkpoints or defaults.checkpoints,
    }
    return spec.model_copy(update=merged)


def _with_channel(own: Notify | None, default: Notify | None) -> Notify | None:
    """A task that only says what to tell of does so through the settings' command or URL."""
    if own and default and own.on is not None and own.run is None and own.url is None:
        return default.model_copy(update={"on": own.on})
    return own or default


def with_options(spec: TaskSpec, options: Options) -> TaskSpec:
    known, inputs = {name.upper(): name for name in spec.inputs}, _as_text(options.inputs)
    for name, value in inputs.items():
        near = get_close_matches(name.upper(), known, 1, 0.8)
        if near and name not in spec.inputs:
            raise BadInput(
                f'--set {name}: the task has no such input; did you mean "{known[near[0]]}"?'
            )
        if clean(value) != value:
            raise BadInput(f"--set {name}: the value is not valid UTF-8")
    target, grant = spec.target, spec.grant
    changes = {
        "criteria": (*target.criteria, *numbered_checks(options.checks)),
        "protect": (*target.protect, *map(clean, options.protect)),
        "references": (*target.references, *map(clean, options.references)),
    }
    granted = {"allow": (*grant.allow, *map(clean, options.allow))}
    return spec.model_copy(
        update={
            "inputs": {**spec.inputs, **inputs},
            "target": target.model_copy(update=changes),
            "budget": changed_budget(spec.budget, options.budget),
            "grant": grant.model_copy(
                update=granted | {"sandbox": grant.sandbox or options.sandbox}
            ),
            "agent": _in_place_of(spec.agent, options.agent),
            "reasoner": options.reasoner or spec.reasoner,
        }
    )


def _in_place_of(written: AgentSpec | None, named: AgentSpec | None) -> AgentSpec | None:
    """Another program keeps the file's time limits, and its fallback unless it is that."""
    if not (written and named) or named.name == OUTSIDE.name:
        return named or written
    spare = written.fallback
    kept = {
        "timeout": named.timeout or written.timeout,
        "idle": named.idle or written.idle,
        "fallback": named.fallback or (spare if spare and spare.program != named.program else None),
    }
    return named.model_copy(update=kept)


def changed_budget(budget: Budget, values: Values) -> Budget:
    given = Document.from_options("--budget", _as_text(values)).to(Budget)
    return budget.model_copy(update=given.model_dump(exclude_unset=True))


def _as_text(values: Values) -> dict[str, str]:
    return {
        clean(name): str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in values.items()
    }
