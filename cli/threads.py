"""continue, and a thread as `show` prints it."""

from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.flags import TaskFlags, with_flags, written
from toedac.cli.options import Json, Many, Quiet, connect
from toedac.cli.output import local_time, print_table, say
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID, count, shorten

if TYPE_CHECKING:
    from toedac.projections.threads import ThreadReport

commands = typer.Typer()


@commands.command("continue")
@with_flags()
def continue_thread(
    name: Annotated[
        str, typer.Argument(metavar="THREAD", help="Its id or a prefix, or that of a task in it.")
    ],
    task: Annotated[str, typer.Argument(metavar="GOAL|FILE", help="A goal, or a task file.")],
    flags: TaskFlags,
    drop: Annotated[
        Many, typer.Option(metavar="ID", help="Retire an earlier criterion for good.")
    ] = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Run the next task of a thread. What earlier ones proved must still hold."""
    from toedac.cli.session import drive

    if flags.thread is not None:
        raise BadInput("continue takes its thread as the first argument, and no --thread")
    with connect() as service:
        new = service.threads.follow_up(
            name, written(task, can_be_goal=True), flags.options(), flags.workspace, drop or ()
        )
        raise typer.Exit(
            drive(service, lambda tasks: new.warning(tasks.run(new.task, new.thread)), json, quiet)
        )


def print_thread(thread: "ThreadReport") -> None:
    short = thread.id[:SHORT_ID]
    say(shorten(thread.title, 1000), "bold")
    facts = [
        ("thread", f"{thread.id} in project {thread.project}"),
        ("workspace", thread.workspace),
    ]
    print_table((), facts, "  ")
    say(f"\n{count(len(thread.history), 'task')}")
    rows: list[tuple[str, ...]] = []
    for task in thread.history:
        rows.append((task.id[:SHORT_ID], task.status, local_time(task.at)[:-3], task.goal))
        rows += [("", "", "dropped", name) for name in task.dropped]
        rows += [("", "", "note", note) for note in task.notes]
    print_table((), [(*row[:3], shorten(row[3])) for row in rows], "  ", crop_last=True)
    if thread.criteria:
        say("\nMust still hold")
        held = [
            (c.id, f"from {c.task[:SHORT_ID]}", ", ".join(f"{k}: {v}" for k, v in c.check.items()))
            for c in thread.criteria
        ]
        print_table((), held, "  ", crop_last=True)
    say()
    if thread.unfinished:
        waiting = thread.unfinished[:SHORT_ID]
        say(f"Task {waiting} is unfinished; `toedac show {waiting}` says what it needs.", "yellow")
    say(f'`toedac continue {short} "GOAL"` goes on with it.', "dim")
