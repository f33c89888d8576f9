"""A task at any point of its history."""

from functools import partial
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Form, Query
from fastapi.responses import RedirectResponse, Response

from toedac.domain import events as ev
from toedac.domain.checks import CheckResult
from toedac.domain.phases import Phase, kind_of, name_of
from toedac.domain.plan import Action, Graph
from toedac.domain.state import TaskState
from toedac.projections.narrate.concerns import concerns
from toedac.projections.report import Report, report
from toedac.projections.report.parts import Descendant
from toedac.projections.timeline.lines import Line
from toedac.server.console import follow_ups, graph, timeline
from toedac.server.console.answered import after_answer
from toedac.server.console.inbox import failed_command
from toedac.server.console.pages import Text, ThisVisit, link
from toedac.server.console.previews import Previews
from toedac.server.console.slider import Slider
from toedac.server.console.zone import through_its_second

router = APIRouter(prefix="/tasks/{task}")
_MAKINGS = 100


@router.get("")
def show_task(
    visit: ThisVisit,
    task: Text,
    at: Text = "",
    action: Text = "",
    near: Text = "",
    show: timeline.Show = "all",
    q: Text = "",
    answered: Text = "",
    lines: Annotated[int | None, Query(ge=1, le=10**15)] = None,
) -> Response:
    """``near`` moves the graph to an action, and ``lines`` the timeline to a version."""
    history, browser = visit.service.history, visit.browser
    task = history.find(task)
    lineage = browser.lineage(task)
    version = history.version(task, through_its_second(at), "at") if at else lineage[-1]["version"]
    state = browser.state(task, version)
    below = browser.descendants(state, as_then=bool(at))
    found = report(state, below)
    versions = {child.id: child.version for child in below} if at else {}
    [line] = browser.lines(task, after=version - 1, limit=1)
    event = browser.event(task, version)
    plan = _plan(state)
    followed = near or action or _focus(found, line)
    statuses = {each.id: each.standing for each in found.actions}
    present = found
    if at:
        latest = browser.state(task, lineage[-1]["version"])
        present = report(latest, browser.descendants(latest, as_then=False))
    dead = history.dead_runners()
    resumes_dead = lineage[0]["id"] in dead and not state.attached
    return visit.page(
        "task.html",
        lineage=lineage,
        pinned=bool(at),
        state=state,
        report=found,
        concerns=list(concerns(present)),
        changes=visit.service.review.changes(state, below),
        phases=get_args(Phase),
        slider=Slider(version, max(version, lineage[-1]["version"]), browser.marks(task)),
        line=line,
        record=event,
        recorded=event.data.model_dump_json(indent=2, exclude_none=True),
        failure=event.data.failure if isinstance(event.data, ev.FailureRecorded) else None,
        decision=history.explain(task, version),
        graph=graph,
        plan=plan,
        standings={each.id: each for each in found.actions},
        drawing=graph.draw(plan.needs, statuses, followed),
        followed=followed,
        children=_by_parent(found),
        child_link=lambda child: link(f"/tasks/{child}", at=versions.get(child)),
        results=_results(state),
        artifacts=browser.artifacts(state, _MAKINGS),
        stretch=timeline.around(
            browser, task, timeline.selection(show, action, q), lines or version
        ),
        wanted={"action": action, "near": near, "show": show, "q": q, "lines": lines},
        requests=_requests(found, {each.id: each for each in (state, *below)}),
        still_open=browser.open_requests(task),
        answered=after_answer(visit, answered),
        warnings=follow_ups.WARNINGS.get(task) or (),
        watched=task,
        outputs=history.output(task) if not at and _has_turn(state, *below) else None,
        imported=(imported := history.is_imported(task)),
        dead=task in dead,
        resumable=not imported and (browser.could_go_on(task) or resumes_dead),
        preview=Previews(browser.blob),
    )


@router.get("/output")
def output(visit: ThisVisit, task: Text) -> Response:
    """The part of the page that changes between events."""
    task = visit.service.history.find(task)
    return visit.page("task/output.html", watched=task, outputs=visit.service.history.output(task))


@router.get("/compare")
def compare(
    visit: ThisVisit, task: Text, before: Annotated[Text, Query(alias="from")] = "1", to: Text = ""
) -> Response:
    history = visit.service.history
    end = through_its_second(to) or visit.browser.lineage(history.find(task))[-1]["version"]
    difference = history.diff(task, through_its_second(before), end, files=True)
    lineage = visit.browser.lineage(difference.task)
    return visit.page("compare.html", lineage=lineage, difference=difference)


@router.post("/{order}")
def control(
    visit: ThisVisit,
    task: Text,
    order: Literal["resume", "pause", "cancel"],
    fix: Annotated[Text | None, Form()] = None,
) -> Response:
    tasks = visit.service.tasks
    resume = partial(tasks.resume_in_background, fix=fix)
    report = (resume if order == "resume" else getattr(tasks, order))(task)
    return RedirectResponse(f"/tasks/{report.id}", 303)


def _has_turn(*states: TaskState) -> bool:
    attempts = (attempt for state in states for _, attempt in state.open.items())
    return any(attempt.started.prompt and not attempt.finished for attempt in attempts)


def _plan(state: TaskState) -> Graph:
    """An outside agent's steps are drawn in the order in which it named them."""
    reported = [Action(id=step.id, goal=step.goal) for step in state.trace.steps]
    return Graph([*state.graph.actions.values(), *reported]) if reported else state.graph


def _focus(found: Report, line: Line) -> str | None:
    """The action that the event is about, or else the one at which the plan stands."""
    if line.step and kind_of(line.step) == "action":
        return name_of(line.step)
    unfinished = (a.id for a in found.actions if a.status not in ("succeeded", "skipped"))
    return next(unfinished, found.actions[-1].id if found.actions else None)


def _by_parent(found: Report) -> dict[str | None, list[Descendant]]:
    children: dict[str | None, list[Descendant]] = {}
    for child in found.descendants:
        children.setdefault(child.parent, []).append(child)
    return children


def _results(state: TaskState) -> dict[str, CheckResult]:
    return state.last_check.results if state.last_check else {}


def _requests(found: Report, states: dict[str, TaskState]) -> list[dict[str, Any]]:
    """In the shape of the inbox's rows."""
    return [
        dict(request)
        | {
            "offer": request.offer and str(request.offer),
            "command": failed_command(states[request.task], request.step),
        }
        for request in found.requests
    ]
