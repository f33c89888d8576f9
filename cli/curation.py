"""The `experience` commands: list, remedies, add, import, export, trust and retract."""

import json as jsonlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from toedac.cli.options import Class, Json, Project, connect
from toedac.cli.output import conclude, is_terminal, notice, print_json, say
from toedac.cli.output.lessons import print_lessons, print_remedies, tell
from toedac.domain.errors import BadInput, Unavailable
from toedac.domain.text import count

if TYPE_CHECKING:
    from toedac.experience.reports import Row
    from toedac.service import Service

commands = typer.Typer()
group = typer.Typer(help="Add to the experience base, and curate it.", no_args_is_help=True)
commands.add_typer(group, name="experience")

RecordId = Annotated[str, typer.Argument(metavar="ID", help="Its id, or a unique prefix.")]
Source = Annotated[
    Literal["verified", "reported"] | None, typer.Option(help="Only `verified` or `reported` ones.")
]
_COLUMNS = (
    *("target", "error", "fix", "strategy", "recovered", "instead", "command", "failure_class"),
    *("project", "id", "source", "trusted", "at", "origin"),
)


@group.command("list")
def list_records(
    source: Source = None,
    failure_class: Class = None,
    project: Project = None,
    retracted: Annotated[bool, typer.Option("--retracted", help="The retracted ones.")] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the latest N.")
    ] = None,
    templates: Annotated[bool, typer.Option("--templates", help="Only the templates.")] = False,
    json: Json = False,
) -> None:
    """List the records, the latest first, and the templates that they have taught."""
    wanted = (source, failure_class, project, retracted, limit)
    with connect() as service:
        records = [] if templates else service.experience.records(*wanted)
        learnt = service.experience.templates(*wanted)
    if json:
        print_json(learnt if templates else records)
    elif records or learnt:
        print_lessons(records, learnt)
    else:
        say("No templates." if templates else "No records.")


@group.command()
def remedies(json: Json = False) -> None:
    """List the remedies, yours and the shipped ones, with their records."""
    with connect() as service:
        found = service.experience.remedies()
    if json:
        print_json(found)
    else:
        print_remedies(found)


@group.command()
def add(
    target: Annotated[str, typer.Option(metavar="TEXT", help="What the work was for.")],
    error: Annotated[str, typer.Option(metavar="TEXT", help="The error message or log.")],
    fix: Annotated[str, typer.Option(metavar="COMMAND", help="What was tried.")] = "",
    strategy: Annotated[str, typer.Option(help="`agent-auto-retry` by default.")] = "",
    recovered: Annotated[
        bool, typer.Option("--recovered/--failed", help="It worked; `--failed` says it did not.")
    ] = True,
    project: Annotated[str, typer.Option(help="The project in which it happened.")] = "",
    json: Json = False,
) -> None:
    """Report one fix. It is a hint until you trust it."""
    fields = {"target": target, "error": error, "fix": fix, "strategy": strategy}
    with connect() as service:
        record, new = service.experience.report(**fields, recovered=recovered, project=project)
    told = "is added" if new else "is known already"
    tell(record, "stays retracted" if record.retracted else told, json)


@group.command("import")
def import_file(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="CSV, JSON Lines, or a Claude Code or ATIF log; - is standard input.",
        ),
    ],
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The file's encoding, if it is not Unicode.")
    ] = None,
    json: Json = False,
) -> None:
    """Import fixes as hints, all or none."""
    from toedac.experience.exchange.reading import read
    from toedac.experience.search.vectors import MOST_BEHIND
    from toedac.files import read_experience

    found = read(str(file), read_experience(file, encoding, notice))
    for each in found.notices:
        notice(each)
    with connect() as service:
        with _bar("Importing", 2 * len(found.rows)) as progress:  # Once read, once indexed.
            counted = _counted(found.rows, progress)
            stored = service.experience.store(counted, file.name, progress)
        if stored.added and service.experience.unembedded(MOST_BEHIND + 1) > MOST_BEHIND:
            notice("the rows are stored; if you stop now, `toedac experience index` goes on")
            with suppress(Unavailable):  # Without a model they are found by their words.
                _embed(service)
    rows, retracted = len(found.rows), stored.retracted
    if json:
        counts = {"rows": rows, "added": stored.added, "known": rows - stored.added}
        print_json({"format": found.format, **counts, "retracted": retracted, "ids": stored.ids})
    elif not rows and found.format in ("claude-code", "atif"):
        say("Nothing to import: no command in this log failed and later passed.")
    else:
        rest = f", {rows - stored.added} known already" * (rows > stored.added)
        rest += f"; {retracted} retracted, and not revived" * bool(retracted)
        say(f"Imported {count(stored.added, 'record')}{rest}.")


@group.command()
def index(json: Json = False) -> None:
    """Embed every text that has no vector yet, as after a change of model."""
    with connect() as service:
        embedded = _embed(service)
    conclude(json, {"embedded": embedded}, f"Embedded {count(embedded, 'text')}.")


def _embed(service: "Service") -> int:
    texts = service.experience.unembedded()
    with _bar("Embedding", texts) as progress:
        service.experience.embed(progress)
    return texts


@group.command()
def export(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Standard output by default.")
    ] = None,
    csv: Annotated[
        bool, typer.Option("--csv", help="CSV, as for a FILE named *.csv; else JSON Lines.")
    ] = False,
    source: Source = None,
    failure_class: Class = None,
    project: Project = None,
    json: Json = False,
) -> None:
    """Write the records, the oldest first, in a form that `import` reads."""
    from toedac.experience.exchange.tables import write_table
    from toedac.files import save

    file = None if str(file) == "-" else file
    if csv and json and not file:
        raise BadInput("--csv and --json both want standard output; give a FILE")
    with connect() as service:
        records = service.experience.records(source, failure_class, project)[::-1]
    rows = [record.model_dump(mode="json", include=set(_COLUMNS)) for record in records]
    if csv or (file and file.suffix.lower() == ".csv"):
        text = write_table(_COLUMNS, rows)
    else:
        text = "".join(f"{jsonlib.dumps(row)}\n" for row in rows)
    if file:
        save(file, text.encode(), "the export")
    if json:
        print_json({"file": str(file), "rows": len(rows)} if file else rows)
    elif file:
        say(f"Exported {count(len(rows), 'record')} to {file}.")
    elif is_terminal(sys.stdout):
        say(text.replace("\r\n", "\n").removesuffix("\n"))
    else:
        sys.stdout.buffer.write(text.encode())


@group.command()
def trust(record: RecordId, json: Json = False) -> None:
    """Let a reported fix run unattended, where the failure is close and the grant covers it."""
    with connect() as service:
        tell(service.experience.trust(record), "is trusted", json)


@group.command()
def retract(
    record: RecordId,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the log.")] = "",
    json: Json = False,
) -> None:
    """Withdraw a record for good, and with it its fix for that failure; or a template."""
    with connect() as service:
        tell(service.experience.retract(record, reason), "is retracted", json)


@contextmanager
def _bar(label: str, length: int) -> Iterator[Callable[[int], None]]:
    hidden, steps = not length or not is_terminal(sys.stderr), max(length // 100, 1)
    with typer.progressbar(
        length=length, label=label, file=sys.stderr, hidden=hidden, update_min_steps=steps
    ) as bar:
        yield bar.update
        bar.update(length)


def _counted(rows: Sequence["Row"], progress: Callable[[int], None]) -> Iterator["Row"]:
    for row in rows:
        yield row
        progress(1)
