"""Standing permissions: making one from an answer, listing them and revoking them."""

from pathlib import Path

from toedac.domain import events as ev
from toedac.domain.authority import beyond_permission
from toedac.domain.errors import BadInput
from toedac.domain.failures import Candidate
from toedac.domain.permissions import FixPermission, Occasion, PermittedTemplate
from toedac.domain.phases import kind_of, name_of
from toedac.domain.record import Record
from toedac.domain.requests import Answer, Request
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, clean, pack_path, unpack_path
from toedac.execution.secrets.vault import vault_of
from toedac.experience.diagnosis import analyse
from toedac.experience.templates.table import listing
from toedac.projections.report import Report
from toedac.projects import project_name
from toedac.rows import Permission
from toedac.service.base import Part
from toedac.service.insiders import refuse_any_insider
from toedac.storage import permissions
from toedac.storage.ids import new_id, one_match, searchable


class PermissionService(Part):
    def in_force(self, project: str | None = None) -> list[Permission]:
        """Of one project or of all, the oldest first."""
        wanted = None if project is None else clean(project)
        return list(map(_row, permissions.unrevoked(self._app.log, wanted)))

    def given_by(self, answered: Report) -> Permission | None:
        """What that answer has permitted."""
        given = self.in_force(answered.project) if answered.permission else ()
        return next((each for each in given if each.id == answered.permission), None)

    def projects_at(self, folder: Path) -> set[str]:
        """The folder's own, and any other that the latest task there has named."""
        latest = self._app.views.latest_in([pack_path(str(folder))], False)[:1]
        return {project_name(folder), *(self._state(task).project for task in latest)}

    def revoke(self, prefix: str) -> Permission:
        actor, log = self.caller.acting("control"), self._app.log
        refuse_any_insider(self._app.views, "revoke a permission")
        start = searchable(prefix)
        given = {record.data.permission.id: record for record in permissions.unrevoked(log)}
        matches = [name for name in given if name.startswith(start)]
        hint = "`toedac permissions --all` shows those in force"
        record = given[one_match("permission", prefix, matches, hint)]
        permission = record.data.permission
        permissions.revoke(log, permission, actor)
        for other in permissions.in_force(log, permission.project):
            if other.what == permission.what or other.fix == permission.fix:
                self._app.notice(
                    f"warning: permission {other.id[:SHORT_ID]} still covers `{other.what}`"
                )
        return _row(record)

    def drafted(self, state: TaskState, request: Request, answer: Answer) -> FixPermission:
        """What `always` makes of that answer. Nothing is stored."""
        refuse_any_insider(self._app.views, "give a permission")
        handling = state.handling(request.step) if request.step else None
        if not (request.step and handling and handling.stage == "asking"):
            raise BadInput(_not_about_a_failure(request))
        if not (fix := answer.fix or request.offer):
            raise BadInput("this request offers no fix to permit always; name one as the fix")
        if answer.fix and (missing := vault_of(state.spec, state.library).missing):
            raise BadInput(
                f"{', '.join(missing)} is not set here, so it cannot be kept out of a permission"
            )
        episode = state.episodes[request.step]
        offered = None if answer.fix else self._offered(state, request, episode.latest)
        failure = episode.failure
        occasion = Occasion(
            task=state.id,
            workspace=clean(unpack_path(state.workspace)),
            command=failure.command,
            headline=failure.headline,
            fingerprint=analyse(failure.error, failure.command).fingerprint,
        )
        return FixPermission(
            id=new_id(),
            project=state.project,
            fix=fix.model_copy(update={"command": fix.command.strip()}),
            occasion=occasion,
            template=self._template(offered),
            remedy=offered.rule if offered and offered.origin == "remedy" else None,
        )

    def _offered(self, state: TaskState, request: Request, after: int) -> Candidate | None:
        weighed: tuple[Candidate, ...] = ()
        for record in self._app.log.records(state.id, after):
            event = record.data
            if isinstance(event, ev.HandlingStarted) and event.handling.step == request.step:
                weighed = event.handling.others
        return next((each for each in weighed if each.fix == request.offer), None)

    def _template(self, offered: Candidate | None) -> PermittedTemplate | None:
        if not (offered and offered.origin == "template" and offered.rule):
            return None
        self._app.experience.follower.catch_up()
        found = listing(self._app.log.database, offered.rule)
        return next((PermittedTemplate(id=each.id, text=each.template) for each in found), None)


def limit_on(state: TaskState, request: Request, permission: FixPermission) -> str | None:
    """A warning, if a task like this one will ask again all the same."""
    step, why = request.step or "", beyond_permission(state, permission.fix.command)
    action = state.graph.actions.get(name_of(step)) if kind_of(step) == "action" else None
    if action and (action.once or action.approval):
        why = why or f"{action.id} is marked `{'once' if action.once else 'approval'}`"
    return why and f"the fix is permitted, but a task like this one will still ask, since {why}"


def _not_about_a_failure(request: Request) -> str:
    if request.step is None:
        return "always permits a fix, and this request is about the whole task, not a failure"
    gate = kind_of(request.step) == "action"
    what = "an action's approval covers one start" if gate else "a milestone is asked each time"
    return f"always permits a fix for a failure, and {what}; answer without it"


def _row(record: Record[ev.PermissionGiven]) -> Permission:
    permission = record.data.permission
    return Permission(
        id=permission.id,
        project=permission.project,
        fix=permission.fix.command,
        instead=permission.fix.kind == "instead",
        template=permission.template.text if permission.template else None,
        error=permission.occasion.headline,
        task=permission.occasion.task,
        by=record.actor.name,
        at=record.at,
    )
