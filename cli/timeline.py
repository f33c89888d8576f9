"""timeline and diff."""

import sys
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toedac.cli.options import Json, Many, TaskId, application
from toedac.cli.output import as_json, print_json, say
from toedac.domain.errors import BadInput

if TYPE_CHECKING:
    from toedac.projections.lines import Line
    from toedac.projections.views import Views

commands = typer.Typer()
_POINT = "An event's version, or a time."


@commands.command()
def timeline(
    task: TaskId,
    start: Annotated[
        str | None, typer.Option("--from", metavar="POINT", help="From this version or time on.")
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="POINT", help="Up to this one, and with it.")
    ] = None,
    last: Annotated[
        int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the last N events.")
    ] = None,
    phase: Annotated[Many, typer.Option(help="Only this phase. Repeatable.")] = None,
    types: Annotated[
        Many,
        typer.Option(
            "--type", metavar="TYPE", help="Only this type, or a family such as fix. Repeatable."
        ),
    ] = None,
    action: Annotated[
        str | None, typer.Option(help="Only this action; deploy/build is one in a child.")
    ] = None,
    session: Annotated[int | None, typer.Option(min=1, help="Only this session.")] = None,
    failures: Annotated[bool, typer.Option("--failures", help="Only what went wrong.")] = False,
    text: Annotated[str | None, typer.Option(help="Only lines with this text.")] = None,
    children: Annotated[
        bool | None,
        typer.Option(
            "--children/--no-children",
            help="Merge in the descendants' events. On unless --json or --no-children is given.",
            show_default=False,
        ),
    ] = None,
    why: Annotated[bool, typer.Option("--why", help="Explain each decision.")] = False,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on until the task is final or rests.")
    ] = False,
    json: Json = False,
) -> None:
    """Tell what happened to a task, nested by session, action, child and phase."""
    from toedac.cli.story import Story
    from toedac.projections import following
    from toedac.projections.lines import Selection

    if follow and end is not None:
        raise BadInput("give --to or --follow, not both")
    merged = not json if children is None else children
    with application() as app:
        views, found = app.views, app.log.find_task(task)
        after, before, times = _window(views, found, start, end)
        selection = Selection(
            **times,
            phases=tuple(phase or ()),
            types=tuple(types or ()),
            action=action,
            session=session,
            failures=failures,
            text=text,
        )
        if last and (tail := views.page(found, selection, after, before, last, True, merged)):
            after, before = tail[0].position - 1, tail[-1].position + 1
        if follow:
            pages = following.follow(views, found, selection, after, merged)
        else:
            pages = views.pages(found, selection, after, before, merged)
        if json:
            _print_events((_events(views, page, why, not follow) for page in pages), follow)
            return
        story = Story(views, found, why, hindsight=not follow)
        for page in pages:
            story.tell(page)
            sys.stdout.flush()
        if not story.begun:
            say("No events match.")


def _window(
    views: "Views", task: str, start: str | None, end: str | None
) -> tuple[int, int | None, dict[str, Any]]:
    """The positions that versions stand for, and the times."""
    from toedac.projections.points import read_point

    first = None if start is None else read_point(views.log, task, start, "--from")
    final = None if end is None else read_point(views.log, task, end, "--to")
    if first and final and type(first) is type(final) and first > final:  # type: ignore[operator]
        raise BadInput(f"--from {start} is later than --to {end}")
    after = views.position(task, first) - 1 if isinstance(first, int) else 0
    before = views.position(task, final) + 1 if isinstance(final, int) else None
    times = {"since": first, "until": final}
    return after, before, {key: at for key, at in times.items() if isinstance(at, datetime)}


def _events(views: "Views", page: list["Line"], why: bool, hindsight: bool) -> list[str]:
    from toedac.projections.decision import DECISIONS, explain
    from toedac.projections.lines import in_full

    events = []
    for line in in_full(views.log, page) if page else ():
        # A position is this database's own, and would differ after an import.
        event = line.model_dump(mode="json", exclude={"position"})
        if why and line.type in DECISIONS:
            event["decision"] = explain(views.log, line.task, line.version, hindsight)
        events.append(as_json(event, None))
    return events


def _print_events(pages: Iterator[list[str]], as_lines: bool) -> None:
    opening = "["
    for page in pages:
        for event in page:
            print(event if as_lines else opening + event)
            opening = ","
        sys.stdout.flush()
    if not as_lines:
        print("[]" if opening == "[" else "]")


@commands.command()
def diff(
    task: TaskId,
    before: Annotated[str, typer.Argument(metavar="POINT", help=_POINT)],
    after: Annotated[str, typer.Argument(metavar="POINT", help="The one to compare it with.")],
    files: Annotated[
        bool, typer.Option("--files", help="Compare the checkpoints of the workspace too.")
    ] = False,
    json: Json = False,
) -> None:
    """Show what changed in a task between two points of its history."""
    from toedac.cli.difference import print_difference
    from toedac.projections.diff import compare
    from toedac.projections.points import resolve

    with application() as app:
        found = app.log.find_task(task)
        first, second = (resolve(app.log, found, point) for point in (before, after))
        (print_json if json else print_difference)(compare(app.log, found, first, second, files))
