"""A thread's timeline: those of its tasks, one after the other."""

from collections.abc import Iterable, Iterator

from toedac.cli.output import say
from toedac.cli.output.story import Story
from toedac.cli.streams import flush_or_leave
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID, shorten
from toedac.projections.threads import ThreadSummary
from toedac.projections.timeline.lines import Line, Selection
from toedac.service.history import HistoryService

Parts = Iterable[tuple[str, Iterator[list[Line]]]]


def parts_of(
    history: HistoryService,
    thread: ThreadSummary,
    wanted: Selection,
    span: tuple[str | None, str | None],
    merged: bool,
    last: int | None,
    follow: bool,
) -> Parts:
    """Only the latest task is followed."""
    latest = thread.tasks[-1]
    if any(point and point.strip().isdigit() for point in span):
        raise BadInput("each task has its own versions, so for a thread --from and --to take times")
    wanted, *_ = history.window(latest, wanted, *span)
    shares = history.last_of(thread.tasks, wanted, merged, last) if last else None
    for task in thread.tasks if shares is None else shares:
        share = shares and shares[task]
        yield (
            task,
            history.pages(task, wanted, 0, None, merged, share or None, follow and task == latest),
        )


def tell_thread(history: HistoryService, parts: Parts, why: bool, hindsight: bool) -> None:
    begun = False
    for task, pages in parts:
        story = Story(history, task, why, hindsight)
        for page in pages:
            if page and not story.begun:
                goal = shorten(history.root(task).spec.target.goal)
                say("\n" * begun + f"Task {task[:SHORT_ID]}: {goal}", "bold")
                begun = True
            story.tell(page)
            flush_or_leave()
    if not begun:
        say("No events match.")
