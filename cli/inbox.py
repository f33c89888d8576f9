"""inbox and answer."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from toedac.cli.options import Json, connect, pairs
from toedac.cli.output import print_json, say
from toedac.cli.permissions import print_given
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID

if TYPE_CHECKING:
    from toedac.projections.report import Report
    from toedac.service import Service

commands = typer.Typer()


@commands.command()
def inbox(json: Json = False) -> None:
    """List the questions that wait for an answer."""
    from toedac.cli.output.report import print_request
    from toedac.domain.text import shorten

    with connect() as service:
        requests = list(map(dict, service.history.inbox().items))
    if json:
        print_json(requests)
        return
    for number, request in enumerate(requests):
        say("\n" * bool(number) + f"Task {request['task'][:SHORT_ID]}: {shorten(request['goal'])}")
        print_request(request)
    if not requests:
        say("Nothing waits for an answer.")


@commands.command()
def answer(
    request: Annotated[str, typer.Argument(metavar="REQUEST", help="Its id, or a unique prefix.")],
    approve: Annotated[
        bool,
        typer.Option(
            "--approve", help="Say yes; after a failure, try once more, with any offered fix."
        ),
    ] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Fail the task.")] = False,
    skip: Annotated[
        bool, typer.Option("--skip", help="Go on without the action or probe.")
    ] = False,
    fix: Annotated[
        str | None, typer.Option(metavar="CMD", help="Run this command, then try once more.")
    ] = None,
    instead: Annotated[
        str | None, typer.Option(metavar="CMD", help="Run this command in the action's place.")
    ] = None,
    variables: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Set a variable, then try once more."),
    ] = None,
    budget: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set a new total.")
    ] = None,
    text: Annotated[
        str | None, typer.Option(help="A remark for the reasoner and the agents.")
    ] = None,
    always: Annotated[
        bool,
        typer.Option(
            "--always", help="With --fix or --approve: let that fix run unattended in this project."
        ),
    ] = False,
    go: Annotated[
        bool, typer.Option("--go", help="Then go on with the task, as `resume` does.")
    ] = False,
    json: Json = False,
) -> None:
    """Answer a request. Without --go this runs nothing; `resume` or a worker goes on."""
    from toedac.domain.state import FINAL

    lessons = [("--fix", fix), ("--instead", instead), *(("--set", v) for v in variables or ())]
    given = {"approve": approve, "reject": reject, "skip": skip}
    verdicts = [name for name, chosen in given.items() if chosen]
    verdicts += ["fix" for _, value in lessons if value is not None]
    if len(verdicts) > 1 or not (verdicts or budget):
        raise BadInput(
            "give one of --approve, --reject, --skip, --fix CMD, --instead CMD, "
            "--set NAME=VALUE and --budget KEY=VALUE"
        )
    if always and not (approve or fix is not None):
        raise BadInput("--always goes only with --fix CMD or --approve")
    for option, value in lessons:
        if value is not None and not value.strip():
            raise BadInput(f"{option} needs {'NAME=VALUE' if option == '--set' else 'a command'}")
    verdict: Any = verdicts[0] if verdicts else "budget"
    totals, variable = pairs("--budget", budget), variables[0] if variables else None
    with connect() as service:
        answered = service.tasks.answer(
            request, verdict, fix, totals, text, instead, variable, always
        )
        if not json:
            print_given(service, answered)
        if go:
            raise typer.Exit(_go_on(service, answered, json))
        root = service.history.root(answered.id)
    if json:
        print_json(answered)
    elif answered.status in FINAL and root.id == answered.id:
        say(f"Answered. Task {root.id[:SHORT_ID]} has {answered.status}.")
    elif root.queue and not root.held:
        say(f"Answered. A worker of the queue {root.queue} goes on.")
    else:
        say(f"Answered. `toedac resume {root.id[:SHORT_ID]}` goes on.")


def _go_on(service: "Service", answered: "Report", json: bool) -> int:
    from toedac.cli.session import drive
    from toedac.service.tasks import TaskService

    return drive(
        service, lambda tasks: tasks.go_on(answered), json, again=TaskService.resume_or_follow
    )
