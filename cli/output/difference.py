"""What changed between two points, for people."""

from itertools import groupby
from typing import Any

from toedac.cli.output import local_time, print_first_rows, print_table, say
from toedac.domain.base import format_duration
from toedac.domain.text import SHORT_ID
from toedac.projections.changes.diff import Change, Difference
from toedac.projections.changes.excerpts import contrast
from toedac.projections.changes.files import FileChange, Files

_SHOWN = 40
_PATCH_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_COMING_AND_GOING = {"failures": ("began", "ended"), "requests": ("opened", "closed")}


def print_difference(difference: Difference) -> None:
    before, after = difference.before, difference.after
    say(
        f"Task {difference.task[:SHORT_ID]}, from event {before.version} ({local_time(before.at)}) "
        f"to event {after.version} ({local_time(after.at)})",
        "bold",
    )
    if not difference.changes:
        say("Its state is the same.")
    for part, group in groupby(difference.changes, lambda change: change.part):
        say(f"\n{part.capitalize()}")
        print_first_rows(_SHOWN, [(_name(change), _told(change)) for change in group])
    if difference.files:
        if not difference.files.pruned:
            _print_files(difference.files)
        if difference.files.caveat:
            say(difference.files.caveat, "yellow")


def _name(change: Change) -> str:
    return change.name[:SHORT_ID] if change.part in ("children", "requests") else change.name


def _told(change: Change) -> str:
    before, after = change.before, change.after
    if change.part in ("budget", "spent") and change.name in ("time", "seconds"):
        return f"{format_duration(before)} → {format_duration(after)}"
    if isinstance(before, dict) and isinstance(after, dict):
        keys = [key for key in before | after if before.get(key) != after.get(key)]
        return ", ".join(
            f"{key} " * (key != "status") + _both(before.get(key), after.get(key)) for key in keys
        )
    if change.part in ("task", "budget") or None not in (before, after):
        return _both(before, after)
    came, went = _COMING_AND_GOING.get(change.part, ("added", "removed"))
    return f"{came}: {_value(after)}" if before is None else f"{went}: {_value(before)}"


def _both(before: Any, after: Any) -> str:
    return " → ".join(contrast(before, after, 160))


def _value(value: Any) -> str:
    return contrast(value, value, 160)[0]


def _print_files(files: Files) -> None:
    if files.before is None:
        say("\nThe task has no checkpoint of its files yet.")
        return
    if files.before == files.after:
        say(f"\nBoth points have the checkpoint of event {files.before}, so no files are compared.")
        return
    say(f"\nFiles, from the checkpoint of event {files.before} to that of event {files.after}")
    rows = [(c.change, c.path + remark_on(c)) for c in files.changes]
    print_table((), rows or [("none differ",)], "  ")
    for patch in filter(None, (change.patch for change in files.changes)):
        say()
        print_patch_lines(patch)


def remark_on(file: FileChange) -> str:
    remarks = (file.no_patch, file.permissions and f"permissions {file.permissions}")
    return f" ({', '.join(filter(None, remarks))})" if any(remarks) else ""


def print_patch_lines(patch: str) -> None:
    for line in patch.removesuffix("\n").split("\n") if patch else ():
        say(line, _PATCH_STYLES.get(line[:1]))
