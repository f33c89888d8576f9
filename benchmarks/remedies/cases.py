"""A case: a small project, a command that fails in it, and what the catalogue must say."""

import logging.handlers
import os
import tomllib
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self
from unittest import mock

from pydantic import Field, model_validator

from toedac.domain.base import Model
from toedac.experience.diagnosis import diagnose
from toedac.experience.diagnosis.classify import Classifier
from toedac.experience.diagnosis.fingerprint import excerpt
from toedac.experience.remedies.catalogue import LOGGER, Catalogue, Suggestion

HERE = Path(__file__).parent
SCRATCH = "/scratch"
"""In cases and recordings, this stands for the case's folder. The workspace is `work` in it."""
_CLASSIFIER = Classifier()


class Wrong(Exception):
    """A case did not go as it says."""


class Case(Model):
    topic: str
    name: str
    needs: tuple[str, ...] = ()
    """Programs that it runs."""
    env: dict[str, str] = Field(default_factory=dict)
    """For every command, and for the catalogue. $PATH is the path so far."""
    files: dict[str, str] = Field(default_factory=dict)
    """Written into the workspace first."""
    prelude: str = ""
    """The topic's shell functions, which `setup` and `check` may call."""
    setup: str = ""
    """A script that runs next, under `sh -e`."""
    meanwhile: str | None = None
    """A command that stays alive during the case, once it has printed a line. Not replayed."""
    run: str
    """The command that fails."""
    criterion: bool = False
    """Whether that is a criterion, and not an action."""
    command_known: bool = True
    """If not, the catalogue gets only the output, as it may from a hook."""
    shows: str = ""
    """Text that the output must hold, to be sure that it is the failure that was meant."""
    remedy: str | None = None
    """The remedy that must be suggested."""
    fix: str | None = None
    """The command that it must render."""
    first: bool = True
    """Whether it must come before all others."""
    offered: bool = False
    """Whether it must only be offered."""
    check: str = ""
    """A script that must fail before the remedy, and pass once `run` has run again."""
    never: tuple[str, ...] = ()
    """Remedies that must not be suggested; * is any text."""

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not (self.check if self.remedy else self.never and self.shows):
            raise ValueError(f"{self.name}: give `remedy` and `check`, or `never` and `shows`")
        return self

    def __str__(self) -> str:
        return f"{self.remedy or 'never ' + ', '.join(self.never)}: {self.name}"

    def environment(self, root: Path, base: dict[str, str]) -> dict[str, str]:
        return base | {
            name: placed(value, root).replace("$PATH", base["PATH"])
            for name, value in self.env.items()
        }

    def suggestions(self, root: Path, output: str, env: dict[str, str]) -> list[Suggestion]:
        command = placed(self.run, root) if self.command_known else ""
        failure = diagnose(_CLASSIFIER, excerpt(output), command, datetime.now(UTC))
        if self.criterion:
            failure = failure.model_copy(update={"phase": "check-fail"})
        warned = logging.handlers.BufferingHandler(100)
        with (
            mock.patch.dict(os.environ, env, clear=True),
            mock.patch.object(LOGGER, "handlers", [warned]),
        ):
            found = Catalogue().suggest(failure, root / "work", output)
        if warned.buffer:
            raise Wrong(warned.buffer[0].getMessage())
        return found

    def judge(self, root: Path, found: list[Suggestion]) -> Suggestion | None:
        """The suggestion that the case is about."""
        listed = "; suggested: " + (", ".join(f"{s.rule} ({s.fix})" for s in found) or "nothing")
        if any(fnmatchcase(s.rule, pattern) for s in found for pattern in self.never):
            raise Wrong(f"it must not be suggested{listed}")
        if self.remedy is None:
            return None
        chosen = next((s for s in found if s.rule == self.remedy), None)
        if chosen is None or (self.first and chosen is not found[0]):
            raise Wrong(f"it {'is not first' if chosen else 'is not suggested'}{listed}")
        if self.fix is not None and chosen.fix.command != placed(self.fix, root):
            raise Wrong(f"it should render {self.fix}{listed}")
        if chosen.unattended == self.offered:
            raise Wrong("it would run unattended" if self.offered else "it is only offered")
        return chosen


def placed(text: str, root: Path) -> str:
    return text.replace(SCRATCH, str(root))


def read_cases() -> list[Case]:
    """A topic's `defaults` are keys for each of its cases that leaves them out."""
    cases = []
    for file in sorted((HERE / "cases").glob("*.toml")):
        topic = tomllib.loads(file.read_text(encoding="utf-8"))
        shared = {"topic": file.stem} | topic.get("defaults", {})
        cases += [Case.model_validate(shared | case) for case in topic["cases"]]
    names = [(case.topic, str(case)) for case in cases]
    if twice := {name for name in names if names.count(name) > 1}:
        raise Wrong(f"cases share a name: {twice}")
    return cases


def without_a_case(cases: list[Case]) -> list[str]:
    shown = {case.remedy for case in cases}
    return [rule.id for rule in Catalogue().rules if rule.id not in shown]
