"""Rules for how a project's permissions enter a task."""

from datetime import datetime

from toedac.domain import commands as cmd
from toedac.domain import events as ev
from toedac.domain.decide.rules import Events, require, rule
from toedac.domain.state import TaskState


@rule(cmd.GivePermission, roles=("owner",), in_session=False)
def give_permission(state: TaskState, intent: cmd.GivePermission, at: datetime) -> Events:
    require(intent.permission.project == state.project, "that permission is another project's")
    if intent.permission not in state.permissions:
        yield ev.PermissionsChanged(added=(intent.permission,))


@rule(cmd.SyncPermissions, while_stopping=True)
def sync_permissions(state: TaskState, intent: cmd.SyncPermissions, at: datetime) -> Events:
    now, known = intent.in_force, state.permissions
    require(all(p.project == state.project for p in now), "a permission is another project's")
    added = tuple(each for each in now if each not in known)
    revoked = tuple(each for each in known if each not in now)
    if added or revoked:
        yield ev.PermissionsChanged(added=added, revoked=revoked)
