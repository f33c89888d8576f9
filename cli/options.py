"""Arguments that several commands take."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.output import notice
from toedac.domain.errors import BadInput

if TYPE_CHECKING:
    from toedac.service import Service

Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Do not show what agents print.")]
Many = list[str] | None
Text = str | None
Protected = Annotated[Many, typer.Option(metavar="GLOB", help="Add to target.protect.")]
Budgets = Annotated[Many, typer.Option(metavar="KEY=VALUE", help="Set a budget.")]
Inputs = Annotated[Many, typer.Option("--set", metavar="NAME=VALUE", help="Set an input.")]
TaskId = Annotated[str, typer.Argument(metavar="ID", help="A task's id, or a unique prefix.")]
TaskOrThread = Annotated[
    str, typer.Argument(metavar="ID", help="A task's or a thread's id, or a unique prefix.")
]
Class = Annotated[str | None, typer.Option("--class", metavar="CLASS", help="Only this class.")]
Label = Annotated[
    Text, typer.Option(metavar="NAME", help="Measure it under this name in `strategies`.")
]
Project = Annotated[str | None, typer.Option(help="Only this project.")]


def connect() -> AbstractContextManager["Service"]:
    from toedac.service import opened

    return opened(notice)


def pairs(option: str, values: Sequence[str] | None) -> dict[str, str]:
    found = {}
    for value in values or ():
        key, equals, text = value.partition("=")
        if not equals or not key:
            raise BadInput(f'{option} takes KEY=VALUE, not "{value}"')
        found[key] = text
    return found
