"""init, schema, rebuild and doctor."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from toedac.cli.database import db
from toedac.cli.options import Json, connect
from toedac.cli.output import conclude, print_json, print_table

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
    """Try the database, pgvector and the embedding model. Exit 5 if tasks could not run."""
    from dataclasses import asdict

    with connect() as service:
        found = service.upkeep.examine()
    ok = all(check.status != "failed" for check in found)
    if json:
        print_json({"ok": ok, "checks": [asdict(check) for check in found]})
    else:
        print_table((), [(d.status, d.name, d.detail) for d in found])
    raise typer.Exit(0 if ok else 5)
