"""Driving a task from outside: the caller does the work, and the engine says when it is done."""

from typing import Annotated

from fastapi import Depends

from toedac.engine.outside import messages as outside
from toedac.engine.outside.advice import Advice
from toedac.engine.outside.standing import Facts, Outlook, Standing
from toedac.server.auth import CallersDesk
from toedac.server.routes.common import WRITE, TaskId, routes
from toedac.service.outside import Driving

router = routes("driving")


def _driving(desk: CallersDesk) -> Driving:
    return Driving(desk.app, desk.caller)


Driver = Annotated[Driving, Depends(_driving)]


@router.post("/driven", status_code=201, dependencies=WRITE)
def open_task(driver: Driver, opening: outside.Opening) -> Standing:
    """Fix the target of a task that the caller will drive."""
    return driver.open(opening)


@router.get("/driven/{task}")
def standing(driver: Driver, task: TaskId) -> Standing:
    """Where it stands, and what to do next."""
    return driver.status(task)


@router.post("/driven/{task}/observe", dependencies=WRITE)
def observe(driver: Driver, task: TaskId, observation: outside.ReportedFacts) -> Facts:
    """Record facts, and have the engine run probes."""
    return driver.observe(task, observation)


@router.post("/driven/{task}/estimate", dependencies=WRITE)
def estimate(driver: Driver, task: TaskId, assessment: outside.ReportedRisks) -> Outlook:
    """Record risks, and learn how similar tasks went."""
    return driver.estimate(task, assessment)


@router.post("/driven/{task}/plan", dependencies=WRITE)
def plan(driver: Driver, task: TaskId, intention: outside.ReportedPlan) -> Standing:
    """Record steps, and add criteria."""
    return driver.plan(task, intention)


@router.post("/driven/{task}/act", dependencies=WRITE)
def act(driver: Driver, task: TaskId, deed: outside.ReportedAction) -> Standing:
    """Record what was done. That is trace, never evidence."""
    return driver.act(task, deed)


@router.post("/driven/{task}/fail", dependencies=WRITE)
def fail(driver: Driver, task: TaskId, setback: outside.ReportedFailure) -> Advice:
    """Record a failure, and get the ways to recover from it."""
    return driver.fail(task, setback)


@router.post("/driven/{task}/handled", dependencies=WRITE)
def handled(driver: Driver, task: TaskId, sequel: outside.ReportedOutcome) -> Standing:
    """Record how a try at recovering went."""
    return driver.handled(task, sequel)


@router.post("/driven/{task}/claim", dependencies=WRITE)
def claim(driver: Driver, task: TaskId, claim: outside.DoneClaim) -> Standing:
    """Have the engine check the target."""
    return driver.claim(task, claim)
