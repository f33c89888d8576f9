"""prune."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.options import Json, connect
from toedac.cli.output import local_time, print_json, say
from toedac.domain.text import byte_size, count

if TYPE_CHECKING:
    from toedac.archive.prune import PruneReport

commands = typer.Typer()
_HINDRANCES = {
    "little": "It is too small a share to be worth writing the table anew.",
    "busy": "A task is running; prune again when none is, and the disk gets it back.",
    "no_room": "The disk has no room to write the table anew; free some, and prune again.",
    "locked": "The table is in use, as by a backup, or is another user's; prune again later.",
}


@commands.command()
def prune(
    older_than: Annotated[
        str, typer.Option(metavar="DURATION", help="Time since a task's last event, such as 30d.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    json: Json = False,
) -> None:
    """Erase the checkpoints and bulky evidence that only old, finished tasks use."""
    with connect() as service:
        done = service.archive.prune(older_than, dry_run)
    if json:
        print_json(asdict(done))
    else:
        _print(done)


def _print(done: "PruneReport") -> None:
    tasks = f"finished before {local_time(done.before)}"
    if done.blobs:
        say(
            f"{'Would free' if done.dry_run else 'Freed'} {byte_size(done.bytes)} from "
            f"{count(done.tasks, 'task')} that {tasks}: {byte_size(done.checkpoint_bytes)} of "
            f"checkpoints and {byte_size(done.evidence_bytes)} of evidence and artifacts."
        )
    else:
        say(f"Nothing to prune from tasks that {tasks}.")
    if done.returned_bytes:
        say(f"The table that held them takes {byte_size(done.returned_bytes)} less on the disk.")
    if done.not_returned and (done.blobs or done.not_returned != "little"):
        rest = "The rest of the freed space" if done.returned_bytes else "The freed space"
        say(f"{rest} stays with the database, for new tasks. {_HINDRANCES[done.not_returned]}")
    if done.unfinished:
        kept = count(done.unfinished, "task of that age is", "tasks of that age are")
        say(f"{kept} unfinished, and so not pruned; `toedac cancel` ends one.", "dim")
    if done.blobs:
        say(
            "Events and experience stay. `fork`, `diff`, `revert` and `trial` need what goes.",
            "dim",
        )
