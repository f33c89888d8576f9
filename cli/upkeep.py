"""schema, rebuild, doctor and db."""

from typing import Annotated

import typer

from toedac.cli.options import Json, application
from toedac.cli.output import print_json, print_table, say

commands = typer.Typer()
db = typer.Typer(help="The embedded database.", no_args_is_help=True)
commands.add_typer(db, name="db")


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
    """Make the projections, the experience base and the snapshots again from the log."""
    with application() as app:
        events = app.rebuild()
    if json:
        print_json({"events": events})
    else:
        say(f"Rebuilt from {events:,} events.")


@commands.command()
def doctor(json: Json = False) -> None:
    """Try the database, pgvector and the embedding model. Exit 5 if tasks could not run."""
    from dataclasses import asdict

    from toedac.doctor import diagnose

    with application() as app:
        found = diagnose(app)
    ok = all(diagnosis.status != "failed" for diagnosis in found)
    if json:
        print_json({"ok": ok, "checks": [asdict(diagnosis) for diagnosis in found]})
    else:
        print_table((), [(d.status, d.name, d.detail) for d in found])
    raise typer.Exit(0 if ok else 5)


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
