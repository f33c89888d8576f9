"""What the owner's standing permissions say about a failure and its candidates."""

from typing import NamedTuple

from toedac.domain.failures import Remedy
from toedac.domain.permissions import FixPermission
from toedac.experience.fixes.bearing import bears_on, is_for_another_argument
from toedac.experience.fixes.sources import Situation
from toedac.experience.fixes.words import paths_into


class _AsGiven(NamedTuple):
    fix: Remedy | None
    command: str
    headline: str
    workspace: str | None
    at_home: tuple[str, ...]
    cleared: bool = True
    same_fingerprint: bool = True


def given_for(situation: Situation, fingerprint: str) -> list[FixPermission]:
    """Those that were given for this very failure, and whose fix names nothing from elsewhere."""
    failure, found = situation.failure, []
    for permission in situation.permissions:
        fix, then = permission.fix, permission.occasion
        if then.fingerprint != fingerprint:
            continue
        if fix.kind == "instead" and then.command != failure.command:
            continue
        at_home = paths_into(fix.command, then.workspace)
        past = _AsGiven(fix, then.command, then.headline, then.workspace, at_home)
        if bears_on(past, situation) and not is_for_another_argument(past, failure):
            found.append(permission)
    return found


def covering(situation: Situation, fix: Remedy) -> FixPermission | None:
    """One for that command, or for a template that gives it here and may run unattended."""
    templates = {
        each.rule
        for each in situation.rendered
        if each.origin == "template" and each.unattended and each.fix == fix
    }
    for permission in (*situation.vouched, *situation.permissions):
        if permission.fix == fix or (permission.template and permission.template.id in templates):
            return permission
    return None
