"""`status`, for people."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from datetime import UTC, datetime

from toedac.cli.output import colour_of, crop, is_terminal, paint, safe, say, width
from toedac.domain.text import SHORT_ID, count, shorten
from toedac.projections.narrate.phrases import in_words
from toedac.projections.status.overview import Glance, Need, Overview
from toedac.projections.status.sorting import abridged

_SHOWN, _FILES = 10, 3
_INDENT = " " * (SHORT_ID + 4)
_GRAVE = ("dead_runner", "failed_undo", "failed")


def print_overview(overview: Overview, since: str | None, everything: bool) -> None:
    brief, most = abridged(overview), None if everything else _SHOWN
    if needs := brief.needs_you[:most]:
        say(f"Needs you ({len(overview.needs_you):,})", "bold")
        columns = max(len(need.kind) for need, _ in needs)
        for need, others in needs:
            _print_need(need, others, columns)
        _print_rest(sum(1 + others for _, others in brief.needs_you[len(needs) :]))
    else:
        say("Nothing needs you.", "green")
    if brief.running:
        say(f"\nRunning ({len(brief.running):,})", "bold")
        _print_tasks(brief.running, most)
    period = "in the last day" if since is None else f"since {since}"
    if overview.finished:
        say(f"\nFinished {period} ({len(overview.finished):,})", "bold")
        _print_tasks(brief.finished, most)
    elif not needs and not brief.running:
        say(f"Nothing is running, and nothing has finished {period}.", "dim")
    if brief.commands:
        say(f"  Commands through exec: {brief.commands}", "dim")


def _print_need(need: Need, others: int, columns: int) -> None:
    colour = "red" if need.kind in _GRAVE else "yellow"
    _print_heading(need, in_words(need.kind).ljust(columns), colour)
    why = need.why.removeprefix(f"{need.kind}: ")
    _print_below(why + f"; {count(others, 'more task')} likewise" * bool(others))
    _print_below(_files(need), "dim")
    say(_INDENT + need.next, "cyan")


def _print_tasks(tasks: Sequence[Glance], most: int | None) -> None:
    shown = tasks[:most]
    columns = max((len(each.status) for each in shown), default=0)
    for each in shown:
        _print_heading(each, each.status.ljust(columns), colour_of(each.status))
        _print_below(each.why.removeprefix(f"{each.status}: ") if each.why != each.status else "")
        _print_below(_files(each), "dim")
    _print_rest(len(tasks) - len(shown))


def _print_heading(task: Glance, label: str, colour: str | None) -> None:
    place = safe(f"{shorten(task.project, 24)}, {_ago(task.at)}")
    room = _columns() - len(_INDENT) - len(label) - width(place) - 4
    goal = crop(safe("$ " * task.command + shorten(task.goal)), max(room, 24))
    print(f"  {task.task[:SHORT_ID]}  {paint(label, colour)}  {goal}  {paint(place, 'dim')}")


def _print_below(text: str, style: str | None = None) -> None:
    room = max(_columns() - len(_INDENT), 30) if is_terminal(sys.stdout) else 10**6
    for line in textwrap.wrap(safe(text), room, break_long_words=False, break_on_hyphens=False):
        say(_INDENT + line, style)


def _print_rest(left_out: int) -> None:
    if left_out:
        say(f"  and {left_out:,} more; --all shows them", "dim")


def _columns() -> int:
    return shutil.get_terminal_size().columns if is_terminal(sys.stdout) else 160


def _files(task: Glance) -> str:
    return shorten("; ".join(task.changes.told(_FILES)), 400) if task.changes else ""


def _ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit} ago"
    return "just now"
