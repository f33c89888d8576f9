"""revert, and a task's patch."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.options import Json, Many, TaskId, connect
from toedac.cli.output import notice, print_json, say
from toedac.domain.text import at_most, count, one_line

if TYPE_CHECKING:
    from toedac.domain.changes import Reverted

commands = typer.Typer()
_NAMED = 50


def print_patch(task: str, json: bool) -> None:
    with connect() as service:
        found = service.review.patch(task)
    if json:
        print_json(found)
        return
    if sys.stdout.isatty():
        from toedac.cli.output.difference import print_patch_lines

        print_patch_lines(found.patch)
    else:
        sys.stdout.buffer.write(found.content)
    sys.stdout.flush()
    for path, why in found.left_out.items():
        notice(f"not in the patch: {one_line(path)}: {why}")
    if not found.changes.kinds:
        notice("the patch is empty, since no changed file is recorded")


@commands.command()
def revert(
    task: TaskId,
    paths: Annotated[
        Many, typer.Argument(metavar="[PATH]...", help="Only these files and folders.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
    json: Json = False,
) -> None:
    """Put back the files that a task changed. Exits with 1 if any could not be."""
    with connect() as service:
        done = service.review.revert(task, paths or (), dry_run, Path.cwd() if paths else None)
    (print_json if json else _print_reverted)(done)
    raise typer.Exit(1 if done.refused else 0)


def _print_reverted(done: "Reverted") -> None:
    from toedac.domain.changes import OUT_OF_REACH

    verb = "Would revert" if done.dry_run else "Reverted"
    if done.reverted:
        say(f"{verb} {count(len(done.reverted), 'file')}:", "green")
    elif not done.refused:
        say("Nothing to revert.")
    for path in at_most(_NAMED, done.reverted):
        say(f"  {one_line(path)}")
    if done.unchanged:
        say(f"{count(len(done.unchanged), 'file')} had been put back already.")
    if done.refused:
        say(f"Cannot revert {count(len(done.refused), 'file')}:", "red")
    for path, why in done.refused.items():
        say(f"  {one_line(path)}: {why}")
    say(OUT_OF_REACH, "dim")
