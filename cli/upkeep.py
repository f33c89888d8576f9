"""init, schema, rebuild and doctor."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.database import db
from toedac.cli.options import Json, connect
from toedac.cli.output import conclude, print_json, print_table, say
from toedac.domain.base import format_duration
from toedac.domain.text import byte_size

if TYPE_CHECKING:
    from toedac.footprint import Footprint

commands = typer.Typer()
commands.add_typer(db, name="db")


@commands.command()
def init(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where to write it. It is made if need be.")
    ] = Path(),
    json: Json = False,
) -> None:
    """Write an example task, task.yaml. It needs only bash."""
    from toedac.files import write_example

    path = write_example(folder)
    command = f"toedac run {'./' * str(path).startswith('-')}{shlex.quote(str(path))}"
    conclude(
        json, {"file": str(path), "next": command}, f"Wrote {path}. Run it with:\n\n  {command}"
    )


@commands.command()
def schema(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME]",
            help="Such as task, state, plan, action, check, handling, or an event's type.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Print one JSON Schema, or all of them by name."""
    from toedac import schemas

    if name is None:
        print_json({each: schemas.schema(each) for each in schemas.names()})
    else:
        print_json(schemas.schema(name))


@commands.command()
def rebuild(json: Json = False) -> None:
    """Make the projections and the experience base again from the log, and drop the snapshots."""
    with connect() as service:
        events = service.upkeep.rebuild()
    conclude(json, {"events": events}, f"Rebuilt from {events:,} events.")


@commands.command()
def doctor(json: Json = False) -> None:
    """Try each part, and show what takes the space. Exit 5 if tasks could not run."""
    from dataclasses import asdict

    with connect() as service:
        found = service.upkeep.examine()
        taken = service.upkeep.footprint(any((c.name, c.status) == ("log", "ok") for c in found))
    ok = all(check.status != "failed" for check in found)
    if json:
        print_json({"ok": ok, "checks": [asdict(check) for check in found], **asdict(taken)})
    else:
        print_table((), [(d.status, d.name, d.detail) for d in found])
        _print_footprint(taken)
    raise typer.Exit(0 if ok else 5)


def _print_footprint(taken: "Footprint") -> None:
    say(f"\nDisk: {byte_size(sum(each.bytes for each in taken.space))}")
    rows = [(byte_size(each.bytes).rjust(8), each.place, each.part) for each in taken.space]
    print_table((), rows, "  ")
    say("  `toedac prune --older-than 30d --dry-run` says how much could be freed.", "dim")
    say("\nResident model" + ": none is running" * (not taken.resident))
    for each in taken.resident:
        say(f"  {each.model}: process {each.pid}, {byte_size(each.memory_bytes)} of memory")
        say(
            f"  It ends after {format_duration(each.idle_seconds)} without use, or when every "
            "home that uses it has run `toedac db stop`.",
            "dim",
        )
