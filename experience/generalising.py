"""Fixes for a failure that nobody has met: what templates and remedies make of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from toedac.domain.base import Model
from toedac.domain.failures import Failure
from toedac.domain.permissions import FixPermission
from toedac.experience.diagnosis import analyse
from toedac.experience.fixes.installers import needs_a_word
from toedac.experience.fixes.record import values_cured
from toedac.experience.fixes.slots import SLOT, filled, is_inside
from toedac.experience.fixes.sources import Rendered
from toedac.experience.fixes.words import paths_into, words
from toedac.experience.queries import SQL
from toedac.experience.remedies.catalogue import Catalogue
from toedac.experience.search.memories import Memory, Search
from toedac.experience.templates.table import of_rule
from toedac.experience.templates.template import Template, apply
from toedac.experience.templates.things import Named, named_by
from toedac.storage.database import Database

T = TypeVar("T", Rendered, FixPermission)
_UNVOUCHED = "only the error vouches for that package's name"


class RemedyRecord(Model):
    """A remedy as `experience remedies` shows it."""

    id: str
    shipped: bool
    answers: tuple[str, ...]
    command: str
    instead: bool
    says: str
    tried: int = 0
    cleared: int = 0
    recovered: int = 0


def remedy_records(database: Database, catalogue: Catalogue) -> list[RemedyRecord]:
    """In the order in which they are tried."""
    counts = {row.pop("remedy"): row for row in database.rows(SQL["records_of_remedies"])}
    return [
        RemedyRecord(
            **rule.model_dump(include={"id", "answers", "says"}),
            **counts.get(rule.id, {}),
            shipped=rule not in catalogue.own,
            command=rule.text,
            instead=rule.instead is not None,
        )
        for rule in catalogue.rules
    ]


class Generalising:
    def __init__(self, database: Database, search: Search, catalogue: Catalogue) -> None:
        self._database, self._search, self.catalogue = database, search, catalogue

    def remedies(self, failure: Failure, workspace: str, output: str) -> list[Rendered]:
        found = self.catalogue.suggest(failure, Path(workspace), output)
        tries = self._search.of_rules("remedy", [each.rule for each in found])
        unvouched = (each for each in found if not (each.unattended or each.always_asks))
        verified = self._verified([each.fix.command for each in unvouched])
        return [
            Rendered("remedy", rule, fix, why, runs or fix.command in verified, tries[rule])
            for rule, fix, why, runs, _ in found
        ]

    def templates(self, failure: Failure, workspace: str | None) -> list[Rendered]:
        named = named_by(failure.error, failure.command, workspace)
        found = list(_applied(of_rule(self._database, named.rule), named, workspace))
        tries = self._search.of_rules("template", [each.rule for _, each in found])
        from_error = {slot: v for slot, v in named.values.items() if not slot.startswith("arg")}
        rendered = []
        for template, each in found:
            others = {m.workspace for m in tries[each.rule] if m.at_home} - {workspace}
            if any(other and paths_into(template.text, other) for other in others):
                continue  # It spells its workspace in a way that became no slot.
            sure = each.unattended and _is_sure(template, tries[each.rule], failure)
            unvouched = needs_a_word(template.text, from_error, workspace)
            if unvouched and not self._verified([each.fix.command]):
                each, sure = each._replace(why=f"{each.why}; {_UNVOUCHED}"), False
            rendered.append(each._replace(unattended=sure, tries=tries[each.rule]))
        return rendered

    def without_retracted(self, found: list[T], failure: Failure) -> list[T]:
        fingerprint = analyse(failure.error, failure.command).fingerprint
        rows = self._database.rows(SQL["retracted_fixes"], [fingerprint]) if found else ()
        return [each for each in found if {"fix": each.fix.command} not in rows]

    def _verified(self, commands: list[str]) -> set[str]:
        rows = self._database.rows(SQL["verified_fixes"], [commands]) if commands else ()
        return {row["fix"] for row in rows}


def _applied(
    templates: list[Template], named: Named, workspace: str | None
) -> Iterator[tuple[Template, Rendered]]:
    for template in templates:
        applied = apply(template, named, workspace)
        if applied and (workspace is None or _stays_inside(template, named, workspace)):
            why = f"from the template `{template.text}`"
            yield template, Rendered("template", template.id, applied.fix, why, applied.same_shape)


def _is_sure(template: Template, tries: list[Memory], failure: Failure) -> bool:
    """What lets an action go on, such as an empty file, might only fake what a check looks for."""
    if failure.phase == "check-fail" and template.shape:
        tries = [m for m in tries if m.phase == failure.phase and m.strategy == "human-interrupt"]
    return values_cured([memory for memory in tries if not memory.redone]) > template.doubtful


def _stays_inside(template: Template, named: Named, workspace: str) -> bool:
    """Whether no link leads a word with a slot out of the workspace."""
    values = named.values | {"workspace": workspace}
    paths = (word.rpartition("=")[2] for word, _ in words(template.text))
    chosen = (path for path in paths if set(SLOT.findall(path)) - {"workspace"})
    return all(is_inside(filled(path, values) or "", workspace) for path in chosen)
