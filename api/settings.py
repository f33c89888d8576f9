"""What is configured: environment variables, and ``settings.yaml`` in the home."""

import os
from functools import cached_property
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, ValidationError

from toedac.domain.base import Duration, Model
from toedac.domain.budget import Budget
from toedac.domain.checkpoint import CheckpointLimits
from toedac.domain.errors import BadInput
from toedac.domain.grant import Grant
from toedac.domain.helpers import Notify, ReasonerSpec
from toedac.experience.diagnosis.classify import Classifier, ClassRule
from toedac.experience.embedder import DEFAULT_MODEL
from toedac.experience.remedies.rule import RemedyRule, problems


class Environment(Model):
    """The TOEDAC_* variables. An empty one counts as unset."""

    home: Path = Field(default_factory=lambda: user_data_path("toedac", appauthor=False))
    database_url: str | None = None
    embedding_model: str = DEFAULT_MODEL
    lease_seconds: Duration = 20.0
    seed: str | None = None


class Settings(Model):
    """Defaults for every task of this home."""

    budget: Budget = Field(default_factory=Budget)
    """For the keys that a task leaves out."""
    grant: Grant = Field(default_factory=Grant)
    """For the keys that a task leaves out. A denial or a sandbox here stays in force."""
    reasoner: ReasonerSpec | None = None
    """For a task that names none."""
    notify: Notify | None = None
    """For a task that names none."""
    workspaces: tuple[str, ...] = ()
    """Folders in which outside agents may open tasks of their own."""
    checkpoints: CheckpointLimits | None = None
    """For a task that sets none."""
    rules: tuple[ClassRule, ...] = ()
    """Classification rules, tried before the built-in ones."""
    remedies: tuple[RemedyRule, ...] = ()
    """Remedies of your own, tried before the shipped ones."""

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(self.rules)


def read_environment(**overrides: object) -> Environment:
    # Not pydantic-settings: importing it would add a fifth of a second to every command.
    given = {name: os.environ.get(f"TOEDAC_{name.upper()}") for name in Environment.model_fields}
    given |= {name: str(value) for name, value in overrides.items() if value is not None}
    try:
        found = Environment.model_validate({name: value for name, value in given.items() if value})
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadInput(f"TOEDAC_{str(problem['loc'][0]).upper()}: {problem['msg']}") from None
    return found.model_copy(update={"home": found.home.expanduser().resolve()})


def read_settings(home: Path) -> Settings:
    path = home / "settings.yaml"
    if not os.path.exists(path):  # noqa: PTH110  Path.exists raises in a folder that is closed.
        return Settings()
    from toedac.execution.documents.document import Document

    document = Document.read(path)
    settings = Settings() if document.root.value is None else document.to(Settings)
    if settings.remedies:
        document.refuse(problems(settings.remedies, settings.classifier.classes))
    return settings
