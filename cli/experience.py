"""recall."""

import json as jsonlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.options import Class, Json, connect
from toedac.cli.output import as_json, say
from toedac.domain.errors import BadInput, suggest
from toedac.domain.text import SHORT_ID, count, one_line

if TYPE_CHECKING:
    from toedac.experience.recall import Recall

commands = typer.Typer()


@commands.command()
def recall(
    target: Annotated[str, typer.Option(metavar="TEXT", help="What the task is for.")] = "",
    error: Annotated[str, typer.Option(metavar="TEXT", help="The error message or log.")] = "",
    failure_class: Class = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many fixes.")] = 5,
    min_score: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            metavar="S",
            help="The lowest score to show, in place of a similarity of 0.5.",
        ),
    ] = None,
    batch: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="JSON Lines of {target, error}; - is standard input."),
    ] = None,
    json: Json = False,
) -> None:
    """Find what was tried on failures like this one, and whether it worked."""
    if batch and (target or error):
        raise BadInput("--batch takes the place of --target and --error")
    if not (batch or target.strip() or error.strip() or failure_class):
        raise BadInput("give --error, --target, --class or --batch")
    queries = _read_batch(batch) if batch else [(target, error)]
    with connect() as service:
        for goal, log in queries:
            found = service.experience.recall(goal, log, failure_class, limit, min_score)
            if batch or json:
                print(as_json(found, None if batch else 2), flush=True)
            else:
                _print_matches(found)


def _read_batch(path: Path) -> list[tuple[str, str]]:
    from toedac.files import read_text

    lines = enumerate(read_text(path).split("\n"), 1)
    return [_query(line, f"{path}:{number}") for number, line in lines if line.strip()]


def _query(line: str, where: str) -> tuple[str, str]:
    try:
        row = jsonlib.loads(line)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{where}: invalid JSON: {getattr(error, 'msg', 'too deep')}") from None
    if not isinstance(row, dict):
        raise BadInput(f"{where}: must be an object with target and error")
    if "target" not in row and "error" not in row:
        hint = suggest(next(iter(row), ""), ("target", "error"))
        raise BadInput(f"{where}: has neither target nor error{hint}")
    target, error_text = (
        value if (value := row.get(k)) is not None else "" for k in ("target", "error")
    )
    if not isinstance(target, str) or not isinstance(error_text, str):
        raise BadInput(f"{where}: target and error must be text")
    return target, error_text


def _print_matches(found: "Recall") -> None:
    from toedac.projections.narrate.phrases import wait_for_reset, what_was_tried

    if found.retry_at:
        say(f"toedac would {wait_for_reset(found.retry_at)}.", "yellow")
    for number, match in enumerate(found.matches):
        plain = what_was_tried(match.strategy, None)
        fix = one_line(match.fix) + " (instead)" * match.instead or f"({plain})"
        say(
            "\n" * bool(number) + f"{match.score:.2f}  {fix}", "green" if match.recovered else "red"
        )
        record = f"worked {match.recovered} of {match.tried}"
        say(f"      {record}, {match.source}, {match.strategy} [{match.failure_class}]")
        last = match.examples[0]
        say(f"      on: {last.error}", "dim")
        say(f"      why: {match.why}", "dim")
        seen = f", see: toedac show {last.task[:SHORT_ID]} --at {last.version}"
        say(f"      record {last.id[:SHORT_ID]}{seen * (match.source == 'verified')}", "dim")
    if found.withheld:
        left_out = count(found.withheld, "fix that names", "fixes that name")
        say(f"Left out {left_out} a thing from another error; --min-score 0 shows all.", "dim")
    elif not found.matches:
        say("Nothing similar in experience.")
