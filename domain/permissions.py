"""The owner's standing word that a fix may run unattended in a project."""

from toedac.domain.base import Model
from toedac.domain.failures import Remedy


class Occasion(Model):
    """The failure at which a permission was given."""

    task: str
    """The task that asked."""
    workspace: str
    """Its folder."""
    command: str
    """What failed."""
    headline: str
    """The most telling line of the error."""
    fingerprint: str
    """Equal for failures that have one cause."""


class PermittedTemplate(Model):
    """A template whose commands are permitted."""

    id: str
    """As `experience list --templates` shows it."""
    text: str
    """The command, with its slots."""


class FixPermission(Model):
    """A fix that needs no approval in one project."""

    id: str
    """What `permissions revoke` takes."""
    project: str
    """Where it holds."""
    fix: Remedy
    """Exactly this command, with secrets masked. It is no pattern."""
    occasion: Occasion
    """What it was given for."""
    template: PermittedTemplate | None = None
    """The template that gave the fix."""
    remedy: str | None = None
    """The id of the remedy that gave it."""

    @property
    def what(self) -> str:
        """What it permits, for people."""
        text = self.template.text if self.template else self.fix.command
        return str(self.fix.model_copy(update={"command": text}))

    def says_the_same(self, other: "FixPermission") -> bool:
        """Whether one adds nothing to the other."""
        mine, theirs = (
            each.model_dump(exclude={"id": True, "occasion": {"task"}}) for each in (self, other)
        )
        return mine == theirs
