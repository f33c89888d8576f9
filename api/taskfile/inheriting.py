"""A follow-up as its owner wrote it, joined with what it inherits."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import count

from toedac.domain.checks import Criterion
from toedac.domain.errors import BadInput
from toedac.domain.heritage import Heritage, KeptCriterion, KeptService
from toedac.domain.spec import ShellMode, TaskSpec
from toedac.domain.text import shorten
from toedac.domain.variables import names_in
from toedac.settings import Settings
from toedac.taskfile.options import Options, with_defaults, with_options


def joined(
    spec: TaskSpec, defaults: Settings, options: Options
) -> tuple[TaskSpec, Heritage | None]:
    """Options beat the file, the file beats the thread, and the thread beats the settings."""
    if (heritage := options.heritage) is None:
        return with_options(with_defaults(spec, defaults), options), None
    spec = _with_helpers(spec, heritage.basis, options)
    defaults = defaults.model_copy(update={"notify": heritage.basis.notify or defaults.notify})
    spec = _with_limits(with_options(with_defaults(spec, defaults), options), heritage.basis)
    if not (spec.plan or spec.agent or spec.reasoner or spec.target.criteria):
        raise BadInput(
            "the thread has no agent or reasoner to do the work; "
            "give --agent, --agent-command or --model, or a task file with a plan"
        )
    own, kept = _criteria(spec, heritage, len(options.checks))
    criteria = (*own, *(each.criterion for each in kept.values() if not each.restated))
    if not criteria and not (spec.reasoner and spec.reasoner.model and not spec.outside):
        criteria = (Criterion(id="done", human=f"Is this done? {shorten(spec.target.goal, 500)}"),)
    target = spec.target.model_copy(update={"criteria": criteria})
    named = {"criteria": kept, "services": _services(spec, heritage)}
    return spec.model_copy(update={"target": target}), heritage.model_copy(update=named)


def same_check(
    kept: KeptCriterion, other: Criterion, variables: Mapping[str, str], shell: ShellMode | None
) -> bool:
    """A command may read any variable, and other checks only those that they name."""
    if vars(kept.criterion) | {"id": other.id} != vars(other):
        return False
    differ = {name for name, value in kept.inputs.items() if variables.get(name, value) != value}
    if other.run:
        return kept.shell == shell and not differ
    return differ.isdisjoint(names_in(other.model_dump_json()))


def by_id(kept: Collection[KeptCriterion], taken: Iterable[str] = ()) -> dict[str, KeptCriterion]:
    """Each keeps its id. Where several have the same, their tasks' ids tell them apart."""
    uses = Counter((*taken, *(each.proof.id for each in kept)))
    names = (each.proof.id if uses[each.proof.id] == 1 else each.proof.full_name for each in kept)
    return {name: _called(name, each) for name, each in zip(names, kept, strict=True)}


def _called(name: str, kept: KeptCriterion, restated: bool = False) -> KeptCriterion:
    criterion = kept.criterion.model_copy(update={"id": name})
    return kept.model_copy(update={"criterion": criterion, "restated": restated})


def _with_helpers(spec: TaskSpec, basis: TaskSpec, options: Options) -> TaskSpec:
    """If the thread had only an agent or only a reasoner, naming either replaces it."""
    both = basis.agent and basis.reasoner
    names_agent = spec.has_agent or options.agent
    keeps_agent = both or not (spec.reasoner or options.reasoner)
    keeps_agent = keeps_agent and not (spec.has_agent or (basis.outside and spec.plan))
    room = {"network", "writable"} if basis.grant.sandbox else set()
    grant = basis.grant.model_dump(include=room - spec.grant.model_fields_set)
    return spec.model_copy(
        update={
            "agent": basis.agent if keeps_agent else spec.agent,
            "reasoner": spec.reasoner or (basis.reasoner if both or not names_agent else None),
            "project": spec.project or basis.project,
            "checkpoints": spec.checkpoints or basis.checkpoints,
            "grant": spec.grant.model_copy(update=grant),
        }
    )


def _with_limits(spec: TaskSpec, basis: TaskSpec) -> TaskSpec:
    secrets = union(basis.secrets, spec.secrets)
    inputs = {name: value for name, value in basis.inputs.items() if name not in secrets}
    target = {
        "must_not": union(basis.target.must_not, spec.target.must_not),
        "protect": union(basis.target.protect, spec.target.protect),
    }
    grant = {
        "deny": union(basis.grant.deny, spec.grant.deny),
        "ask": union(basis.grant.ask, spec.grant.ask),
        "sandbox": basis.grant.sandbox or spec.grant.sandbox,
    }
    return spec.model_copy(
        update={
            "inputs": inputs | spec.inputs,
            "secrets": secrets,
            "target": spec.target.model_copy(update=target),
            "grant": spec.grant.model_copy(update=grant),
        }
    )


def union(*lists: Iterable[str]) -> tuple[str, ...]:
    """What is repeated keeps its last place, since among patterns the last one counts."""
    items = [item for each in lists for item in each]
    return tuple(dict.fromkeys(reversed(items)))[::-1]


def _criteria(
    spec: TaskSpec, heritage: Heritage, unnamed: int
) -> tuple[list[Criterion], dict[str, KeptCriterion]]:
    """The last ``unnamed`` of its own came from `--check`, and get ids new to the thread."""
    criteria, others = spec.target.criteria, list(heritage.criteria.values())
    written = len(criteria) - unnamed
    taken = {*heritage.retired, *(k.proof.id for k in others), *(c.id for c in criteria[:written])}
    names = (f"check{number if number > 1 else ''}" for number in count(1))
    unused = (name for name in names if name not in taken)
    variables = spec.inputs | {name: "\0" for action in spec.plan for name in action.outputs}
    own: list[Criterion] = []
    restated = {}
    for place, criterion in enumerate(criteria):
        twin = next((k for k in others if same_check(k, criterion, variables, spec.shell)), None)
        name = criterion.id
        if place >= written:
            free = twin and all(twin.proof.id != each.id for each in own)
            name = twin.proof.id if twin and free else next(unused)
        own.append(criterion.model_copy(update={"id": name}))
        if twin:
            others.remove(twin)
            restated[name] = _called(name, twin, restated=True)
    return own, restated | by_id(others, (criterion.id for criterion in own))


def _services(spec: TaskSpec, heritage: Heritage) -> dict[str, KeptService]:
    """One that the plan has too, by its id or its command, is started as the plan has it."""
    found: dict[str, KeptService] = {}
    for kept in () if spec.outside else heritage.services.values():
        action = kept.action
        twins = (a for a in spec.graph.services if a.id == action.id or a.run == action.run)
        if twin := next(twins, None):
            found[twin.id] = kept.model_copy(update={"restated": True})
        else:
            taken = action.id in spec.graph.actions or action.id.startswith("agent")
            action = action.model_copy(update={"id": f"earlier-{action.id}"} if taken else {})
            found[action.id] = kept.model_copy(update={"action": action, "restated": False})
    return found
