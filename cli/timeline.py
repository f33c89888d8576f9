"""timeline and diff."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.options import Json, Many, Quiet, TaskId, TaskOrThread, connect
from toedac.cli.output import as_json, print_json, say
from toedac.cli.review import print_patch
from toedac.cli.streams import flush_or_leave
from toedac.domain.errors import BadInput

if TYPE_CHECKING:
    from toedac.projections.timeline.lines import Line
    from toedac.service.history import HistoryService

commands = typer.Typer()
_POINT = "An event's version, or a time."


@commands.command()
def timeline(
    task: TaskOrThread,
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
    text: Annotated[str | None, typer.Option(help="Only lines with these words.")] = None,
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
        bool,
        typer.Option(
            "--follow", "-f", help="Go on until the task is final or rests, with agents' output."
        ),
    ] = False,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Tell what happened to a task or a thread, nested by session, action, child and phase."""
    from toedac.cli.output.story import Story
    from toedac.cli.output.thread_story import parts_of, tell_thread
    from toedac.cli.output.watching import with_output
    from toedac.projections.timeline.lines import Selection

    if follow and end is not None:
        raise BadInput("give --to or --follow, not both")
    merged = not json if children is None else children
    wanted = Selection(
        phases=tuple(phase or ()),
        types=tuple(types or ()),
        action=action,
        session=session,
        failures=failures,
        text=text,
    )
    with connect() as service:
        history = service.history

        def watched(task: str, pages: Iterator[list["Line"]]) -> Iterator[list["Line"]]:
            if quiet or not follow:
                return pages
            stream, below = sys.stderr if json else sys.stdout, children is not False
            return with_output(pages, history, task, wanted, below, stream)

        if thread := history.thread_named(task):
            parts = parts_of(history, thread, wanted, (start, end), merged, last, follow)
            parts = ((each, watched(each, pages)) for each, pages in parts)
            if json:
                every = (page for _, pages in parts for page in pages)
                _print_events((_events(history, page, why, not follow) for page in every), follow)
            else:
                tell_thread(history, parts, why, hindsight=not follow)
            return
        task = history.find(task)
        pages = history.pages(task, *history.window(task, wanted, start, end), merged, last, follow)
        pages = watched(task, pages)
        if json:
            _print_events((_events(history, page, why, not follow) for page in pages), follow)
            return
        story = Story(history, task, why, hindsight=not follow)
        for page in pages:
            story.tell(page)
            flush_or_leave()
        if not story.begun:
            say("No events match.")


def _events(history: "HistoryService", page: list["Line"], why: bool, hindsight: bool) -> list[str]:
    from toedac.projections.decision import DECISIONS

    events = []
    for line in history.in_full(page):
        # A position is this database's own, and would differ after an import.
        event = line.model_dump(mode="json", exclude={"position"})
        if why and line.type in DECISIONS:
            event["decision"] = history.explain(line.task, line.version, hindsight)
        events.append(as_json(event, None))
    return events


def _print_events(pages: Iterator[list[str]], as_lines: bool) -> None:
    opening = "["
    for page in pages:
        for event in page:
            print(event if as_lines else opening + event)
            opening = ","
        flush_or_leave()
    if not as_lines:
        print("[]" if opening == "[" else "]")


@commands.command()
def diff(
    task: TaskId,
    before: Annotated[str | None, typer.Argument(metavar="[POINT]", help=_POINT)] = None,
    after: Annotated[
        str | None, typer.Argument(metavar="[POINT]", help="The one to compare it with.")
    ] = None,
    files: Annotated[
        bool, typer.Option("--files", help="Compare the checkpoints of the workspace too.")
    ] = False,
    json: Json = False,
) -> None:
    """Print a task's patch, or what changed between two points of its history."""
    if before is None:
        print_patch(task, json)
        return
    if after is None:
        raise BadInput("give two points to compare, or none for the task's patch")
    from toedac.cli.output.difference import print_difference

    with connect() as service:
        found = service.history.diff(task, before, after, files, "POINT")
    (print_json if json else print_difference)(found)
