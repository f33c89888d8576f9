"""``decide(state, command) -> events``: the only way anything gets into a task's history."""

from toedac.domain import commands as cmd
from toedac.domain.decide import (  # noqa: F401
    archive,
    attempts,
    children,
    endings,
    files,
    opening,
    outside,
    permissions,
    queueing,
    recovery,
    requests,
    rounds,
    teaching,
    undoing,
)
from toedac.domain.decide.rules import RULES, require
from toedac.domain.errors import Refused, Superseded
from toedac.domain.events import Event, SessionStarted, TaskCreated
from toedac.domain.outside import as_opened_by_agent
from toedac.domain.phases import may_move
from toedac.domain.record import Record, make_record
from toedac.domain.spec import reachable
from toedac.domain.state import TaskState
from toedac.domain.validation import problems


def decide(state: TaskState | None, command: cmd.Command) -> list[Record[Event]]:
    """The events that a command causes. Raises ``Refused`` if the state does not allow it."""
    if state is None:
        return [_create(command)]
    intent = command.intent
    require(type(intent) in RULES, f"task {state.id} exists already")
    rule = RULES[type(intent)]
    require(command.actor.role in rule.roles, f"the {command.actor.role} role may not do that")
    if rule.in_session and (state.session is None or command.epoch != state.session.epoch):
        raise Superseded(
            f"session {command.epoch} no longer has task {state.id}; the latest is {state.epoch}"
        )
    require(
        rule.when_final or not state.final, f"task {state.id} is {state.status}, which is final"
    )
    require(rule.while_stopping or state.stopping is None, f"task {state.id} is stopping")

    at = max(command.at, state.at)
    phase, epoch, records = state.phase, state.epoch, []
    for version, event in enumerate(rule.apply(state, intent, at), state.version + 1):
        moved = event.moves_to() or phase
        require(may_move(phase, moved), f"a task cannot go from {phase} to {moved}")
        phase, epoch = moved, event.epoch if isinstance(event, SessionStarted) else epoch
        records.append(
            make_record(
                event, state.id, version, at, command.id, command.actor, epoch or None, phase
            )
        )
    return records


def _create(command: cmd.Command) -> Record[Event]:
    intent = command.intent
    if not isinstance(intent, cmd.CreateTask):
        raise Refused("there is no such task")
    author = "parent" if intent.parent else "owner"
    by_agent = command.actor.role == "agent" and not intent.parent
    allowed = by_agent or command.actor.role == author
    require(allowed, "only an owner or a parent can authorise a task")
    for problem in problems(intent.spec):
        raise Refused(str(problem))
    spec, proposal = as_opened_by_agent(intent.spec) if by_agent else (intent.spec, None)
    event = TaskCreated(
        thread=intent.thread,
        project=intent.project,
        label=intent.label,
        workspace=intent.workspace,
        worktree=intent.worktree,
        source=intent.source,
        spec=spec,
        heritage=intent.heritage,
        proposal=proposal,
        library=reachable(intent.spec, intent.library),
        parent=intent.parent,
        attached=intent.attached,
        ceilings=intent.ceilings,
        suspects=dict(intent.suspects),
        predecessor=intent.predecessor,
        overrides=intent.overrides,
    )
    return make_record(event, intent.task, 1, command.at, command.id, command.actor, phase="target")
