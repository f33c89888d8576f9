"""What two runs began with: their commits and their files."""

from collections.abc import Iterable, Sequence

from toedac.domain.checkpoint import Checkpoint
from toedac.domain.errors import Unreadable
from toedac.domain.state import TaskState
from toedac.projections.changes import alike, changed_files, file_in
from toedac.projections.changes.files import file_changes, unlike
from toedac.projections.comparison.history import RunHistory, RunPair
from toedac.projections.comparison.model import ComparedCommits, ComparedFiles, Likeness
from toedac.projections.family import descendants
from toedac.storage.holdings import read_checkpoint
from toedac.storage.log import Log


def compare_commits(pair: RunPair) -> ComparedCommits:
    old, new = pair.before.state, pair.after.state
    verdict: Likeness = "same" if old.commit == new.commit else "differs"
    note = _why([(h.short, _without_commit(h)) for h in pair.both if not h.state.commit])
    return ComparedCommits(
        verdict="not recorded" if note else verdict,
        note=note,
        before=old.commit,
        after=new.commit,
        branches=(old.branch, new.branch),
    )


def compare_starts(log: Log, pair: RunPair, between: Iterable[TaskState]) -> ComparedFiles:
    """``between`` are the other runs from the earlier one's start to the later's, oldest first."""
    if note := _why([(h.short, why) for h in pair.both if (why := _without_files(h))]):
        return ComparedFiles(verdict="not recorded", note=note)
    try:
        old, new = (read_checkpoint(log.blobs.get, history.start or "") for history in pair.both)
    except Unreadable as error:
        return ComparedFiles(verdict="not recorded", note=str(error))
    paths, left = unlike(old, new), set[str]()
    if paths and pair.before.state.workspace == pair.after.state.workspace:
        forwards = pair.before.began <= pair.after.began
        runs = [(pair.before if forwards else pair.after).state, *between]
        left = _left_by(log, runs, paths, *((old, new) if forwards else (new, old)))
    changes = file_changes(log.blobs, old, new, [path for path in paths if path not in left])
    return ComparedFiles(
        verdict="differs" if paths else "same",
        note="ignored files are not recorded" if not changes else None,
        changes=tuple(changes),
        left_by_runs=tuple(sorted(left)),
    )


def _left_by(
    log: Log, runs: Sequence[TaskState], paths: Iterable[str], first: Checkpoint, last: Checkpoint
) -> set[str]:
    """The files that these runs' edits alone have taken from the one state to the other."""
    states = {path: file_in(first, path) for path in paths}
    for run in runs:
        try:
            files = changed_files(log.blobs.get, run, descendants(log, run))
        except Unreadable:  # What it did is unknown, so that stays in sight.
            continue
        for file in files:
            for edit in file.edits if file.path in states else ():
                if edit.before is None or alike(edit.before, states[file.path]):
                    states[file.path] = edit.after
    return {path for path, state in states.items() if alike(state, file_in(last, path))}


def _without_commit(history: RunHistory) -> str:
    if history.state.origin:
        return "a fork has no commit of its own"
    if not history.start:
        return "it has not started"
    if history.before_commits:
        return "the release that ran it recorded none"
    return "its folder had no git commit"


def _without_files(history: RunHistory) -> str | None:
    if history.state.attached:
        return "`exec` keeps no files"
    return None if history.start else "it has not started"


def _why(reasons: Sequence[tuple[str, str]]) -> str | None:
    if len(reasons) == 2 and reasons[0][1] == reasons[1][1]:
        return f"for both, {reasons[0][1]}"
    return "; ".join(f"for {task}, {why}" for task, why in reasons) or None
