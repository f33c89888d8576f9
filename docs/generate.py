"""Fill in what stands between `<!-- generated: NAME -->` and `<!-- end -->` in the docs."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import typer.main

from toedac.cli.main import JOBS, app
from toedac.domain.events import EVENTS
from toedac.domain.phases import TRANSITIONS
from toedac.execution.checkpoints import SECRET_FILES
from toedac.execution.guard.tools import CHECKER_FILES
from toedac.experience.diagnosis.classify import Classifier
from toedac.experience.fixes.slots import SLOT
from toedac.experience.remedies.catalogue import shipped
from toedac.experience.remedies.rule import RemedyRule
from toedac.schemas import descriptions, schema
from toedac.server.routes import ROUTERS

DOCS = Path(__file__).parent
_BLOCK = re.compile(r"(<!-- generated: ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header: str, rows: list[tuple[str, ...]]) -> Iterator[str]:
    yield f"| {header} |"
    yield "|---" * (header.count("|") + 1) + "|"
    for row in rows:
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"


def transitions() -> Iterator[str]:
    yield from ("```mermaid", "stateDiagram-v2", "    direction LR", "    [*] --> target")
    yield from (f"    {a} --> {b}: {why}" for (a, b), why in TRANSITIONS.items())
    yield "```"


def commands(group: Any = None, path: str = "") -> Iterator[str]:
    found = (group or typer.main.get_command(app)).commands
    for name in found if group else chain(*JOBS.values()):
        command = found[name]
        if getattr(command, "invoke_without_command", True):
            yield from _command(command, path + name)
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")


def _command(command: Any, name: str) -> Iterator[str]:
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    yield from (f"### {' '.join([name, *(a.metavar for a in arguments)])}", "")
    yield from (command.help, "")
    rows = [(f"`{_usage(p)}`", p.help or "") for p in command.params if p.opts != ["--json"]]
    if rows:
        yield from (*table("Takes | Meaning", rows), "")


def _usage(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar).strip("[]")
    value = "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
    return f"{'/'.join([parameter.opts[0], *parameter.secondary_opts])}{value}"


def keys(model: str) -> Iterator[str]:
    task = schema("task")
    fields = (task if model == "Task" else task["$defs"][model])["properties"]
    return table("Key | Meaning", [(f"`{key}`", v["description"]) for key, v in fields.items()])


def events() -> Iterator[str]:
    return table("Type | Meaning", [(f"`{name}`", e.__doc__ or "") for name, e in EVENTS.items()])


def routes() -> Iterator[str]:
    rows = [
        (f"`{' '.join(route.methods)} {route.path.removeprefix(router.prefix)}`", route.description)
        for router in ROUTERS
        for route in router.routes
    ]
    return table("Route | Does", rows)


def checkers() -> Iterator[str]:
    yield ", ".join(f"`{pattern}`" for pattern in CHECKER_FILES)


def secret_files() -> Iterator[str]:
    yield ", ".join(f"`{pattern}`" for pattern in SECRET_FILES)


def classes() -> Iterator[str]:
    rules = Classifier()
    for transient, label in ((True, "Transient"), (False, "Others")):
        names = (f"`{name}`" for name in rules.classes if rules.transient(name) == transient)
        yield f"- {label}: {', '.join(names)}"


def remedies() -> Iterator[str]:
    rows = [
        (f"`{rule.id}`", _plain(rule.says), f"`{rule.text}`" + _when(rule)) for rule in shipped()
    ]
    return table("Id | When | Runs", rows)


def remedy_keys() -> Iterator[str]:
    return table("Key | Meaning", [(f"`{k}`", v) for k, v in descriptions(RemedyRule).items()])


def _when(rule):
    return ", only offered" * rule.ask + ", offered until it has worked" * rule.unvouched


def _plain(text: str) -> str:
    return SLOT.sub(r"`\g<0>`", text)


def filled(text: str) -> str:
    def block(match: re.Match[str]) -> str:
        name, *arguments = match[2].split()
        lines = globals()[name](*arguments)
        return match[1] + "".join(f"{line}\n" for line in lines) + match[3]

    return _BLOCK.sub(block, text)


if __name__ == "__main__":
    for page in DOCS.rglob("*.md"):
        page.write_text(filled(page.read_text()))
