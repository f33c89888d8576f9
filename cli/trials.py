"""trial and trials."""

from typing import Annotated

import typer

from toedac.cli.options import Class, Json, Many, Project, Text, connect
from toedac.cli.output import local_time, print_json, print_table, say
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID

commands = typer.Typer()


@commands.command()
def trial(
    failure_class: Class = None,
    error: Annotated[Text, typer.Option(metavar="TEXT", help="Only errors that hold this.")] = None,
    task: Annotated[
        Text, typer.Option(metavar="ID", help="Only this task and its children.")
    ] = None,
    project: Project = None,
    since: Annotated[
        Text, typer.Option(metavar="TIME", help="A time, or a duration ago such as 7d.")
    ] = None,
    fix: Annotated[
        Many, typer.Option(metavar="CMD", help="Try this, in place of all that is known.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Take the latest N cases; 100 by default.")
    ] = None,
    time: Annotated[
        Text, typer.Option(metavar="DURATION", help="Stop after this long, such as 10m.")
    ] = None,
    parallel: Annotated[int, typer.Option(metavar="N", help="Run N cases at once.")] = 1,
    network: Annotated[
        bool, typer.Option("--network", help="Let the sandbox use the network.")
    ] = False,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Run with your own rights.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would run.")] = False,
    resume: Annotated[
        Text, typer.Option(metavar="ID", help="Go on with a trial that was cut short.")
    ] = None,
    json: Json = False,
) -> None:
    """Make past failures happen again, and measure which fixes cure them."""
    from toedac.cli.output.trials import print_plan, print_trial, tell_progress
    from toedac.domain.trials import DEFAULT_LIMIT, TrialRequest

    request = TrialRequest(
        failure_class=failure_class,
        error=error,
        task=task,
        project=project,
        since=since,
        fixes=tuple(fix or ()),
        limit=DEFAULT_LIMIT if limit is None else limit,
        sandbox=not no_sandbox,
        network=network,
    )
    if resume is not None and (request != TrialRequest() or dry_run):
        raise BadInput("--resume goes only with --time, --parallel and --json")
    with connect() as service:
        if dry_run:
            plan = service.trials.plan(request)
            return print_json(plan) if json else print_plan(plan)
        found = service.trials.run(
            request if resume is None else resume, time, parallel, tell_progress
        )
    print_json(found) if json else print_trial(found)
    if found.status == "interrupted":
        raise typer.Exit(130)


@commands.command()
def trials(
    trial: Annotated[
        Text, typer.Argument(metavar="[ID]", help="A trial's id, or a unique prefix.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="List the latest N.")] = 20,
    json: Json = False,
) -> None:
    """List the trials, or show what one has found."""
    from toedac.cli.output.trials import print_trial

    with connect() as service:
        if trial is not None:
            found = service.trials.show(trial)
            return print_json(found) if json else print_trial(found)
        latest = service.trials.latest(limit)
    if json:
        print_json(latest)
    elif not latest:
        say("No trials. `toedac trial` runs one.")
    else:
        print_table(
            ("TRIAL", "STARTED", "STATUS", "REPRODUCED", "ON", "FIRST"),
            (
                (
                    *(each.id[:SHORT_ID], local_time(each.at, "%Y-%m-%d %H:%M"), each.status),
                    *(
                        f"{each.reproduced} of {each.cases}",
                        each.request.subject,
                        each.leader or "-",
                    ),
                )
                for each in latest
            ),
            crop_last=True,
        )
