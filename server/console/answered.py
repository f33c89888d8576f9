"""Carrying a task on after an answer, and telling what has come of it."""

from typing import NamedTuple

from toedac.domain.errors import ToedacError
from toedac.domain.state import FINAL, TaskState
from toedac.domain.text import SHORT_ID, clean, count
from toedac.projections.narrate.phrases import in_words
from toedac.projections.report import Report
from toedac.projections.status.overview import Glance, Need, Overview
from toedac.server.console.pages import Visit
from toedac.server.console.recent import Recent

_REMARKS = Recent[tuple[int, str | None, str | None]](200)
"""Of a root's latest answer: its session's number then, why it was not started, and a warning."""
_NEEDS_RUNNER = ("answered", "paused", "not_started", "dead_runner")


class AfterAnswer(NamedTuple):
    """How the root of an answered task stands now."""

    task: str
    goal: str
    tone: str
    words: str
    """They follow the goal."""
    resumable: bool = False
    """Whether this visitor can have it run."""
    warning: str | None = None


def carry_on(visit: Visit, answered: Report) -> None:
    """As `answer --go`, if the visitor may and the task can run here. The answer stands anyway."""
    tasks, trouble = visit.service.tasks, None
    root = visit.browser.lineage(answered.id)[0]["id"]
    if visit.service.caller.may("control") and not (tasks.obstacle(root) or _is_left(visit, root)):
        try:
            tasks.go_on(answered, background=True)
        except ToedacError as error:
            cause = str(error.__cause__ or error).removeprefix(f"task {root} was not started: ")
            trouble = clean(cause)
    _REMARKS.put(root, (visit.browser.state(root).epoch, trouble, answered.warning))


def after_answer(visit: Visit, task: str, overview: Overview | None = None) -> AfterAnswer | None:
    if not task:
        return None
    overview = overview or visit.service.status.overview()
    root = visit.browser.lineage(visit.service.history.find(task))[0]
    glances = (*overview.needs_you, *overview.running, *overview.finished)
    glance = next((each for each in glances if each.task == root["id"]), None)
    state = visit.browser.state(root["id"])
    if isinstance(glance, Need) and glance.kind != "failed":
        found = _of_need(visit, glance)
    else:
        found = AfterAnswer(state.id, root["goal"], *_course(state, glance))
    return found._replace(warning=_remarks(visit, root["id"])[1])


def stalled(visit: Visit, needs: list[Need], most: int) -> tuple[list[AfterAnswer], int]:
    """Tasks that ask nothing and yet get nowhere, since nothing runs them; and how many more."""
    needs = [need for need in needs if need.kind in ("answered", "no_worker")]
    found = [_of_need(visit, need) for need in needs[:most]]
    return [each for each in found if each.tone != "good"], len(needs[most:])


def _course(state: TaskState, glance: Glance | None) -> tuple[str, str]:
    """The tone and the words for a task that needs nobody."""
    if glance is None:  # It is dismissed, or ended long ago.
        return "plain", f"is {in_words(state.status)}"
    if glance.status not in FINAL:
        if state.rejection or state.stopping:
            return "plain", f"is being wound up: {glance.why}"
        return "good", f"goes on: {glance.why}"
    words = f"{'was' if glance.status == 'cancelled' else 'has'} {glance.why}"
    if undone := sum(each.undo.exit_code == 0 for each in state.steps.values() if each.undo):
        words += f"; {count(undone, 'action')} {'was' if undone == 1 else 'were'} undone"
    return "good" if glance.status == "completed" else "plain", words


def _of_need(visit: Visit, need: Need) -> AfterAnswer:
    found = AfterAnswer(need.task, need.goal, "warn", f"needs you: {need.why}")
    if need.kind == "request":
        return found._replace(words="waits for another answer")
    if need.kind == "failed_undo":
        return found._replace(tone="bad", words=f"was not wholly undone: {need.why}")
    if need.kind == "no_worker":
        return found._replace(words=f"has not gone on: {need.why}. Start one: `{need.next}`")
    if need.kind not in _NEEDS_RUNNER:
        return found
    if need.kind == "answered" and _is_left(visit, need.task):
        return found._replace(tone="good", words="goes on with its outside agent's next call")
    command, owner = f"toedac resume {need.task[:SHORT_ID]}", visit.service.caller.may("control")
    if obstacle := visit.service.tasks.obstacle(need.task):
        who = "Run" if owner else "The owner must run"
        words = f"has not gone on: {obstacle}. {who} `{command}` where that is at hand"
        return found._replace(words=words)
    if not owner:
        words = f"has not gone on. Only the owner may let it go on, here or with `{need.next}`"
        return found._replace(words=words)
    if trouble := _remarks(visit, need.task)[0]:
        words = f"could not be started here: {trouble}. Mend that, or run `{command}` elsewhere"
        return found._replace(words=words, resumable=True)
    return found._replace(words=f"has not gone on: {need.why}", resumable=True)


def _is_left(visit: Visit, root: str) -> bool:
    """Whether the next move is an outside agent's. Resuming would check work that is not done."""
    state = visit.browser.state(root)
    return bool(state.spec.outside) and not (
        state.trace.claimed or state.rejection or state.stopping
    )


def _remarks(visit: Visit, root: str) -> tuple[str | None, str | None]:
    """Why it was not started, unless it has been since; and the answer's warning."""
    epoch, trouble, warning = _REMARKS.get(root) or (0, None, None)
    return trouble if trouble and epoch == visit.browser.state(root).epoch else None, warning
