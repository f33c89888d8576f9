"""How each step went in two runs, and how long it took."""

from collections.abc import Iterator, Sequence

from toedac.domain.attached import COMMAND
from toedac.domain.completion import criterion_status
from toedac.domain.phases import kind_of, name_of, step_for
from toedac.projections.comparison.history import RunHistory, RunPair
from toedac.projections.comparison.model import Course, StepPair, StepRun, Timing

_COURSES: dict[str, Course] = {
    "succeeded": "passed",
    "met": "passed",
    "failed": "failed",
    "unmet": "failed",
    "running": "running",
    "unknown": "cut short",
    "skipped": "skipped",
}


def step_pairs(pair: RunPair) -> Iterator[StepPair]:
    """A child's steps come before the action that it does, as its failure does."""
    old, new = _steps(pair.before), _steps(pair.after)
    for step in _interleaved(list(old), list(new)):
        if step in pair.below:
            yield from step_pairs(pair.below[step])
        before = old.get(step) or _unfailing(pair.before, step)
        after = new.get(step) or _unfailing(pair.after, step)
        to_come = _to_come(pair.before, before) or _to_come(pair.after, after)
        yield StepPair(
            name=pair.path + name_of(step),
            kind=kind_of(step),
            before=before,
            after=after,
            differs=not to_come and _essence(before) != _essence(after),
        )


def first_failure(differing: Sequence[StepPair]) -> StepPair | None:
    ours = (step for step in differing if step.after and step.after.outcome == "failed")
    theirs = (step for step in differing if step.before and step.before.outcome == "failed")
    return next(ours, None) or next(theirs, None)


def timings(steps: Sequence[StepPair]) -> list[Timing]:
    found = []
    for step in steps:
        old, new = (run.seconds if run else None for run in (step.before, step.after))
        if old is not None and new is not None:
            notable = abs(new - old) >= max(1, min(old, new) / 2)
            found.append(Timing(name=step.name, before=old, after=new, notable=notable))
    return sorted(found, key=lambda timing: -abs(timing.after - timing.before))


def _steps(history: RunHistory) -> dict[str, StepRun]:
    """Its actions and criteria, and whatever else has failed; those that it came to first."""
    state = history.state
    others = (step for step in history.failures if kind_of(step) not in ("action", "criterion"))
    statuses: dict[str, str] = {step: _status_of_other(history, step) for step in others}
    for name in state.graph.actions or [action.id for action in state.spec.plan]:
        statuses[step_for("action", name)] = state.progress(step_for("action", name)).status
    statuses |= {step_for("action", told.id): told.status for told in state.trace.steps}
    for criterion in state.spec.target.criteria:
        if not (state.attached and criterion.id == COMMAND):  # That is the action again.
            statuses[step_for("criterion", criterion.id)] = criterion_status(state, criterion)

    def place(step: str) -> int:
        inherited = state.origin and state.progress(step).done
        return history.reached.get(step, 0 if inherited else state.version + 1)

    return {step: _run(history, step, statuses[step]) for step in sorted(statuses, key=place)}


def _run(history: RunHistory, step: str, status: str) -> StepRun:
    state, name, is_action = history.state, name_of(step), kind_of(step) == "action"
    progress, outcome = state.progress(step), _COURSES.get(status, "not reached")
    version, failure = history.failures.get(step, (history.reached.get(step), None))
    if episode := state.episodes.get(step):
        version, failure = episode.latest, episode.failure
    if outcome == "passed":
        outcome = "recovered" if failure else "passed"
    elif episode or (failure and outcome == "not reached"):
        outcome = "failed"
    elif progress.request or progress.awaiting:
        outcome = "waiting"
    elif outcome == "running" and state.final:
        outcome = "cut short"
    known = {"failure_class", "fingerprint", "headline", "error"}
    told = failure.model_dump(include=known) if failure else {}
    if not failure and status == "unmet" and state.last_check:
        told = dict.fromkeys(("headline", "error"), state.last_check.results[name].detail)
    action = state.graph.actions.get(name) if is_action else None
    seconds = history.seconds.get(step)
    return StepRun(
        task=state.id,
        version=version,
        outcome=outcome,
        command=action.command if action else _checking(history, step),
        attempts=progress.attempts if action else 0,
        seconds=None if seconds is None else round(seconds, 3),
        **told,
    )


def _checking(history: RunHistory, step: str) -> str | None:
    criteria = history.state.spec.target.criteria
    return next((each.run for each in criteria if step_for("criterion", each.id) == step), None)


def _unfailing(history: RunHistory, step: str) -> StepRun | None:
    """A probe or a phase is only listed for the run in which it failed."""
    state, kind = history.state, kind_of(step)
    if kind in ("action", "criterion") or (kind == "probe" and name_of(step) not in state.probes):
        return None
    return _run(history, step, _status_of_other(history, step))


def _status_of_other(history: RunHistory, step: str) -> str:
    """Not every phase is a step that passes, and an amendment forgets those that did."""
    status = history.state.progress(step).status
    return "succeeded" if status == "pending" and history.state.status == "completed" else status


def _to_come(history: RunHistory, run: StepRun | None) -> bool:
    if run is None:  # A reasoner has yet to plan, or an outside agent to report.
        return history.under_way and not history.state.spec.plan
    return history.under_way and run.outcome in ("running", "not reached")


def _essence(run: StepRun | None) -> object:
    if run is None:
        return None
    return run.outcome, run.fingerprint or run.headline, run.command


def _interleaved(old: list[str], new: list[str]) -> list[str]:
    """``new``, with each step that it lacks after the one that came before it in ``old``."""
    shared, place = set(new), None
    gone: dict[str | None, list[str]] = {}
    for step in old:
        if step in shared:
            place = step
        else:
            gone.setdefault(place, []).append(step)
    return [*gone.get(None, ()), *(each for step in new for each in (step, *gone.get(step, ())))]
