"""What was run between a command's failure and its pass becomes that failure's fix."""

import os
import shlex
from collections.abc import Iterator
from datetime import timedelta
from itertools import takewhile
from pathlib import Path

from toedac.domain.attached import COMMAND
from toedac.domain.events import FailureRecorded, FixLearnt
from toedac.domain.failures import Remedy
from toedac.domain.state import TaskState
from toedac.domain.text import unpack_path
from toedac.experience.checkouts import root_of
from toedac.experience.exchange.mining import MOST_CHANGES, may_fix
from toedac.projections.views import Row, Views

_REMEMBERED, _ROUTINE = timedelta(days=1), timedelta(minutes=10)
_MOST_RUNS = 100


def lessons(views: Views, state: TaskState) -> Iterator[FixLearnt]:
    """For a task that has completed."""
    host = _host(views, state.id)
    runs = [run for run in views.other_runs(state) if _host(views, run["id"]) == host]
    own = (record.data for record in views.log.records(state.id))
    # If a failure came again in this run, what was done in between had not cured it.
    again = {event.failure.fingerprint for event in own if isinstance(event, FailureRecorded)}
    taught = set()
    for place, run in reversed(list(enumerate(takewhile(_is_unsettled, runs)))):
        if run["status"] != "failed" or run["updated"] < state.at - _REMEMBERED:
            continue
        steps = _between(views, state, run, runs[place + 1 : place + 2])
        fix, tasks = Remedy(command=" && ".join(steps)), tuple(steps.values())
        for step, episode in views.log.load(run["id"]).state.episodes.items() if steps else ():
            failure = episode.failure.model_copy(update={"evidence": (), "workspace": None})
            if failure.fingerprint not in again and (failure.fingerprint, fix) not in taught:
                taught.add((failure.fingerprint, fix))
                yield FixLearnt(task=run["id"], step=step, failure=failure, fix=fix, given_in=tasks)


def _is_unsettled(run: Row) -> bool:
    return bool(run["status"] != "completed")


def _between(views: Views, state: TaskState, failed: Row, before: list[Row]) -> dict[str, str]:
    """By command, its task. None if there are too many to tell which was the fix."""
    since = max([failed["created"] - _ROUTINE, *(run["updated"] for run in before)])
    if len(runs := views.passed_between(since, state.id, _MOST_RUNS)) == _MOST_RUNS:
        return {}
    passed = list(_commands(views, state, runs))
    # A Makefile's earlier line runs before the pass too, and is no cure.
    routine = {text for text, run in passed if run["created"] < failed["created"]}
    later = {text: run["id"] for text, run in passed if run["created"] > failed["updated"]}
    steps = {text: task for text, task in later.items() if text not in routine}
    return steps if len(steps) <= MOST_CHANGES else {}


def _commands(views: Views, state: TaskState, runs: list[Row]) -> Iterator[tuple[str, Row]]:
    """Those of this project and machine that may change something, as run from the workspace."""
    folder, own = Path(unpack_path(state.workspace)), state.action(COMMAND).command
    root, host = root_of(folder) or folder, _host(views, state.id)
    for run in runs:
        place, text = Path(unpack_path(run["workspace"])), run["goal"]
        if not place.is_relative_to(root) or (place, text) == (folder, own):
            continue
        if may_fix(text, own) and "[masked:token" not in text and _host(views, run["id"]) == host:
            way = shlex.quote(os.path.relpath(place, folder))
            yield text if place == folder else f"(cd ./{way} && {text})", run


def _host(views: Views, task: str) -> str | None:
    """Jobs that share a database often have the same paths."""
    session = views.log.load(task, 2).state.session
    return session.runner.host if session else None
