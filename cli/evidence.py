"""evidence and verify."""

import sys
from typing import Annotated, Any

import typer

from toedac.cli.options import Json, TaskId, application
from toedac.cli.output import print_json, print_table, say
from toedac.domain.text import SHORT_ID

commands = typer.Typer()


@commands.command()
def evidence(
    task: TaskId,
    digest: Annotated[
        str | None, typer.Argument(metavar="[HASH]", help="Print this piece; a prefix will do.")
    ] = None,
    json: Json = False,
) -> None:
    """List a task's evidence and artifacts, or print one as it was stored."""
    from toedac.projections.evidence import list_evidence
    from toedac.storage.ids import one_match, searchable

    with application() as app:
        found = app.log.find_task(task)
        items = list_evidence(app.log, found)
        if digest is not None:
            prefix = searchable(digest).lower().removeprefix("sha256:")
            matches = {item["hash"]: item for item in items if item["hash"].startswith(prefix)}
            hint = f"`toedac evidence {found[:SHORT_ID]}` lists what there is"
            key = one_match("evidence", digest, list(matches), hint)
            _print_blob(matches[key], app.log.blobs.get(key), json)
        elif json:
            print_json(items)
        else:
            rows = [(i["hash"][:12], i["version"], i["size"], i["name"]) for i in items]
            print_table(("HASH", "EVENT", "BYTES", "WHAT"), rows)


def _print_blob(item: dict[str, Any], content: bytes, json: bool) -> None:
    from base64 import b64encode

    from toedac.domain.text import readable

    if json:
        print_json(item | {"text": readable(content), "base64": b64encode(content).decode()})
    elif sys.stdout.isatty():  # A pipe gets the very bytes; a terminal must not obey them.
        say(readable(content).removesuffix("\n"))
    else:
        sys.stdout.buffer.write(content)


@commands.command()
def verify(
    task: TaskId,
    rerun: Annotated[bool, typer.Option("--rerun", help="Run the criteria again too.")] = False,
    json: Json = False,
) -> None:
    """Check the hash chain, the blobs and the workspace again. Exit 1 if any has changed."""
    from dataclasses import asdict

    from toedac.engine.verify import verify as run_verification

    with application() as app:
        found = run_verification(app.services, app.log.find_task(task), rerun)
    if json:
        print_json({"ok": found.ok, **asdict(found)})
    else:
        rows = [
            *_verdict("chain", found.chain, f"{found.events} events, unbroken"),
            *_verdict("blobs", found.evidence, f"{found.blobs} match their hashes"),
            *_verdict("workspace", found.workspace, "as it was at the target check"),
            *((c["status"], c["id"], c["detail"]) for c in found.criteria),
        ]
        print_table((), rows)
    raise typer.Exit(0 if found.ok else 1)


def _verdict(what: str, problems: list[str] | None, sound: str) -> list[tuple[str, str, str]]:
    if problems is None:
        return [("skipped", what, "there is no target check to compare it with")]
    more = [f"and {len(problems) - 20} more"] if len(problems) > 20 else []
    return [("failed", what, problem) for problem in problems[:20] + more] or [("ok", what, sound)]
