"""Standing permissions. Each has a stream of its own, and enters those of the tasks that fail."""

from toedac.domain.events.base import Event
from toedac.domain.permissions import FixPermission


class PermissionGiven(Event, name="permission.given"):
    """The owner let a fix, or its template, run unattended in a project."""

    permission: FixPermission
    """What may run, and where."""


class PermissionRevoked(Event, name="permission.revoked"):
    """The owner took a permission back."""

    id: str
    """The permission."""


class PermissionsChanged(Event, name="task.permissions"):
    """The task learnt which of its project's permissions are in force."""

    added: tuple[FixPermission, ...] = ()
    """Those that are new to it."""
    revoked: tuple[FixPermission, ...] = ()
    """Those that no longer hold."""
