"""A comparison's phrases, for the command and the console."""

import posixpath
import re
from collections.abc import Sequence

from toedac.domain.text import count
from toedac.projections.changes.excerpts import contrast
from toedac.projections.changes.files import FileChange
from toedac.projections.comparison.model import (
    Aspect,
    ComparedTask,
    Comparison,
    StepPair,
    StepRun,
    ValueChange,
)


def why_it_stopped(task: ComparedTask) -> str:
    return f"({task.reason})" if task.reason not in (None, task.status, "criteria_met") else ""


def step_title(step: StepPair) -> str:
    return step.name if step.kind == "action" else f"{step.kind} {step.name}"


def course(run: StepRun | None) -> str:
    if run is None:
        return "no such step"
    tries = f" in {count(run.attempts, 'attempt')}" if run.attempts > 1 else ""
    return run.outcome + tries + (f" [{run.failure_class}]" if run.failure_class else "")


def leading_steps(found: Comparison) -> list[tuple[str, StepPair]]:
    """Those that are told in full, with their headings."""
    first, failure = found.first_difference, found.first_failure
    leading = [("First step that differs", first)] if first else []
    return leading + ([("Then a failure", failure)] if failure and failure != first else [])


def further_steps(found: Comparison) -> tuple[list[StepPair], int]:
    """The others that differ, and apart from them how many only one task has reached."""
    leading = [step for _, step in leading_steps(found)]
    rest = [step for step in found.steps if step.differs and step not in leading]
    told = [step for step in rest if _outcomes(step) != {"passed", "not reached"}]
    return told, len(rest) - len(told)


def no_difference(found: Comparison) -> str:
    failed = [s for s in found.steps if _outcomes(s) == {"failed"}]
    if failed and (run := failed[0].after):
        return f"No step differs: {step_title(failed[0])} failed in both, with: {run.headline}"
    return "No step differs."


def aspects(found: Comparison) -> Sequence[tuple[str, Aspect]]:
    named: list[tuple[str, Aspect]] = [
        ("Commit", found.commit),
        ("Task file", found.task_file),
        ("Inputs", found.inputs),
        ("Probes", found.probes),
        ("Files at the start", found.files),
    ]
    return [*named, ("Outputs", found.outputs)] if found.outputs.changes else named


def likeliest_first(found: Comparison) -> list[FileChange]:
    """The changed files, from those that the failure names, wholly or in part."""
    step = found.first_failure
    error = " ".join(run.error or "" for run in (step.before, step.after) if run) if step else ""
    words = set(re.findall(r"[^\W_]{4,}", error))

    def rank(file: FileChange) -> tuple[bool, bool]:
        stem = posixpath.splitext(file.path)[0]
        return file.path not in error, words.isdisjoint(re.split(r"[\W_]+", stem))

    return sorted(found.files.changes, key=rank)


def sides(change: ValueChange, limit: int) -> tuple[str, str]:
    """Masked values, and the findings of a probe, can differ and read the same."""
    before, after = contrast(change.before, change.after, limit)
    if before != after:
        return before, after
    return before, "another value" if "[masked:" in after else f"{after} (its full output differs)"


def _outcomes(step: StepPair) -> set[str | None]:
    return {run.outcome if run else None for run in (step.before, step.after)}
