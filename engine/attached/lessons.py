"""What was run between a command's failure and its pass becomes that failure's fix."""

import os
import shlex
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import takewhile
from pathlib import Path

from toedac.domain.attached import COMMAND
from toedac.domain.events import FailureRecorded, FixLearnt
from toedac.domain.failures import Remedy
from toedac.domain.state import TaskState
from toedac.domain.text import unpack_path
from toedac.experience.exchange.mining import MOST_CHANGES, may_fix
from toedac.projections.views import Row, Views
from toedac.storage.files.checkouts import root_of

_REMEMBERED, _ROUTINE = timedelta(days=1), timedelta(minutes=10)
_MOST_RUNS = 100
_Command = tuple[Path, str]
"""With the folder in which it ran."""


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
        fix, tasks = Remedy(command=_script(steps, _folder(state))), tuple(steps.values())
        for step, episode in views.log.load(run["id"]).state.episodes.items() if steps else ():
            failure = episode.failure.model_copy(update={"evidence": (), "workspace": None})
            if failure.fingerprint not in again and (failure.fingerprint, fix) not in taught:
                taught.add((failure.fingerprint, fix))
                yield FixLearnt(task=run["id"], step=step, failure=failure, fix=fix, given_in=tasks)


def _is_unsettled(run: Row) -> bool:
    return bool(run["status"] != "completed")


def _between(views: Views, state: TaskState, failed: Row, before: list[Row]) -> dict[_Command, str]:
    """By command, its task. None if there are too many to tell which was the fix."""
    since = max([failed["created"] - _ROUTINE, *(run["updated"] for run in before)])
    if len(runs := views.passed_between(since, state.id, _MOST_RUNS)) == _MOST_RUNS:
        return {}
    passed = list(_commands(views, state, runs))
    # A Makefile's earlier line runs before the pass too, and is no cure.
    routine = {command for command, run in passed if run["created"] < failed["created"]}
    later = {command: run["id"] for command, run in passed if run["created"] > failed["updated"]}
    steps = {command: task for command, task in later.items() if command not in routine}
    return steps if len(steps) <= MOST_CHANGES else {}


def _commands(views: Views, state: TaskState, runs: list[Row]) -> Iterator[tuple[_Command, Row]]:
    """Those of this project and machine that may change something."""
    folder, own = _folder(state), state.action(COMMAND).command
    root, host = root_of(folder) or folder, _host(views, state.id)
    for run in runs:
        place, text = Path(unpack_path(run["workspace"])), run["goal"]
        if not place.is_relative_to(root) or (place, text) == (folder, own):
            continue
        if may_fix(text, own) and "[masked:token" not in text and _host(views, run["id"]) == host:
            yield (place, text), run


def _script(commands: Iterable[_Command], here: Path) -> str:
    """It has no subshell, since no --allow could match that."""
    parts = []
    for place, text in commands:
        if place != here:
            way = os.path.relpath(place, here)
            parts.append(f"cd {shlex.quote(way if way.split('/')[0] == '..' else f'./{way}')}")
        parts.append(text)
        here = place
    return " && ".join(parts)


def _folder(state: TaskState) -> Path:
    return Path(unpack_path(state.workspace))


def _host(views: Views, task: str) -> str | None:
    """Jobs that share a database often have the same paths."""
    session = views.log.load(task, 2).state.session
    return session.runner.host if session else None
