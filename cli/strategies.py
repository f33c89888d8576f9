"""strategies."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from toedac.cli.options import Class, Json, Project, connect
from toedac.cli.output import notice, print_csv, print_json, print_table, say
from toedac.domain.errors import BadInput
from toedac.domain.text import count, shorten

if TYPE_CHECKING:
    from toedac.experience.strategies import Row

commands = typer.Typer()
_TOO_FEW = "too few cases"


@commands.command()
def strategies(
    by: Annotated[
        Literal["fix", "project", "week"] | None, typer.Option(help="Split each row further.")
    ] = None,
    failure_class: Class = None,
    project: Project = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="A time, or a duration ago such as 7d.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the rates, as .png or .svg.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV alone on standard output.")] = False,
    json: Json = False,
) -> None:
    """Measure which recoveries work, from verified and finished handlings."""
    from toedac.experience.strategies import as_table

    if csv and json:
        raise BadInput("give --csv or --json, not both")
    if plot and plot.suffix.lower() not in (".png", ".svg"):
        raise BadInput(f'--plot takes a file that ends in .png or .svg, not "{plot}"')
    with connect() as service:
        rates = service.experience.strategies(by, failure_class, project, since, "--since")
    rows = [rate.model_dump(exclude_unset=True) for rate in rates]
    if plot:
        from toedac.cli.plot import save_plot

        save_plot(rows, by, plot)
        notice(f"wrote {plot}")
    if json:
        print_json(rows)
    elif csv:
        print_csv(*as_table(rows, by))
    elif rows:
        _print_rates(rows, by)
        if by == "week":
            _print_interruptions(rows)
    else:
        say("No finished handlings.")


def _print_rates(rows: Sequence["Row"], by: str | None) -> None:
    from toedac.domain.base import format_duration

    def cells(row: "Row") -> dict[str, object]:
        rate = _percent(row["rate"], row["interval"])
        found = {
            "CLASS": row["failure_class"],
            "STRATEGY": row["strategy"],
            "TRIED": row["tried"],
            "CLEARED": row["cleared"],
            "RECOVERED": row["recovered"],
            "TARGET MET": row["target_met"],
            "RATE (95% INTERVAL)": f"{rate} {_TOO_FEW}" if row["too_few"] else rate,
        }
        if explored:
            unknown = _TOO_FEW if row["effective_size"] else "-"
            interval = row["weighted_interval"]
            found["WEIGHTED"] = _percent(row["weighted_rate"], interval) if interval else unknown
        found["TO RECOVER"] = (
            f"{format_duration(row['seconds_to_recover'])}, {row['attempts_to_recover']:.1f} tries"
            if row["recovered"]
            else "-"
        )
        if any(each["tokens_to_recover"] for each in rows):
            tokens, usd = row["tokens_to_recover"], row["usd_to_recover"]
            found["COST"] = f"{tokens:,.0f} tokens" + f", ${usd:.4f}" * bool(usd) if tokens else "-"
        if by:
            found[by.upper()] = row[by] or "-"
        if by == "fix":
            others = f" (and {count(row['errors'] - 1, 'other')})" * (row["errors"] > 1)
            found["FOR"] = shorten(row["error"], 80) + others
        return found

    explored = any(row["effective_size"] for row in rows)
    table = [cells(row) for row in rows]
    print_table(list(table[0]), (list(line.values()) for line in table))


def _print_interruptions(rows: Sequence["Row"]) -> None:
    from toedac.experience.strategies import weeks

    say()
    print_table(
        ("WEEK", "EPISODES", "HUMAN INTERRUPTIONS", "PER EPISODE"),
        (
            (*week, f"{week.interruptions / week.episodes:.2f}" if week.episodes else "-")
            for week in weeks(rows)
        ),
    )


def _percent(rate: float, interval: Sequence[float]) -> str:
    return f"{rate:.0%} ({interval[0]:.0%}-{interval[1]:.0%})"
