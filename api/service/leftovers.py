"""Listing and ending what tasks have left running."""

from collections.abc import Sequence

from toedac.domain.commands import RecordServiceStop
from toedac.domain.errors import NotFound, Refused
from toedac.domain.text import SHORT_ID
from toedac.engine.session.journal import Journal
from toedac.execution.processes.identity import end_processes, family
from toedac.leftovers import Leftover, left_by, tasks_to_look_at
from toedac.projections.family import descendants
from toedac.rows import RunningService
from toedac.service.base import Part
from toedac.storage.ids import one_match, searchable


class LeftoverService(Part):
    def running(self) -> list[RunningService]:
        return [each.row for each in self._all()]

    def left_by(self, task: str) -> list[RunningService]:
        """With its descendants'."""
        log, state = self._app.log, self._state(task)
        return [each.row for each in left_by(log, [state, *descendants(log, state)])]

    def stop(self, names: Sequence[str] = ()) -> list[RunningService]:
        """Those of these services, tasks or threads, or none if one of them cannot be stopped.

        With no name, all that can be.
        """
        actor, log, found = self.caller.acting("control"), self._app.log, self._all()
        named = {each.row.id for name in names for each in self._named(name, found)}
        chosen = []
        for each in (each for each in found if each.row.id in named or not names):
            if not (why := _obstacle(each.row)):
                chosen.append(each)
            elif names:
                raise Refused(f"nothing was stopped: {why}")
            else:
                self._app.notice(f"left running: {why}")
        processes = [each.launch.process for each in chosen]
        end_processes(lambda: [member for p in processes for member in family(p.mark, p)])
        survivors = []
        for row, launch in chosen:
            if family(row.id, launch.process):
                survivors.append(f"{row.action} (process {row.pid})")
            else:
                stop = RecordServiceStop(launch.step, launch.process)
                Journal(log, log.load(row.task), actor).commit(stop)
        if survivors:
            raise Refused(f"cannot end {', '.join(survivors)}; it may be another user's")
        return [each.row for each in chosen]

    def _all(self) -> list[Leftover]:
        return left_by(self._app.log, tasks_to_look_at(self._app.log))

    def _named(self, name: str, found: list[Leftover]) -> list[Leftover]:
        log, prefix = self._app.log, searchable(name)
        services = [each.row.id for each in found if each.row.id.startswith(prefix)]
        ids = [*services, *self._streams(prefix)]
        match = one_match("running service, task or thread", name, ids, "see `toedac services`")
        named = []
        for each in found:
            state = log.load(each.row.task).state
            line = [each.row.id, state.thread, state.id]
            while state.parent:
                line.append((state := log.load(state.parent).state).id)
            named += [each] if match in line else []
        return named

    def _streams(self, prefix: str) -> list[str]:
        found = []
        for find in (self._app.log.find_task, self._app.log.find_thread):
            try:
                found.append(find(prefix))
            except NotFound:
                continue
        return found


def _obstacle(service: RunningService) -> str | None:
    name, task = f"{service.id[:SHORT_ID]} ({service.action})", service.task[:SHORT_ID]
    if not service.here:
        return f"{name} is on the host {service.host}; stop it there"
    if service.in_use:
        return f"{name} belongs to task {task}, which is at work; pause or cancel that first"
    return None
