"""serve, and its tokens."""

import signal
import sys
from typing import Annotated

import typer

from toedac.access import Role
from toedac.cli.options import Json, Many, connect
from toedac.cli.output import as_json, conclude, local_time, notice, print_json, print_table, say

commands = typer.Typer()
group = typer.Typer(help="Give programs and people access to `serve`.", no_args_is_help=True)
commands.add_typer(group, name="token")

Name = Annotated[str, typer.Argument(metavar="NAME", help="What the log calls its holder.")]


@commands.command()
def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="8642 by default; 0 is any free one.")
    ] = 8642,
    allow_host: Annotated[
        Many, typer.Option(metavar="NAME", help="A name under which a proxy offers the server.")
    ] = None,
    json: Json = False,
) -> None:
    """Serve the HTTP API and the web console on 127.0.0.1."""
    from toedac.server.listening import Server, listen
    from toedac.server.state import API, ServerState

    with listen(port) as listener, connect() as service:
        shared = ServerState(service)
        token, home = service.upkeep.owners_token(), service.upkeep.home
        server = Server(shared, allow_host or ())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        link = f"{url}/signin?token={token}"
        if json:
            print(as_json({"url": url, "api": url + API, "link": link, "token": token}, None))
        else:
            say(f"Console  {link}\nAPI      {url}{API}/openapi.json")
            say(f"The link holds the owner's token, kept in {home / 'serve.token'}.", "dim")
            say("Ctrl-C stops the server.", "dim")
        sys.stdout.flush()
        server.run([listener])


@group.command()
def add(
    name: Name,
    role: Annotated[
        Role, typer.Option(help="`viewer` (the default), `agent`, `approver` or `owner`.")
    ] = "viewer",
    json: Json = False,
) -> None:
    """Make a token and print it, this once."""
    with connect() as service:
        secret = service.upkeep.add_token(name, role)
    if json:
        print_json({"name": name, "role": role, "token": secret})
    else:
        notice(f"this is the token of {name}, as {role}; it cannot be shown again")
        say(secret)


@group.command("list")
def list_tokens(json: Json = False) -> None:
    """List the tokens that are in force."""
    with connect() as service:
        tokens = service.upkeep.tokens.all()
    if json:
        print_json(tokens)
    elif tokens:
        print_table(
            ("NAME", "ROLE", "CREATED"), [(t.name, t.role, local_time(t.created)) for t in tokens]
        )
    else:
        say("No tokens. `toedac token add NAME --role ROLE` makes one.")


@group.command()
def revoke(name: Name, json: Json = False) -> None:
    """End a token at once, with the browser sign-ins that were made with it."""
    with connect() as service:
        token = service.upkeep.tokens.revoke(name)
    conclude(json, token, f"The token of {token.name} is revoked.")
