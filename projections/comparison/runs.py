"""The whole comparison of two runs, as far as the log knows them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from toedac.domain.events import Amended
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, at_most
from toedac.domain.variables import concealed
from toedac.projections.comparison import starts, values
from toedac.projections.comparison.history import RunHistory, RunPair
from toedac.projections.comparison.model import ComparedTask, Comparison
from toedac.projections.comparison.steps import first_failure, step_pairs, timings
from toedac.projections.report import shown_folder
from toedac.storage.log import Log

_TEXTS = ("patch", "command", "headline", "error", "before", "after")


def compare_runs(
    log: Log, task: TaskState, other: TaskState, between: Iterable[TaskState], by_default: bool
) -> Comparison:
    pair = RunPair.of(log, other, task)
    steps = tuple(step_pairs(pair))
    differing = [step for step in steps if step.differs]
    found = Comparison(
        task=_compared(pair.after),
        other=_compared(pair.before),
        by_default=by_default,
        notes=tuple(_notes(log, pair)),
        first_difference=differing[0] if differing else None,
        first_failure=first_failure(differing),
        steps=steps,
        commit=starts.compare_commits(pair),
        files=starts.compare_starts(log, pair, between),
        task_file=values.compare_task_files(pair),
        inputs=values.compare_inputs(pair),
        probes=values.compare_probes(pair, log.blobs),
        outputs=values.compare_outputs(pair),
        timings=tuple(timings(steps)),
    )
    return _concealing(found, pair)


def _concealing(found: Comparison, pair: RunPair) -> Comparison:
    """An input that is named like a secret may also stand in a patch, as of the task's file."""
    hidden = {
        str(value): shown
        for history in pair.both
        for name, value in history.state.variables.items()
        if (shown := concealed({name: value})[name]) != value
    }
    if not hidden:
        return found
    pattern = re.compile("|".join(map(re.escape, sorted(hidden, key=len, reverse=True))))

    def conceal(data: Any, key: str = "") -> Any:
        if isinstance(data, dict):
            return {name: conceal(item, name) for name, item in data.items()}
        if isinstance(data, list | tuple):
            return [conceal(item, key) for item in data]
        is_text = isinstance(data, str) and key in _TEXTS
        return pattern.sub(lambda match: hidden[match[0]], data) if is_text else data

    return Comparison.model_validate(conceal(found.model_dump()))


def _compared(history: RunHistory) -> ComparedTask:
    state = history.state
    return ComparedTask(
        id=state.id,
        goal=state.spec.target.goal,
        status=state.status,
        reason=state.reason,
        workspace=shown_folder(state),
        started=history.began,
        seconds=round(state.seconds, 3),
    )


def _notes(log: Log, pair: RunPair) -> Iterator[str]:
    if pair.before.began > pair.after.began:
        yield f"{pair.before.short} is the later of the two."
    for history in reversed(pair.both):
        state, name = history.state, history.short
        if history.under_way:
            yield f"{name} is {state.status}: steps that it has yet to finish are not compared."
        if state.last_check and (changed := state.last_check.protected_changes):
            yield f"{name} has changed protected files: {', '.join(at_most(5, changed))}."
        if state.origin:
            origin = f"{state.origin.task[:SHORT_ID]} at event {state.origin.version}"
            yield f"{name} is a fork of {origin}, and begins with its steps and files."
        if isinstance(history.authorised, Amended):
            yield f"{name} was amended: its latest task file and inputs are compared."
        if log.is_imported(state.id):
            yield f"{name} was imported, and is not verified here."
        if state.trace.steps:
            yield f"The actions of {name} are as its agent reported them."
