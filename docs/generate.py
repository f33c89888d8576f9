"""Fill in what stands between `<!-- generated: NAME -->` and `<!-- end -->` in the docs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main

from toedac.cli.main import JOBS, app
from toedac.experience.diagnosis.classify import Classifier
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


def commands() -> Iterator[str]:
    found = typer.main.get_command(app).commands
    for job, names in JOBS.items():
        yield from (f"## {job}", "")
        for name in names:
            yield from _synopses(found[name], name)
        yield ""


def _synopses(command: Any, name: str) -> Iterator[str]:
    if getattr(command, "invoke_without_command", True):
        arguments = [p.metavar for p in command.params if p.param_type_name == "argument"]
        yield f"- `{' '.join([name, *arguments])}`: {command.get_short_help_str(200)}"
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _synopses(subcommand, f"{name} {word}")


def keys(model: str) -> Iterator[str]:
    task = schema("task")
    fields = (task if model == "Task" else task["$defs"][model])["properties"]
    return table("Key | Meaning", [(f"`{key}`", v["description"]) for key, v in fields.items()])


def routes() -> Iterator[str]:
    rows = [
        (f"`{' '.join(route.methods)} {route.path.removeprefix(router.prefix)}`", route.description)
        for router in ROUTERS
        for route in router.routes
    ]
    return table("Route | Does", rows)


def classes() -> Iterator[str]:
    rules = Classifier()
    for transient, label in ((True, "Temporary, so worth a retry"), (False, "Others")):
        names = (f"`{name}`" for name in rules.classes if rules.transient(name) == transient)
        yield f"- {label}: {', '.join(names)}"


def remedy_keys() -> Iterator[str]:
    return table("Key | Meaning", [(f"`{k}`", v) for k, v in descriptions(RemedyRule).items()])


def filled(text: str) -> str:
    def block(match: re.Match[str]) -> str:
        name, *arguments = match[2].split()
        lines = globals()[name](*arguments)
        return match[1] + "".join(f"{line}\n" for line in lines) + match[3]

    return _BLOCK.sub(block, text)


if __name__ == "__main__":
    for page in DOCS.rglob("*.md"):
        page.write_text(filled(page.read_text()))
