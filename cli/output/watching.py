"""An agent's lines among those of a timeline that is followed."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TextIO

from toedac.cli.output.progress import output_line
from toedac.cli.streams import flush_or_leave
from toedac.domain.errors import Unavailable
from toedac.projections.live import OutputReader
from toedac.projections.timeline.lines import Line, Selection
from toedac.service.history import HistoryService

_INDENT = 17


def with_output(
    pages: Iterator[list[Line]],
    history: HistoryService,
    task: str,
    wanted: Selection,
    descendants: bool,
    stream: TextIO,
) -> Iterator[list[Line]]:
    """After each page, what the agents have printed since. Only `--action` can narrow that."""
    reader, within = OutputReader(), f"{wanted.action}/" if wanted.action else ""
    only_events = wanted.phases or wanted.types or wanted.failures or wanted.text or wanted.session
    for page in pages:
        yield page
        with suppress(Unavailable):  # The next page will say so, if it lasts.
            outputs = [] if only_events else history.output(task, descendants)
            for action, lines in reader.news(outputs):
                if f"{action}/".startswith(within):
                    flush_or_leave()
                    stream.writelines(output_line(action, each, stream, _INDENT) for each in lines)
                    stream.flush()
