"""Records, templates and remedies, as people read them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from toedac.cli.output import conclude, print_table, say
from toedac.domain.text import SHORT_ID, one_line, shorten

if TYPE_CHECKING:
    from toedac.experience.curation import ExperienceRecord
    from toedac.experience.generalising import RemedyRecord
    from toedac.experience.templates.table import TemplateRecord

_RECORD = ("TRIED", "CLEARED", "RECOVERED")


def print_lessons(
    records: Sequence["ExperienceRecord"], templates: Sequence["TemplateRecord"]
) -> None:
    if records:
        header = ("ID", "SOURCE", "CLASS", "WORKED", "FIX", "ERROR")
        print_table(header, map(_cells, records), crop_last=True)
    if records and templates:
        say()
    if templates:
        rows = (
            (t.id[:SHORT_ID], t.tried, t.cleared, t.recovered, shorten(_text(t), 70), t.error)
            for t in templates
        )
        print_table(("ID", *_RECORD, "TEMPLATE", "ERROR"), rows, crop_last=True)


def print_remedies(remedies: Sequence["RemedyRecord"]) -> None:
    rows = (
        (
            r.id + " (yours)" * (not r.shipped),
            *(r.tried, r.cleared, r.recovered),
            one_line(r.command) + " (instead)" * r.instead,
        )
        for r in remedies
    )
    print_table(("ID", *_RECORD, "COMMAND"), rows, crop_last=True)


def tell(lesson: "ExperienceRecord | TemplateRecord", what: str, json: bool) -> None:
    from toedac.experience.curation import ExperienceRecord

    if isinstance(lesson, ExperienceRecord):
        name, text = "Record", _fix(lesson)
    else:
        name, text = "Template", _text(lesson)
    conclude(json, lesson, f"{name} {lesson.id[:SHORT_ID]} {what}: {text}")


def _text(template: "TemplateRecord") -> str:
    return one_line(template.template) + " (instead)" * template.instead


def _fix(record: "ExperienceRecord") -> str:
    plain = record.strategy if record.summary is None else "an agent's patch"
    return one_line(record.fix) + " (instead)" * record.instead or f"({plain})"


def _cells(record: "ExperienceRecord") -> tuple[str, ...]:
    source = "trusted" if record.trusted and record.source == "reported" else record.source
    what = (shorten(_fix(record), 50), shorten(record.cause))
    worked = "yes" if record.recovered else "cleared" if record.cleared else "no"
    return (record.id[:SHORT_ID], source, record.failure_class, worked, *what)
