"""The one look, and waving away what it shows."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache

from toedac.domain.commands import Dismiss
from toedac.domain.errors import BadInput, Refused
from toedac.domain.text import SHORT_ID, unpack_path
from toedac.projections.points import moment
from toedac.projections.status.families import Family, families
from toedac.projections.status.needs import Circumstances, matter
from toedac.projections.status.overview import Dismissal, Overview
from toedac.projections.status.sorting import overview
from toedac.service.base import Part
from toedac.workers.roster import Roster

LAST_DAY = "1d"


class StatusService(Part):
    def overview(self, since: str | datetime | None = None, option: str = "since") -> Overview:
        """``since`` bounds what has finished. ``option`` names it in errors."""
        start = moment(option, LAST_DAY if since is None else str(since))
        return overview(*self._look(start), start)

    def dismiss(self, tasks: Sequence[str]) -> list[Dismissal]:
        """A child stands for its family. If one of them needs nothing, none is dismissed."""
        from toedac.engine.session.journal import Journal
        from toedac.projections.family import descendants
        from toedac.service.insiders import refuse_insider

        actor, log = self.caller.acting("control"), self._app.log
        if not tasks:
            raise BadInput("name the tasks to dismiss")
        roots = {root.id: root for root in (self._root(self._state(task)) for task in tasks)}
        found, around = self._look(datetime.now(UTC))
        needs = {each.root.id: matter(each, around) for each in found if each.root.id in roots}
        before, outcomes = self._app.views.dismissed(list(roots)), []
        for task, root in roots.items():
            refuse_insider(log, [task, *(t.id for t in descendants(log, root))], "dismiss it")
            need = needs.get(task)
            if not (kind := need.kind if need else before.get(task)):
                raise Refused(
                    f"task {task[:SHORT_ID]} is {root.status} and needs nothing of you, so nothing "
                    "was dismissed; `toedac status` shows what does"
                )
            outcomes.append(Dismissal(task=task, kind=kind, new=kind != before.get(task)))
        for each in outcomes:
            if each.new:
                Journal(log, log.load(each.task), actor).commit(Dismiss(each.kind))
        return outcomes

    def _look(self, since: datetime) -> tuple[list[Family], Circumstances]:
        found, roster = families(self._app.views.families(since)), Roster(self._app.log.database)
        members = (member for family in found for member in family.members)
        dead = {m.id for m in members if self._has_died(m.id, m.version, m.facts.runner)}
        return found, Circumstances(
            now=datetime.now(UTC),
            is_dead=lambda member: member.id in dead,
            is_served=cache(lambda queue: bool(roster.serving(queue))),
            is_here=cache(lambda workspace: os.path.isdir(unpack_path(workspace))),  # noqa: PTH112
        )
