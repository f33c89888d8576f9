"""Turning a file or a reasoner's proposal into the next plan. Finished work is always kept."""

from collections.abc import Container, Iterator, Sequence
from itertools import count

from toedac.domain.authority import (
    check_permission,
    granted,
    leaves_workspace,
    reads_environment,
    runs_once,
)
from toedac.domain.checks import Criterion
from toedac.domain.errors import Refused
from toedac.domain.phases import step_for
from toedac.domain.plan import Action, Graph, Plan
from toedac.domain.state import TaskState
from toedac.domain.validation import Problem, criteria_problems, plan_problems
from toedac.domain.variables import names_in

MAX_PROPOSED = 50


def written_plan(state: TaskState) -> Plan | None:
    """None if the file's own plan will do as it stands."""
    spec, started = state.spec, _started(state)
    services = _inherited_services(state)
    if not (started or services) and (spec.outside or not spec.agent):
        return None
    actions = [*services, *_after(services, _explicit(spec.plan))]
    if spec.agent and not spec.outside:
        name = next(n for n in _names("agent") if n not in spec.graph.actions)
        actions.append(Action(id=name, agent=spec.agent, needs=tuple(a.id for a in actions)))
    names = {action.id for action in actions}
    dropped = [_detached(action) for action in started.values() if action.id not in names]
    standby = [actions[-1].id] if spec.agent and spec.plan else []
    edited = {a.id for a in actions if a.id in started and _differs(state, a, started[a.id])}
    edited |= {a.id for a in actions if _has_new_need(state, a, started)} - set(standby)
    outdated = Graph(actions).dependants(edited).difference(standby)
    again = edited | {name for name in outdated if _progress_done(state, name)}
    return Plan(
        actions=(*dropped, *actions),
        idle=(*(action.id for action in dropped), *standby),
        changed=tuple(action.id for action in actions if action.id in again),
    )


def proposed_plan(state: TaskState, proposal: Sequence[Action]) -> Plan:
    """Raises ``Refused`` with what the reasoner must put right."""
    if len(proposal) > MAX_PROPOSED:
        raise Refused(
            f"the plan has {len(proposal)} actions; at most {MAX_PROPOSED} may be planned"
        )
    started = _started(state)
    done = {name: action for name, action in started.items() if _progress_done(state, name)}
    _refuse(plan_problems(proposal, finished=done))
    fresh = [a for a in _explicit(proposal) if a.id not in done or _work(a) != _work(done[a.id])]
    services = [action for action in _inherited_services(state) if action.id not in started]
    used = {*started, *(action.id for action in services)}
    taken = {*used, *(action.id for action in fresh)}
    renamed = {a.id: next(n for n in _names(a.id) if n not in taken) for a in fresh if a.id in used}
    actions, ungranted = [], []
    for action in fresh:
        vetted, allowed = _vetted(state, action, started)
        if _jumps_the_queue(state, action, fresh):
            allowed = allowed and action.run is not None and granted(state, action.run) == "allow"
        needs = tuple(renamed.get(need, need) for need in action.needs or ())
        name = renamed.get(action.id, action.id)
        actions.append(vetted.model_copy(update={"id": name, "needs": needs}))
        ungranted += [] if allowed else [name]
    earlier = state.plan or Plan(actions=())
    return Plan(
        actions=(*map(_detached, started.values()), *actions, *_after(actions, services)),
        proposed=(*(n for n in earlier.proposed if n in started), *(a.id for a in actions)),
        ungranted=(*(n for n in earlier.ungranted if n in started), *ungranted),
        idle=tuple(name for name in started if name not in done),
    )


def added_criteria(
    state: TaskState, proposal: Sequence[Criterion] | None
) -> tuple[list[Criterion], list[str]]:
    """The criteria to add, and remarks on those that are left out."""
    if proposal is None:
        return [], []
    _refuse(criteria_problems(proposal))
    inherited = state.heritage.criteria if state.heritage else {}  # A brief holds only some.
    for criterion in state.spec.target.criteria:
        if criterion not in proposal and criterion.id not in inherited:
            raise Refused(f'criterion "{criterion.id}" was dropped or changed; only the owner may')
    added, remarks = [], []
    for criterion in proposal:
        if criterion in state.spec.target.criteria or criterion.id in inherited:
            continue
        allowed = check_permission(state, criterion) == "allow"
        if allowed and not (criterion.human or criterion.judge or criterion.diff):
            added.append(criterion)
        else:
            remarks.append(f"criterion {criterion.id} is left out: the grant does not cover it")
    return added[:MAX_PROPOSED], remarks[:5]


def repeats_in_rounds(state: TaskState, action: Action) -> bool:
    idle = state.plan is not None and action.id in state.plan.idle and action.agent is None
    return not (idle or action.service or runs_once(state, action))


def worker(state: TaskState) -> Action | None:
    """The coding agent that gets another turn while evidence is missing."""
    agents = [action for action in state.graph.actions.values() if action.agent and not action.once]
    return agents[-1] if agents else None


def _vetted(state: TaskState, action: Action, started: dict[str, Action]) -> tuple[Action, bool]:
    """What will really run for a proposed action, and whether it may without an approval."""
    written = (*state.spec.offers, *state.spec.plan)
    own = next((other for other in written if _same_work(other, action)), None)
    if own is None and action.run is None:
        raise Refused(f'{action.id}: "{action.command}" is not among the offers')
    repeated = any(_same_work(a, action) and runs_once(state, a) for a in started.values())
    if own is not None:
        arguments = {key: action.arguments.get(key, value) for key, value in own.arguments.items()}
        changed = [value for key, value in arguments.items() if value != own.arguments[key]]
        if reads_environment(state.variables, str(changed)):
            raise Refused(f"{action.id}: only the task's own variables can be passed")
        prompt = action.prompt if own.agent and action.prompt else own.prompt
        return own.model_copy(update={"arguments": arguments, "prompt": prompt}), not repeated
    verdicts = {granted(state, command) for command in (action.run, action.undo) if command}
    verdicts |= {check_permission(state, check, action.outputs) for check in action.expect}
    if "deny" in verdicts or any(map(leaves_workspace, action.artifacts)):
        raise Refused(f"{action.id}: the owner forbids that command, path or variable")
    plain = action.model_copy(update={"fixes": (), "stop": None})
    return plain, verdicts == {"allow"} and not repeated


def _differs(state: TaskState, new: Action, old: Action) -> bool:
    edited_child = new.task in state.rewritten and not _progress_done(state, new.id)
    inputs = names_in(f"{new.command} {new.arguments}").intersection(state.changed_inputs)
    return edited_child or bool(inputs) or _work(new) != _work(old)


def _has_new_need(state: TaskState, action: Action, started: Container[str]) -> bool:
    """Whether it has finished without what it now needs. A new first step only sets things up."""
    if action.id not in started or not _progress_done(state, action.id):
        return False
    earlier, written = state.graph.needs[action.id], state.spec.graph.actions.get(action.id)
    new = any(need not in started and need not in earlier for need in action.needs or ())
    return new and bool(earlier or (written and written.needs))


def _jumps_the_queue(state: TaskState, action: Action, proposal: Sequence[Action]) -> bool:
    """The file authorises a command only after the actions that it needs there."""
    graph, planned = state.spec.graph, {each.id: each for each in proposal}
    own = next((other for other in state.spec.plan if _same_work(other, action)), None)
    earlier = [a for a in state.graph.actions.values() if _progress_done(state, a.id)]
    unvisited, seen = list(action.needs or ()), set()
    while unvisited:
        if (name := unvisited.pop()) in planned and name not in seen:
            seen.add(name)
            earlier.append(planned[name])
            unvisited += planned[name].needs or ()
    needed = (graph.actions[name] for name in graph.needs[own.id]) if own else ()
    return not all(any(_same_work(need, other) for other in earlier) for need in needed)


def _same_work(first: Action, second: Action) -> bool:
    return (first.run is None, first.command.strip()) == (
        second.run is None,
        second.command.strip(),
    )


def _work(action: Action) -> tuple[object, ...]:
    return action.command, action.prompt, action.arguments


def _started(state: TaskState) -> dict[str, Action]:
    return {
        name: action
        for name, action in (state.graph.actions.items() if state.plan_version else ())
        if state.progress(step_for("action", name)).first_start
    }


def _progress_done(state: TaskState, name: str) -> bool:
    return state.progress(step_for("action", name)).status == "succeeded"


def _explicit(actions: Sequence[Action]) -> list[Action]:
    needs = Graph(actions).needs
    return [action.model_copy(update={"needs": needs[action.id]}) for action in actions]


def _inherited_services(state: TaskState) -> list[Action]:
    return _explicit(state.heritage.to_start) if state.heritage else []


def _after(first: Sequence[Action], then: Sequence[Action]) -> list[Action]:
    needs = {"needs": tuple(action.id for action in first)}
    return [action if action.needs else action.model_copy(update=needs) for action in then]


def _detached(action: Action) -> Action:
    return action.model_copy(update={"needs": ()})


def _names(name: str) -> Iterator[str]:
    return (f"{name}-{number}" if number > 1 else name for number in count(1))


def _refuse(problems: Iterator[Problem]) -> None:
    for problem in problems:
        raise Refused(str(problem))


def reasoner_plans(state: TaskState) -> bool:
    """Whether the next plan is the reasoner's: none is written, or the written one has failed."""
    spec = state.spec
    return spec.reasoner is not None and (
        state.replanned is not None or not (spec.plan or spec.agent)
    )
