"""Arguments that several commands take."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.output import notice
from toedac.domain.errors import BadInput, Unavailable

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
    except Unavailable as error:
        raise app.explained(error) from None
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
