"""What a thread hands to its next task."""

from collections.abc import Callable, Sequence

from toedac.domain.grant import Grant
from toedac.domain.helpers import AgentSpec
from toedac.domain.heritage import Heritage, KeptService
from toedac.domain.phases import step_for
from toedac.domain.planning import worker
from toedac.domain.services import started_services
from toedac.domain.spec import Target, TaskSpec
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, at_most
from toedac.engine.recovery.services import stopped_by_plan
from toedac.execution.secrets.credentials import surroundings
from toedac.taskfile.inheriting import union
from toedac.threads.criteria import lasting_variables, proven_in
from toedac.threads.line import LineOfWork, stands
from toedac.threads.summary import summary

_NAMED = 5


def bequest(line: LineOfWork, drop: Sequence[str], warn: Callable[[str], None]) -> Heritage:
    proven = proven_in(line)
    dropped = [proof for name in drop for proof in proven.drop(name)]
    provers = {p.task for kept in proven.binding.values() for p in proven.proofs[kept.proof]}
    proving = [state for state in line.tasks if state.id in provers]
    served = {
        proof.task
        for kept in proven.binding.values()
        if kept.criterion.run or kept.criterion.http or kept.criterion.screenshot
        for proof in proven.proofs[kept.proof]
    }
    earlier = summary(line.tasks)
    last = next((state for state in reversed(line.tasks) if state.baseline), line.latest)
    unfinished = last.status != "completed" and last.workspace == line.latest.workspace
    doubted = last.delegated and (last.last_check is None or last.last_check.protected_changes)
    changes = last.trail.reported
    checkers = (p for state in proving if state.baseline for p in state.baseline.checkers)
    heritage = Heritage(
        follows=line.latest.id,
        basis=_basis(line),
        earlier=earlier,
        omitted=len(line.tasks) - len(earlier),
        criteria=proven.binding,
        dropped=tuple(dropped),
        retired=union(proof.id for proof in proven.retired),
        services=_services(line, served),
        checkers=union(pattern for pattern in checkers if pattern.startswith("/")),
        sources=union(state.source for state in line.tasks if state.source),
        suspect=last.id if unfinished and doubted else None,
        begun=last.spec.target.goal
        if unfinished and dropped and changes and changes.standing
        else None,
    )
    if names := [proof.full_name for proof in proven.unrepeatable]:
        warn(
            f"not inherited, since no command is known to write its report anew: "
            f"{_some(names)}; give such a criterion a `run`"
        )
    apart = [s.id for s in line.elsewhere if s.status == "completed"] + line.imported
    if apart:
        tasks = _some([task[:SHORT_ID] for task in apart])
        warn(f"tasks that ran in another folder or were imported do not bind: {tasks}")
    return _with_secrets(heritage, line, warn)


def _basis(line: LineOfWork) -> TaskSpec:
    tasks = line.tasks
    variables: dict[str, str] = {}
    for state in tasks:
        variables |= state.variables if stands(state) else state.spec.inputs
    grants = [grant for state in line.everywhere for grant in (*state.ceilings, state.spec.grant)]
    sandbox = next((grant for grant in reversed(grants) if grant.sandbox), Grant())
    helpers = ((_agent_of(state), state.spec.reasoner) for state in reversed(tasks))
    agent, reasoner = next(filter(any, helpers), (None, None))
    return TaskSpec(
        project=line.latest.project,
        inputs=variables,
        target=Target(
            goal="",
            must_not=union(*(state.spec.target.must_not for state in tasks)),
            protect=union(*(state.spec.target.protect for state in tasks)),
        ),
        agent=agent,
        reasoner=reasoner,
        grant=Grant(
            deny=union(*(grant.deny for grant in grants)),
            ask=union(*(grant.ask for grant in grants)),
            **sandbox.model_dump(include={"sandbox", "network", "writable"}),
        ),
        checkpoints=line.latest.spec.checkpoints,
        # An outside agent's task had that of the settings, which ran in another folder.
        notify=None if line.latest.trace.opened else line.latest.spec.notify,
    )


def _agent_of(state: TaskState) -> AgentSpec | None:
    action = worker(state)
    return state.spec.agent or (action.agent if action else None)


def _with_secrets(heritage: Heritage, line: LineOfWork, warn: Callable[[str], None]) -> Heritage:
    """One that nothing names may have served only an earlier plan, so it need not be set."""
    declared = union(*(state.spec.secrets for state in line.tasks))
    used = heritage.model_dump_json(include={"basis", "criteria", "services"})
    secrets = tuple(name for name in declared if surroundings().get(name) or name in used)
    if unset := [name for name in declared if name not in secrets]:
        warn(f"an earlier task had the secret {_some(unset)}, which is not set here")
    basis = heritage.basis.model_copy(update={"secrets": secrets})
    return heritage.model_copy(update={"basis": basis})


def _services(line: LineOfWork, served: set[str]) -> dict[str, KeptService]:
    """As the latest completed task left each. What was handed to a daemon cannot be restarted."""
    found: dict[str, KeptService] = {}
    for state in line.tasks:
        for action in started_services(state):
            progress = state.progress(step_for("action", action.id))
            same = [name for name, k in found.items() if action.run == k.action.run]
            known = [found.pop(name) for name in {action.id, *same} if name in found]
            if not stands(state):
                left = {"process": progress.service}
                found |= {kept.action.id: kept.model_copy(update=left) for kept in known}
            elif (known or state.id in served) and _restartable(state, action.id):
                inherited = state.heritage and state.heritage.services.get(action.id)
                as_before = inherited.inputs if inherited and not inherited.restated else {}
                found[action.id] = KeptService(
                    action=action.model_copy(update={"needs": None, "undo": None}),
                    inputs=lasting_variables(state) | as_before,
                    process=progress.service,
                )
    return found


def _restartable(state: TaskState, name: str) -> bool:
    action, up = state.action(name), state.progress(step_for("action", name)).up
    return not (action.once or (up and not up.own) or stopped_by_plan(state, action))


def _some(names: Sequence[str]) -> str:
    return ", ".join(at_most(_NAMED, names))
