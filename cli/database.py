"""db: the database's address, its views, its backups, and stopping it."""

from pathlib import Path
from typing import Annotated

import typer

from toedac.cli.options import Json, connect
from toedac.cli.output import conclude, print_json, say
from toedac.domain.text import byte_size, count

db = typer.Typer(help="The database.", no_args_is_help=True)


@db.command()
def url(json: Json = False) -> None:
    """Print the database's URL, starting the embedded server if need be."""
    with connect() as service:
        found = service.upkeep.database_url()
    conclude(json, {"url": found}, found)


@db.command()
def refresh(json: Json = False) -> None:
    """Bring the SQL views up to date with the log."""
    with connect() as service:
        service.upkeep.refresh()
    conclude(json, {"refreshed": True}, "The views are up to date.")


@db.command()
def stop(json: Json = False) -> None:
    """Stop this home's embedded server, and let go of the embedding model."""
    with connect() as service:
        stopped = service.upkeep.stop()
    conclude(
        json,
        {"stopped": stopped},
        "Stopped the embedded database." if stopped else "No embedded database was running.",
    )


@db.command()
def backup(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A new file, or an earlier backup to replace.")
    ],
    json: Json = False,
) -> None:
    """Write the whole database to one file. Tasks may go on running."""
    with connect() as service:
        events = service.upkeep.back_up(file)
    size = file.stat().st_size
    if json:
        print_json({"file": str(file), "events": events, "bytes": size})
    else:
        say(f"Backed up {count(events, 'event')} to {file} ({byte_size(size)}).")
        if (settings := service.upkeep.home / "settings.yaml").exists():
            say(f"{settings} is not in it.", "dim")


@db.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `db backup` wrote.")],
    json: Json = False,
) -> None:
    """Fill a database that holds no events from a backup: all of it, or nothing."""
    with connect() as service:
        events = service.upkeep.restore(file)
    conclude(
        json,
        {"file": str(file), "events": events},
        f"Restored {count(events, 'event')} from {file}.",
    )
