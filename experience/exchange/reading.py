"""Reading a file of experience, whose kind is told by its content."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from toedac.domain.errors import BadInput
from toedac.domain.text import at_most, clean, shorten
from toedac.experience.exchange import agent_logs
from toedac.experience.exchange.fields import (
    KNOWN,
    BadFile,
    BadRow,
    field_name,
    require_distinct,
    to_row,
)
from toedac.experience.exchange.mining import LoggedStep, mine
from toedac.experience.exchange.objects import looks_like_json, read_objects
from toedac.experience.exchange.outcomes import Outcomes
from toedac.experience.exchange.tables import read_table
from toedac.experience.reports import Row

_SHOWN = 10


@dataclass(frozen=True)
class ReadRows:
    format: str
    rows: list[Row]
    notices: list[str] = field(default_factory=list)
    """What was left out or assumed."""


def read(name: str, text: str) -> ReadRows:
    """All of the file's rows, or else an error that names the bad ones."""
    if not text.strip():
        return ReadRows("jsonl", [])
    if not looks_like_json(text):
        return _rows(name, "csv", read_table(text))
    values, broken = [], None
    try:
        for pair in read_objects(text):
            values.append(pair)
    except BadFile as error:
        broken = error
    objects = [value for _, value in values]
    # The last line of a log may still be being written.
    whole = broken is None or broken.line > text.rstrip().count("\n")
    if any(map(agent_logs.is_claude_code, objects)):
        if broken and not whole:
            raise _refusal(name, [broken])
        return _mined("claude-code", agent_logs.claude_code_sessions(objects))
    if objects and not broken and all(map(agent_logs.is_atif, objects)):
        return _mined("atif", (list(agent_logs.atif_steps(each)) for each in objects))
    return _rows(name, "jsonl", _then(values, broken))


def _mined(kind: str, sessions: Iterable[list[LoggedStep]]) -> ReadRows:
    return ReadRows(kind, [row for steps in sessions for row in mine(steps)])


def _then(values: list[tuple[int, Any]], broken: BadFile | None) -> Iterator[tuple[int, Any]]:
    yield from values
    if broken:
        raise broken


def _rows(name: str, kind: str, values: Iterable[tuple[int, Any]]) -> ReadRows:
    rows, problems, outcomes = [], [], Outcomes()
    names: dict[str, object] = {}
    try:
        for line, value in values:
            try:
                fields = _fields(value)
                names |= fields
                rows.append(to_row(fields))
                outcomes.add(line, fields)
            except BadRow as error:
                problems.append(BadFile(line, str(error)))
    except BadFile as error:
        problems.append(error)
    if problems := sorted([*problems, *outcomes.problems()], key=lambda problem: problem.line):
        raise _refusal(name, problems)
    ignored = shorten(", ".join(shorten(clean(n), 40) for n in names if n and n not in KNOWN))
    notices = [ignored and f"left out {ignored}", outcomes.notice()]
    return ReadRows(kind, rows, [f"{name}: {each}" for each in notices if each])


def _fields(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadRow("must be an object with target, error and fix")
    require_distinct(map(field_name, value))
    return {field_name(key): item for key, item in value.items()}


def _refusal(name: str, problems: list[BadFile]) -> BadInput:
    lines = at_most(_SHOWN, [f"{name}:{problem.line}: {problem}" for problem in problems])
    return BadInput("\n".join([*lines, "Nothing was imported."]))
