"""Arguments that several commands take."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.output import notice
from toedac.domain.errors import BadInput

if TYPE_CHECKING:
    from toedac.app import App

Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
Many = list[str] | None
Inputs = Annotated[Many, typer.Option("--set", metavar="NAME=VALUE", help="Set an input.")]
TaskId = Annotated[str, typer.Argument(metavar="ID", help="A task's id, or a unique prefix.")]


@contextmanager
def application() -> Iterator["App"]:
    from toedac.app import App

    app = App(notice)
    try:
        yield app
    finally:
        app.close()


def pairs(option: str, values: Sequence[str] | None) -> dict[str, str]:
    found = {}
    for value in values or ():
        key, equals, text = value.partition("=")
        if not equals or not key:
            raise BadInput(f'{option} takes KEY=VALUE, not "{value}"')
        found[key] = text
    return found


def moment(option: str, text: str, also: str = "") -> datetime:
    """An ISO time, local unless it has a zone; a time of today; or a duration ago, such as 7d."""
    from toedac.domain.base import parse_duration

    text = text.strip()
    try:
        if re.fullmatch(r"[\d.]+ ?[smhd].*", text):
            seconds = parse_duration(text.removesuffix("ago"))
            return datetime.now(UTC) - timedelta(seconds=float(str(seconds)))
        today = f"{datetime.now().astimezone():%F} " if re.match(r"\d\d:\d\d", text) else ""
        return datetime.fromisoformat(today + text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise BadInput(
            f'{option} takes {also}a time, such as 2026-03-01T14:30:00, 14:30 or 2h, not "{text}"'
        ) from None
