"""db: the database's address, its views, its backups, and stopping it."""

from pathlib import Path
from typing import Annotated

import typer

from toedac.cli.options import Json, application
from toedac.cli.output import print_json, say
from toedac.domain.text import count

db = typer.Typer(help="The database.", no_args_is_help=True)


@db.command()
def url(json: Json = False) -> None:
    """Print the database's URL, starting the embedded server if need be."""
    with application() as app:
        app.log.database.rows(b"SELECT 1")
        if json:
            print_json({"url": app.database_url})
        else:
            say(app.database_url)


@db.command()
def refresh(json: Json = False) -> None:
    """Bring the SQL views up to date with the log."""
    with application() as app:
        app.views.follower.catch_up()
        app.experience.follower.catch_up()
    if json:
        print_json({"refreshed": True})
    else:
        say("The views are up to date.")


@db.command()
def stop(json: Json = False) -> None:
    """Stop this home's embedded server, and let go of the embedding model."""
    with application() as app:
        app.embedder.release()
        stopped = app.server.stop()
    if json:
        print_json({"stopped": stopped})
    else:
        say("Stopped the embedded database." if stopped else "No embedded database was running.")


@db.command()
def backup(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A new file, or an earlier backup to replace.")
    ],
    json: Json = False,
) -> None:
    """Write the whole database to one file. Tasks may go on running."""
    from toedac.storage.backup.dump import back_up

    with application() as app:
        events = back_up(app.database_url, file).events
    size = file.stat().st_size
    if json:
        print_json({"file": str(file), "events": events, "bytes": size})
    else:
        say(f"Backed up {count(events, 'event')} to {file} ({size / 2**20:,.1f} MB).")
        if (settings := app.home / "settings.yaml").exists():
            say(f"{settings} is not in it.", "dim")


@db.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `db backup` wrote.")],
    json: Json = False,
) -> None:
    """Fill a database that holds no events from a backup: all of it, or nothing."""
    from toedac.storage.backup.restore import restore as restore_from

    with application() as app:
        events = restore_from(app.database_url, file)
    if json:
        print_json({"file": str(file), "events": events})
    else:
        say(f"Restored {count(events, 'event')} from {file}.")
