"""permissions, and permissions revoke."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toedac.cli.options import Json, Project, connect
from toedac.cli.output import conclude, local_time, print_json, say
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID, clean, count, one_line, shorten

if TYPE_CHECKING:
    from toedac.projections.report import Report
    from toedac.rows import Permission
    from toedac.service import Service

commands = typer.Typer()
group = typer.Typer()
commands.add_typer(group, name="permissions")


@group.callback(invoke_without_command=True)
def permissions(
    context: typer.Context,
    every: Annotated[bool, typer.Option("--all", help="Those of every project.")] = False,
    project: Project = None,
    json: Json = False,
) -> None:
    """List or revoke the fixes that `answer --always` lets run unattended."""
    if context.invoked_subcommand:
        if every or json or project is not None:
            raise BadInput("revoke takes an id, and its options come after it")
        return
    if every and project is not None:
        raise BadInput("give only one of --all and --project")
    with connect() as service:
        given = service.permissions.in_force()
        here = service.permissions.projects_at(Path.cwd()) if project is None else {clean(project)}
    shown = [each for each in given if every or each.project in here]
    if json:
        print_json(shown)
        return
    for each in shown:
        _print(each)
    if not shown:
        where = "" if every else f" in {' or '.join(sorted(here))}"
        say(f"No fix is permitted{where}. `toedac answer REQUEST --always` permits one.")
    else:
        say("\n`toedac permissions revoke ID` takes one back.", "dim")
    if others := len(given) - len(shown):
        say(f"--all adds {count(others, 'permission')} of other projects.", "dim")


@group.command()
def revoke(
    permission: Annotated[str, typer.Argument(metavar="ID", help="Its id, or a unique prefix.")],
    json: Json = False,
) -> None:
    """Take a permission back, also from tasks that are under way."""
    with connect() as service:
        gone = service.permissions.revoke(permission)
    conclude(json, gone, f"Revoked: {_what(gone)} in {one_line(gone.project)}.")


def print_given(service: "Service", answered: "Report") -> None:
    """What an answer has permitted, if anything."""
    if given := service.permissions.given_by(answered):
        what, undoing = confirmation(given)
        say(what)
        say(undoing, "dim")


def confirmation(given: "Permission") -> tuple[str, str]:
    return (
        f"Permitted from now on: {_what(given)} in {one_line(given.project)}.",
        f"`toedac permissions revoke {given.id[:SHORT_ID]}` takes that back.",
    )


def _what(permission: "Permission") -> str:
    command = f"`{one_line(permission.template or permission.fix)}`"
    return "the template " * bool(permission.template) + command + " (instead)" * permission.instead


def _print(permission: "Permission") -> None:
    say(f"{permission.id[:SHORT_ID]}  {_what(permission)}")
    indent = " " * (SHORT_ID + 2)
    if permission.template:
        say(f"{indent}such as `{one_line(permission.fix)}`", "dim")
    say(f"{indent}for {shorten(permission.error)}", "dim")
    given = f"given by {one_line(permission.by)} on {local_time(permission.at, '%Y-%m-%d %H:%M')}"
    where = f"in {one_line(permission.project)}"
    say(f"{indent}{where}, {given} in task {permission.task[:SHORT_ID]}", "dim")
