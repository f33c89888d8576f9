"""Templates as the projection keeps them."""

from collections.abc import Sequence

from toedac.domain.base import Model
from toedac.domain.failures import Remedy
from toedac.experience.templates.queries import SQL
from toedac.experience.templates.template import Template, learn
from toedac.experience.templates.things import named_by
from toedac.storage.database import Cursor, Database


class TemplateRecord(Model):
    """A template as `experience list --templates` shows it, with its record across all values."""

    id: str
    template: str
    instead: bool
    error: str
    """The error that it answers, with the same slots."""
    failure_class: str
    retracted: bool
    tried: int
    cleared: int
    recovered: int
    values: int
    """How many different commands of it have worked."""
    record: str
    """The record that taught it."""


def derive(cursor: Cursor, records: Sequence[str]) -> None:
    """Link each trusted record to the template that gave its fix, or else to the one it teaches."""
    for row in cursor.execute(SQL["lessons"], [records]).fetchall() if records else ():
        position, workspace, given = row["position"], row["workspace"], row["template"]
        # A template that an event names may be one that today's rules no longer derive.
        if given and cursor.execute(SQL["touch"], [position, given]).rowcount:
            continue
        fix = Remedy(kind=row["fix_kind"], command=row["fix"])
        template = learn(fix, named_by(row["error"], row["command"], workspace), workspace)
        if template:
            cursor.execute(SQL["add"], dict(template._asdict(), id=template.id, position=position))
        if template or given:
            cursor.execute(SQL["link"], [template and template.id, row["id"]])


def retract(cursor: Cursor, record: str) -> None:
    cursor.execute(SQL["retract"], [record])


def of_rule(database: Database, rule: str) -> list[Template]:
    return [Template(**row) for row in database.rows(SQL["of_rule"], [rule])]


def listing(database: Database, prefix: str = "", **wanted: object) -> list[TemplateRecord]:
    """The latest used first."""
    every = dict.fromkeys(("source", "class", "project", "retracted", "limit"))
    rows = database.rows(SQL["listing"], every | wanted | {"prefix": prefix})
    return list(map(TemplateRecord.model_validate, rows))
