"""evidence and verify."""

import sys
from base64 import b64encode
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toedac.cli.options import Json, TaskId, connect
from toedac.cli.output import print_json, print_table, say
from toedac.domain.errors import BadInput
from toedac.domain.text import SHORT_ID, at_most, count
from toedac.files import readable

if TYPE_CHECKING:
    from toedac.service import Service

commands = typer.Typer()
_SHORTEST_TO_PURGE = 6


@commands.command()
def evidence(
    task: TaskId,
    digest: Annotated[
        str | None, typer.Argument(metavar="[HASH]", help="Print this piece; a prefix will do.")
    ] = None,
    files: Annotated[
        bool, typer.Option("--files", help="List the files of its checkpoints.")
    ] = False,
    purge: Annotated[
        bool, typer.Option("--purge", help="Erase HASH for good, for every task that has it.")
    ] = False,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why it is purged, for the record.")
    ] = None,
    json: Json = False,
) -> None:
    """List a task's evidence and artifacts, print one as it was stored, or erase one."""
    if purge and len((digest or "").strip().removeprefix("sha256:")) < _SHORTEST_TO_PURGE:
        raise BadInput(
            f"--purge needs a HASH, or at least its first {_SHORTEST_TO_PURGE} characters"
        )
    if reason is not None and not purge:
        raise BadInput("--reason goes with --purge")
    with connect() as service:
        if digest is None:
            items = service.history.evidence(task, files=files).items
            _print_list([item.model_dump() for item in items], json)
        elif purge:
            _purge(service, task, digest, reason or "", json)
        else:
            item, content = service.history.piece(task, digest)
            _print_blob(item.model_dump(), content, json)


def _print_list(items: list[dict[str, Any]], json: bool) -> None:
    if json:
        print_json(items)
        return
    rows = [(i["hash"][:12], i["version"], _size(i), i["name"]) for i in items]
    print_table(("HASH", "EVENT", "BYTES", "WHAT"), rows)


def _size(item: dict[str, Any]) -> int | str:
    if item["purged"]:
        return "pruned" if item["purged"]["pruned"] else "purged"
    return "missing" if item["size"] is None else int(item["size"])


def _purge(service: "Service", task: str, digest: str, reason: str, json: bool) -> None:
    item, tombstone, others = service.archive.purge(task, digest, reason)
    if json:
        print_json(item | {"size": None, "purged": asdict(tombstone), "shared_with": others})
        return
    key = tombstone.hash
    already = "already " * bool(item["purged"] and not item["purged"]["pruned"])
    say(f"Blob {key[:12]} ({item['name']}) was {already}{tombstone}")
    if others:
        named = ", ".join(at_most(10, [other[:SHORT_ID] for other in others]))
        say(f"{count(len(others), 'other task')} had the same bytes, and lost them too: {named}")
    say("Text that events quote from it stays, and so do exports and backups.", "dim")


def _print_blob(item: dict[str, Any], content: bytes, json: bool) -> None:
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
    with connect() as service:
        found = service.archive.verify(task, rerun)
    if json:
        print_json({"ok": found.ok, **asdict(found)})
    else:
        but = f", but for {count(len(found.unchecked), 'file')}" * bool(found.unchecked)
        as_it_was = f"what is not ignored is as it was at the target check{but}"
        rows = [
            *_verdict("chain", found.chain, f"{found.events} events, unbroken"),
            *_verdict("blobs", found.evidence, f"{found.blobs} match their hashes"),
            *(("erased", "blobs", line) for line in at_most(20, found.purged)),
            *_verdict("workspace", found.workspace, as_it_was),
            *(("unchecked", "workspace", line) for line in at_most(20, found.unchecked)),
            *((c["status"], c["id"], c["detail"]) for c in found.criteria),
        ]
        print_table((), rows)
    raise typer.Exit(0 if found.ok else 1)


def _verdict(what: str, problems: list[str] | None, sound: str) -> list[tuple[str, str, str]]:
    if problems is None:
        why = "no target check has listed its files, that was pruned, or it is on another machine"
        return [("skipped", what, why)]
    return [("failed", what, problem) for problem in at_most(20, problems)] or [("ok", what, sound)]
