"""Two runs side by side, for people."""

from collections.abc import Sequence

from toedac.cli.output import local_time, print_first_rows, print_table, say
from toedac.cli.output.difference import print_patch_lines, remark_on
from toedac.domain.base import format_duration
from toedac.domain.text import SHORT_ID, at_most, count, one_line, shorten
from toedac.projections.changes.excerpts import contrast, patch_excerpt
from toedac.projections.changes.files import FileChange
from toedac.projections.comparison import wording
from toedac.projections.comparison.model import (
    ComparedCommits,
    ComparedFiles,
    ComparedValues,
    Comparison,
    StepPair,
)

_ROWS, _PATCHES, _PATCH_LINES, _ERROR_LINES, _WIDTH = 10, 3, 20, 8, 160


def print_comparison(found: Comparison) -> None:
    _print_tasks(found)
    for heading, step in wording.leading_steps(found):
        say(f"\n{heading}: {wording.step_title(step)}", "bold")
        _print_step(step)
    if not found.first_difference:
        say(f"\n{wording.no_difference(found)}")
    _print_further_steps(found)
    aspects = wording.aspects(found)
    for title, aspect in aspects:
        if aspect.verdict != "differs":
            continue
        say(f"\n{title}", "bold")
        if isinstance(aspect, ComparedCommits):
            _print_commits(aspect)
        elif isinstance(aspect, ComparedFiles):
            _print_files(wording.likeliest_first(found), aspect.left_by_runs)
        elif isinstance(aspect, ComparedValues):
            _print_values(aspect)
        if aspect.note:
            say(f"  {aspect.note}", "dim")
    _print_timings(found)
    say()
    same = [t.lower() + f" ({a.note})" * bool(a.note) for t, a in aspects if a.verdict == "same"]
    if same:
        say(f"Same: {', '.join(same)}.")
    for title, aspect in aspects:
        if aspect.verdict == "not recorded":
            say(f"Not recorded: {title.lower()} ({aspect.note}).", "dim")


def _print_tasks(found: Comparison) -> None:
    task, other = found.task, found.other
    say(shorten(task.goal, 1000), "bold")
    why = "the last to complete with this goal and workspace" * found.by_default
    rows = [
        (
            label,
            each.id[:SHORT_ID],
            each.status,
            wording.why_it_stopped(each),
            local_time(each.started),
            remark,
        )
        for label, each, remark in (("other", other, why), ("this", task, ""))
    ]
    print_table((), rows, "  ")
    for what, old, new in (
        ("goal", other.goal, task.goal),
        ("folder", other.workspace, task.workspace),
    ):
        if old != new:
            say(f"  Another {what}: {' → '.join(contrast(old, new, _WIDTH))}", "yellow")
    for note in found.notes:
        say(f"  {one_line(note)}", "yellow")


def _print_step(step: StepPair) -> None:
    commands = [run.command for run in (step.before, step.after) if run and run.command]
    if len(set(commands)) == 2:
        say(f"  $ {' → '.join(contrast(commands[0], commands[1], _WIDTH))}")
    elif commands:
        say(f"  $ {shorten(commands[0], _WIDTH)}")
    for label, run in (("other", step.before), ("this", step.after)):
        headline = f": {shorten(run.headline, 300)}" if run and run.headline else ""
        say(f"  {label:5}  {wording.course(run)}{headline}", "red" if headline else None)
        if not (run and run.error):
            continue
        lines = run.error.splitlines() if run.error != run.headline else []
        for line in lines[-_ERROR_LINES:]:
            say(f"         | {line[:_WIDTH]}{'…' * (len(line) > _WIDTH)}", "dim")
        if len(lines) > _ERROR_LINES:
            more = count(len(lines) - _ERROR_LINES, "earlier line")
            say(
                f"         and {more}; `toedac evidence {run.task[:SHORT_ID]}` has the output",
                "dim",
            )


def _print_further_steps(found: Comparison) -> None:
    steps, unreached = wording.further_steps(found)
    if steps:
        say("\nMore steps that differ", "bold")
        print_first_rows(_ROWS, [(wording.step_title(step), _briefly(step)) for step in steps])
    if unreached:
        say(f"  Only one of the two reached {count(unreached, 'further step')}.", "dim")


def _briefly(step: StepPair) -> str:
    old, new = wording.course(step.before), wording.course(step.after)
    headlines = [run.headline for run in (step.after, step.before) if run and run.headline]
    why = (
        f": {shorten(headlines[0], 100)}" if headlines else ", with another command" * (old == new)
    )
    return f"{old} → {new}{why}"


def _print_commits(commits: ComparedCommits) -> None:
    sides = zip((commits.before, commits.after), commits.branches, strict=True)
    say(
        "  "
        + " → ".join(f"{(c or '')[:12]}{f' on {branch}' * bool(branch)}" for c, branch in sides)
    )
    signed = (("+", commits.gained), ("-", commits.lost))
    print_first_rows(
        _ROWS,
        [(sign, c.hash[:12], shorten(c.subject, 100)) for sign, side in signed for c in side or ()],
    )


def _print_values(values: ComparedValues) -> None:
    print_first_rows(
        _ROWS, [(shorten(c.name, 60), " → ".join(wording.sides(c, 100))) for c in values.changes]
    )
    _print_patches([change.patch for change in values.changes])


def _print_files(files: Sequence[FileChange], left: Sequence[str]) -> None:
    print_first_rows(
        _ROWS, [(file.change, one_line(file.path) + remark_on(file)) for file in files]
    )
    if left:
        names = ", ".join(map(one_line, at_most(3, left)))
        say(f"  {'Also' if files else 'Only'} what earlier runs left: {names}", "dim")
    _print_patches([file.patch for file in files])


def _print_patches(patches: Sequence[str | None]) -> None:
    known = [patch for patch in patches if patch]
    for patch in known[:_PATCHES]:
        say()
        print_patch_lines(patch_excerpt(patch, _PATCH_LINES * _WIDTH, _PATCH_LINES, _WIDTH))
    if known[_PATCHES:]:
        say(f"  and {count(len(known) - _PATCHES, 'more patch', 'more patches')} in --json", "dim")


def _print_timings(found: Comparison) -> None:
    spans = [("in all", found.other.seconds, found.task.seconds)]
    spans += [(each.name, each.before, each.after) for each in found.timings if each.notable]
    say("\nTimings", "bold")
    print_first_rows(
        _ROWS, [(name, " → ".join(map(format_duration, both))) for name, *both in spans]
    )
