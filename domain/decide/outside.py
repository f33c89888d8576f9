"""Rules for an outside agent. It speaks between sessions, and only the engine takes evidence."""

from datetime import datetime

from toedac.domain import events as ev
from toedac.domain import outside as cmd
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.errors import Forbidden, Refused
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID
from toedac.domain.trace import AWAITING_AGENT
from toedac.domain.validation import criteria_problems, probe_problems

MAX_CRITERIA = 100
_DRIVERS = ("agent", "owner")


def require_outside(state: TaskState) -> None:
    if not state.spec.outside:
        raise Forbidden(f"the engine runs task {state.id}, so no outside agent can drive it")
    require(not state.final, f"task {state.id} is {state.status}, which is final")
    short = state.id[:SHORT_ID]
    require(
        not state.trace.held, f"the owner has paused this task; `toedac resume {short}` ends that"
    )


def require_agents_turn(state: TaskState) -> None:
    require_outside(state)
    require(state.session is None, f"the engine is at work on task {state.id}; try again later")
    require(not state.rejection, "the owner has rejected this task")
    for request in state.requests.values():
        raise Refused(
            f"the task waits for its owner to answer request {request.id[:SHORT_ID]} "
            f"(`toedac inbox` shows it): {request.question.splitlines()[0]}"
        )
    require(state.stage != "target" and not state.proposal, "the target is not fixed yet")


def _turn_back(state: TaskState) -> Events:
    if state.phase in ("act", "check"):
        yield ev.TurnedBack()


@rule(cmd.ReportFacts, roles=_DRIVERS, in_session=False)
def report_facts(state: TaskState, intent: cmd.ReportFacts, at: datetime) -> Events:
    require_agents_turn(state)
    for problem in probe_problems((*state.spec.observe, *intent.probes)):
        raise Refused(problem.message)
    # As with a reasoner, a probe is only a look: it cannot hold the task up, or bring fixes.
    looks = [probe.model_copy(update={"required": False, "fixes": ()}) for probe in intent.probes]
    allowed = tuple(probe for probe in looks if cmd.is_granted(state.spec, probe))
    refused = tuple(probe.id for probe in looks if probe not in allowed)
    yield from _turn_back(state)
    yield ev.AgentObserved(facts=intent.facts, probes=allowed, refused=refused)


@rule(cmd.ReportRisks, roles=_DRIVERS, in_session=False)
def report_risks(state: TaskState, intent: cmd.ReportRisks, at: datetime) -> Events:
    require_agents_turn(state)
    yield from _turn_back(state)
    yield ev.AgentEstimated(risks=intent.risks)


@rule(cmd.ReportPlan, roles=_DRIVERS, in_session=False)
def report_plan(state: TaskState, intent: cmd.ReportPlan, at: datetime) -> Events:
    require_agents_turn(state)
    require(len({step.id for step in intent.steps}) == len(intent.steps), "two steps share an id")
    yield ev.AgentPlanned(steps=intent.steps)


@rule(cmd.AddCriteria, roles=_DRIVERS, in_session=False)
def add_criteria(state: TaskState, intent: cmd.AddCriteria, at: datetime) -> Events:
    require_agents_turn(state)
    present = state.spec.target.criteria
    new = tuple(criterion for criterion in intent.criteria if criterion not in present)
    for name in {criterion.id for criterion in new} & {criterion.id for criterion in present}:
        raise Forbidden(f'criterion "{name}" exists, and only the owner can change it')
    for problem in criteria_problems(new):
        raise Refused(str(problem))
    if new:
        room = len(present) + len(new) <= MAX_CRITERIA
        require(room, f"an agent can add criteria until there are {MAX_CRITERIA}")
        granted = cmd.vet_criteria(state.spec, new)
        asks = state.spec.recovery.escalate == "ask"
        require(granted or asks, "the grant does not cover that, and this task asks nobody")
        yield ev.CriteriaAdded(criteria=new, granted=granted)


@rule(cmd.ReportAction, roles=_DRIVERS, in_session=False)
def report_action(state: TaskState, intent: cmd.ReportAction, at: datetime) -> Events:
    require_agents_turn(state)
    require(state.stage == "work", "Act follows the plan")
    yield ev.AgentActed(**vars(intent))


@rule(cmd.ReportHandling, roles=_DRIVERS, in_session=False)
def report_handling(state: TaskState, intent: cmd.ReportHandling, at: datetime) -> Events:
    require_agents_turn(state)
    require(state.stage == "work", "Act follows the plan")
    troubles = {trouble.number: trouble for trouble in state.trace.troubles}
    known = f"open are {', '.join(map(str, troubles))}" if troubles else "none is open"
    require(intent.failure in troubles, f"failure {intent.failure} is not open; {known}")
    yield ev.AgentHandled(action=troubles[intent.failure].action, tried=intent.tried)


@rule(cmd.Claim, roles=_DRIVERS, in_session=False)
def claim(state: TaskState, intent: cmd.Claim, at: datetime) -> Events:
    require_agents_turn(state)
    if not state.trace.claimed:  # One that was cut short, or that awaited a person, still stands.
        spent = (
            f"all {state.budget.rounds} claims are spent; the owner can resume or amend the task"
        )
        require(state.trace.claims < state.budget.rounds, spent)
        yield ev.Claimed(number=state.trace.claims + 1, **vars(intent))


@rule(cmd.Take, roles=_DRIVERS, in_session=False)
def take(state: TaskState, intent: cmd.Take, at: datetime) -> Events:
    require(state.spec.outside, "no outside agent drives this task")
    if state.trace.holder != intent.holder:
        require(state.trace.holder == intent.earlier, "another conversation has just taken it")
        yield ev.TaskTaken(holder=intent.holder)


@rule(cmd.Move, roles=("owner",), in_session=False)
def move(state: TaskState, intent: cmd.Move, at: datetime) -> Events:
    require_agents_turn(state)
    if intent.workspace != state.workspace:
        yield ev.Moved(workspace=intent.workspace)


@rule(cmd.AcceptFiles, roles=("owner",), in_session=False, while_stopping=True, when_final=True)
def accept_files(state: TaskState, intent: cmd.AcceptFiles, at: datetime) -> Events:
    require(state.spec.outside, "no outside agent drives this task")
    yield ev.FilesAccepted()


@rule(cmd.HandBack, roles=("owner",), in_session=False, while_stopping=True)
def hand_back(state: TaskState, intent: cmd.HandBack, at: datetime) -> Events:
    if state.spec.outside and (state.trace.held or not state.requests) and not state.stopping:
        yield ev.HandedBack(check=state.stage != "target" and not state.requests)


@rule(cmd.AwaitAgent)
def await_agent(state: TaskState, intent: cmd.AwaitAgent, at: datetime) -> Events:
    require(state.spec.outside, "no outside agent drives this task")
    require(not state.effects and not state.requests, "a fix or a request is still unsettled")
    yield ev.Suspended(status="pending", reason=AWAITING_AGENT, seconds=state.seconds_at(at))
