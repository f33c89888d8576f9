"""Driving a task from outside: the caller does the work, and the engine says when it is done."""

from toedac import Advice
from toedac.outside import messages as outside
from toedac.outside.standing import Facts, Outlook, Standing
from toedac.server.auth import CallersService
from toedac.server.routes.common import WRITE, TaskId, routes

router = routes("driving")


@router.post("/driven", status_code=201, dependencies=WRITE)
def open_task(service: CallersService, opening: outside.Opening) -> Standing:
    """Fix the target of a task that the caller will drive."""
    return service.outside.open(opening)


@router.get("/driven/{task}")
def standing(service: CallersService, task: TaskId) -> Standing:
    """Where it stands, and what to do next."""
    return service.outside.status(task)


@router.post("/driven/{task}/observe", dependencies=WRITE)
def observe(service: CallersService, task: TaskId, observation: outside.ReportedFacts) -> Facts:
    """Record facts, and have the engine run probes."""
    return service.outside.observe(task, observation)


@router.post("/driven/{task}/estimate", dependencies=WRITE)
def estimate(service: CallersService, task: TaskId, assessment: outside.ReportedRisks) -> Outlook:
    """Record risks, and learn how similar tasks went."""
    return service.outside.estimate(task, assessment)


@router.post("/driven/{task}/plan", dependencies=WRITE)
def plan(service: CallersService, task: TaskId, intention: outside.ReportedPlan) -> Standing:
    """Record steps, and add criteria."""
    return service.outside.plan(task, intention)


@router.post("/driven/{task}/act", dependencies=WRITE)
def act(service: CallersService, task: TaskId, deed: outside.ReportedAction) -> Standing:
    """Record what was done. That is trace, never evidence."""
    return service.outside.act(task, deed)


@router.post("/driven/{task}/fail", dependencies=WRITE)
def fail(service: CallersService, task: TaskId, setback: outside.ReportedFailure) -> Advice:
    """Record a failure, and get the ways to recover from it."""
    return service.outside.fail(task, setback)


@router.post("/driven/{task}/handled", dependencies=WRITE)
def handled(service: CallersService, task: TaskId, sequel: outside.ReportedOutcome) -> Standing:
    """Record how a try at recovering went."""
    return service.outside.handled(task, sequel)


@router.post("/driven/{task}/claim", dependencies=WRITE)
def claim(service: CallersService, task: TaskId, claim: outside.DoneClaim) -> Standing:
    """Have the engine check the target."""
    return service.outside.claim(task, claim)
