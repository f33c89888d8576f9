"""recall."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.options import Class, Json, connect
from toedac.cli.output import as_json, say
from toedac.domain.errors import BadInput, suggest
from toedac.domain.text import SHORT_ID, at_most, count, one_line, shorten

if TYPE_CHECKING:
    from toedac.experience.recall import Match, Recall

commands = typer.Typer()
_FIELDS = ("target", "error", "command")
_PATCH_LINES = 40


@commands.command()
def recall(
    target: Annotated[str, typer.Option(metavar="TEXT", help="What the task is for.")] = "",
    error: Annotated[str, typer.Option(metavar="TEXT", help="The error message or log.")] = "",
    command: Annotated[str, typer.Option(metavar="TEXT", help="The command that failed.")] = "",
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
        typer.Option(
            metavar="FILE", help="JSON Lines of {error, command, target}; - is standard input."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Diagnose an error, and find what was tried on failures like it.

    Remedies are for the project in the current folder.
    """
    if batch and (target or error or command):
        raise BadInput("--batch takes the place of --target, --error and --command")
    if not (batch or target.strip() or error.strip() or failure_class):
        raise BadInput("give --error, --target, --class or --batch")
    queries = _read_batch(batch) if batch else [(target, error, command)]
    with connect() as service:
        for goal, log, failed in queries:
            wanted = (failure_class, limit, min_score)
            found = service.experience.recall(goal, log, *wanted, failed, Path())
            if batch or json:
                print(as_json(found, None if batch else 2), flush=True)
            else:
                _print_recall(found)


def _read_batch(path: Path) -> list[list[str]]:
    from toedac.experience.exchange.fields import BadFile
    from toedac.experience.exchange.objects import read_objects
    from toedac.files import read_questions

    try:
        return [_query(row, f"{path}:{line}") for line, row in read_objects(read_questions(path))]
    except BadFile as error:
        raise BadInput(f"{path}:{error.line}: {error}") from None


def _query(row: object, where: str) -> list[str]:
    if not isinstance(row, dict):
        raise BadInput(f"{where}: must be an object with error or target")
    if "target" not in row and "error" not in row:
        misspelt = [name for name in row if name not in _FIELDS]
        hint = suggest(misspelt[0], _FIELDS) if misspelt else ""
        raise BadInput(f"{where}: has neither target nor error{hint}")
    texts = [value if (value := row.get(name)) is not None else "" for name in _FIELDS]
    if not all(isinstance(text, str) for text in texts):
        raise BadInput(f"{where}: target, error and command must be text")
    return texts


def _print_recall(found: "Recall") -> None:
    from toedac.projections.narrate.phrases import own_record, wait_for_reset

    if (diagnosis := found.diagnosis) and diagnosis.failure_class != "unknown":
        about = f" about {', '.join(diagnosis.subjects)}" if diagnosis.subjects else ""
        say(f"[{diagnosis.failure_class}]{about}: {diagnosis.cause}\n")
    if found.retry_at:
        say(f"toedac would {wait_for_reset(found.retry_at)}.", "yellow")
    for number, match in enumerate(found.matches):
        _print_match(match, "\n" * bool(number))
    for number, remedy in enumerate(found.remedies):
        gap = "\n" * bool(number or found.matches)
        say(f"{gap}remedy  {one_line(remedy.fix)}{' (instead)' * remedy.instead}", "green")
        record = f"; {own_record(remedy)}".removesuffix("; ")
        say(f"      {remedy.why}{record} [{remedy.id}]")
    if found.withheld:
        left_out = count(found.withheld, "fix that names", "fixes that name")
        say(f"Left out {left_out} a thing from another error; --min-score 0 shows all.", "dim")
    elif not (found.matches or found.remedies):
        say("Nothing similar in experience.")


def _print_match(match: "Match", gap: str) -> None:
    from toedac.projections.narrate.phrases import own_record, what_was_tried

    plain = what_was_tried(match.strategy, None) if match.summary is None else "an agent's patch"
    fix = one_line(match.fix) + " (instead)" * match.instead or f"({plain})"
    say(
        f"{gap}{match.score:.2f}  {fix}",
        "green" if match.cleared or match.trial_recovered else "red",
    )
    record = own_record(match)
    say(f"      {record}, {match.source}, {match.strategy} [{match.failure_class}]")
    last = match.examples[0]
    say(f"      on: {last.error}", "dim")
    say(f"      why: {match.why}", "dim")
    seen = f"see: toedac show {last.task[:SHORT_ID]} --at {last.version}"
    where = (last.id and f"record {last.id[:SHORT_ID]}", seen * (match.source == "verified"))
    say(f"      {', '.join(filter(None, where))}", "dim")
    if match.summary is not None:
        say(f"      it said: {shorten(match.summary, 300)}\n      proven by: {match.check}")
        lines = at_most(_PATCH_LINES, (match.patch or "").splitlines())
        say("\n".join(f"      | {line}" for line in lines), "dim")
