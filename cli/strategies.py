"""strategies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from toedac.cli.options import Class, Json, Project, Text, connect
from toedac.cli.output import notice, print_csv, print_json, say
from toedac.domain.errors import BadInput

if TYPE_CHECKING:
    from toedac.experience.measures.differences import RateComparison
    from toedac.experience.measures.scope import Scope
    from toedac.experience.measures.strategies import Grouping, Order
    from toedac.service.measures import MeasureService

commands = typer.Typer()
Format = Literal["json", "csv", "text"]


@commands.command()
def strategies(
    by: Annotated[
        Literal["fix", "command", "project", "label", "day", "week"] | None,
        Option(help="Split each row further; command gives one row for each fix instead."),
    ] = None,
    sort: Annotated[
        Literal["name", "best"], Option(help="best goes by the interval's lower end.")
    ] = "name",
    failure_class: Class = None,
    project: Project = None,
    label: Annotated[Text, Option(metavar="NAME", help="Only tasks with this label.")] = None,
    since: Annotated[
        Text, Option(metavar="TIME", help='A time, or a duration ago such as 4w or "3 days".')
    ] = None,
    until: Annotated[Text, Option(metavar="TIME", help="Only what came before that.")] = None,
    compare_at: Annotated[
        Text, Option(metavar="TIME", help="Compare the rates before that with those after.")
    ] = None,
    compare: Annotated[
        tuple[str, str] | None,
        Option(metavar="OLD NEW", help="Compare two labels; '' is the work that has none."),
    ] = None,
    uncured: Annotated[
        bool, Option("--uncured", help="List the costliest failures that have no cure yet.")
    ] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the rates, as .png or .svg.")
    ] = None,
    csv: Annotated[bool, Option("--csv", help="Print CSV alone on standard output.")] = False,
    json: Json = False,
) -> None:
    """Measure which recoveries work, and whether a change helped."""
    if csv and json:
        raise BadInput("give --csv or --json, not both")
    if uncured + (compare_at is not None) + (compare is not None) > 1:
        raise BadInput("give one of --compare-at, --compare and --uncured")
    if uncured and (by or plot or sort != "name"):
        raise BadInput("--uncured lists failures by their cost; it takes no --by, --sort or --plot")
    if plot and plot.suffix.lower() not in (".png", ".svg"):
        raise BadInput(f'--plot takes a file that ends in .png or .svg, not "{plot}"')
    form: Format = "json" if json else "csv" if csv else "text"
    with connect() as service:
        measures = service.measures
        scope = measures.scope(failure_class, project, label, since, until, dashes="--")
        if uncured:
            _uncured(measures, scope, form)
        elif compare or compare_at is not None:
            found = measures.compare(scope, compare_at, compare, by, sort, "--compare-at")
            _comparison(found, by, plot, form)
        else:
            _rates(measures, scope, by, sort, plot, form)


def _rates(
    measures: "MeasureService",
    scope: "Scope",
    by: "Grouping | None",
    sort: "Order",
    plot: Path | None,
    form: Format,
) -> None:
    from toedac.cli.output.measures import print_comparison, print_rates
    from toedac.experience.measures.strategies import as_table

    rows = [rate.model_dump(exclude_unset=True) for rate in measures.strategies(scope, by, sort)]
    if plot:
        from toedac.cli.output.plot import rates_figure, save_plot

        save_plot(lambda: rates_figure(rows, by), plot)
        notice(f"wrote {plot}")
    if form == "json":
        print_json(rows)
    elif form == "csv":
        print_csv(*as_table(rows, by))
    else:
        print_rates(rows, by)
        names = measures.labels(scope) if by == "label" else []
        pair = names if len(names) == 2 else [name for name in names if name]
        if len(pair) == 2:
            say()
            print_comparison(measures.compare(scope, labels=pair), None)
        elif len(pair) > 2:
            say("\n`toedac strategies --compare OLD NEW` tells how far two labels differ.", "dim")


def _comparison(
    comparison: "RateComparison", by: "Grouping | None", plot: Path | None, form: Format
) -> None:
    from toedac.cli.output.measures import print_comparison
    from toedac.experience.measures.differences import as_table

    if plot:
        from toedac.cli.output.plot import comparison_figure, save_plot

        save_plot(lambda: comparison_figure(comparison), plot)
        notice(f"wrote {plot}")
    if form == "json":
        print_json(comparison)
    elif form == "csv":
        print_csv(*as_table(comparison, by))
    else:
        print_comparison(comparison, by)


def _uncured(measures: "MeasureService", scope: "Scope", form: Format) -> None:
    from toedac.cli.output.measures import print_uncured
    from toedac.experience.measures.uncured import as_table

    failures = measures.uncured(scope)
    if form == "json":
        print_json([failure.model_dump(mode="json") for failure in failures])
    elif form == "csv":
        print_csv(*as_table(failures))
    else:
        print_uncured(failures)
