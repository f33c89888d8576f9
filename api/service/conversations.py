"""Which outside tasks a conversation with an agent is held to, and where they are checked."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from toedac.domain import outside as cmd
from toedac.domain.checkpoint import listed
from toedac.domain.errors import NotFound, Refused
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, pack_path, unpack_path
from toedac.engine.outside.moving import has_work
from toedac.execution.guard.changes import compare
from toedac.execution.secrets.vault import mask_task, vault_of
from toedac.execution.workspace import Workspace
from toedac.outside.standing import Standing
from toedac.outside.visit import HookVisit
from toedac.service.outside import OutsideService, around
from toedac.storage.files.checkouts import counterpart, counterparts
from toedac.storage.holdings import read_checkpoint
from toedac.taskfile.load import Loaded

_TASKS = 3


class Left(NamedTuple):
    """A checkout that the agent has left."""

    stayed: bool
    """Whether its task is still checked there."""
    unproven: bool
    """Whether work there has failed, or was never checked."""
    protected_changes: list[str]


class ConversationService(OutsideService):
    def tasks_of(self, visit: HookVisit, take: bool) -> list[Standing]:
        """Its own and those that nobody has, the owner's first. With ``take``, they become its."""
        found = []
        for state in self._concerning(visit)[:_TASKS]:
            with suppress(Refused):  # Another conversation was quicker.
                if take and visit.conversation:
                    taking = cmd.Take(visit.holder(_is_private(state)), state.trace.holder)
                    self._journal(state.id, "drive").commit(taking)
                found.append(self._standing(state))
        return found

    def keep_open(self, loaded: Loaded, visit: HookVisit, asked: bool) -> list[str]:
        """Open the task that the owner wrote, unless the conversation has one like it.

        Unless a person has just ``asked`` for something, it carries on from the conversation's
        last. Returns the protected files that have changed since the task that it goes by.
        """
        wanted = mask_task(loaded.spec, vault_of(loaded.spec, loaded.library)).target

        def covers(state: TaskState) -> bool:
            own = {*state.spec.target.criteria, *state.spec.target.protect}
            return {*wanted.criteria, *wanted.protect} <= own and not state.trace.opened

        for state in filter(covers, self._concerning(visit)):
            if _is_private(state) or visit.here(_home(state)) == loaded.workspace:
                return []
        last = None if asked else next(filter(covers, self._of(visit)), None)
        if last and not _accepted(last) and _is_beside(last, loaded.workspace):
            earlier = last if last.baseline else None
        else:
            earlier = self._unsettled(loaded.workspace, visit, covers)
        if last and loaded.source is None:
            target = loaded.spec.target.model_copy(update={"goal": last.spec.target.goal})
            loaded = loaded._replace(spec=loaded.spec.model_copy(update={"target": target}))
        taking = cmd.Take(visit.holder(private=True), None) if visit.conversation else None
        predecessor = earlier.id if earlier else None
        created = self._create(loaded, None, then=taking, predecessor=predecessor)
        state = replace(self._runner, until="target").drive(*created)
        return self._protected_changes(state) if earlier else []

    def follow(self, task: str, visit: HookVisit) -> Left | None:
        """Move a task to its agent's worktree, unless the work to be judged is where it is."""
        journal = self._journal(task, "drive")
        state = journal.state
        place, now = _place(state, visit), _folder(state)
        if place == now or state.requests or state.final:
            return None
        if not os.path.isdir(place):  # noqa: PTH112  Path.is_dir can raise.
            raise Refused(f"the agent is in a worktree that has no folder {place}")
        if state.trace.opened and not place.is_relative_to(_home(state)):
            raise Refused(f"the agent opened task {task[:SHORT_ID]} for {now}, and is in {place}")
        worked = partial(has_work, self._app.log, self._app.home, state)
        failing = bool(state.last_check) and now.is_dir()  # Else the task would be complete.
        unproven = failing or (now != _home(state) and now.is_dir() and worked(now))
        if unproven and not worked(place):
            return Left(stayed=True, unproven=True, protected_changes=[])
        journal = self._caught_up(journal, "observe")
        journal.commit(cmd.Move(pack_path(str(place))))
        self._drive(journal, "target")
        return Left(False, unproven, self._protected_changes(state))

    def stops(self, visit: HookVisit) -> int:
        """How many stops in a row its latest claim was made at."""
        states = self._of(visit) if visit.conversation else self._concerning(visit)
        return next((state.trace.stop for state in states if state.trace.stop), 0)

    def is_shared(self, visit: HookVisit) -> bool:
        """Whether another conversation, which may be going on, has an unfinished task here."""
        return bool(visit.conversation) and any(
            holder.conversation != visit.conversation and not visit.has_ended(holder)
            for state in self._latest_in(around(map(visit.here, visit.folders)), unfinished=True)
            if (holder := state.trace.holder)
        )

    def is_known(self, visit: HookVisit) -> bool:
        """Whether it has had a task, or there is one for it to take."""
        return any(self._of(visit)) or bool(self._concerning(visit))

    def accept(self, folder: Path) -> list[str]:
        """The owner's word that the protected files there are as they should be."""
        folder = folder.resolve()
        own = (f for f in (folder, *folder.parents) if counterpart(f, folder) in (None, f))
        states = list(self._latest_in([pack_path(str(f)) for f in own]))
        if not states:
            raise NotFound(f"no outside agent has had a task in {folder}")
        # The next task goes by the latest that is like it.
        latest = {(s.workspace, s.spec.target.criteria): s.id for s in reversed(states)}
        states = [s for s in states if not s.final or s.id in latest.values()]
        for state in states:
            self._refuse_insider(state, "accept changes to its protected files")
            self._require_free(state)
        for state in reversed(states):
            journal = self._journal(state.id)
            journal.commit(cmd.AcceptFiles())
            if not (state.final or state.trace.held):
                self._drive(journal, "target")
        return [state.id for state in states]

    def _unsettled(
        self, workspace: Path, visit: HookVisit, covers: Callable[[TaskState], bool]
    ) -> TaskState | None:
        """The task whose start a new one must go by, from any checkout of the repository."""
        folders = [pack_path(str(folder)) for folder in (workspace, *counterparts(workspace))]
        # One of the conversation's own may be in a worktree that is gone.
        gone = [s.workspace for s in self._of(visit) if _is_beside(s, workspace)]
        seen = set()
        for state in filter(covers, self._latest_in(folders + gone)):
            if not state.baseline or state.workspace in seen:
                continue
            seen.add(state.workspace)
            if _folder(state) == workspace:
                return state if _in_doubt(state) else None
            found = state.last_check and state.last_check.protected_changes
            if _in_doubt(state) and (found or self._protected_changes(state)):
                return state
        return None

    def _protected_changes(self, state: TaskState) -> list[str]:
        if not (state.baseline and _folder(state).is_dir()):
            return []
        files = Workspace.of(state, self._app.home, vault_of(state.spec, state.library))
        start = read_checkpoint(self._app.log.blobs.get, state.baseline.workspace).manifest
        found = compare(files, state.baseline, start, files.manifest(), delegated=True)
        return listed(found.protected)

    def _concerning(self, visit: HookVisit) -> list[TaskState]:
        found, tasks = [], self._app.views.unfinished_in(_around(visit), visit.conversation)
        for state in self._outside(tasks):
            holder = state.trace.holder
            if holder and holder.conversation == visit.conversation:
                concerns = _folder(state).is_dir() or _place(state, visit).is_dir()
            else:
                free = not holder or visit.has_ended(holder)
                concerns = free and (not state.trace.opened or visit.mentions(state.id))
            found += [state] * concerns
        return sorted(found, key=lambda state: state.trace.opened)

    def _of(self, visit: HookVisit) -> Iterator[TaskState]:
        return self._outside(self._app.views.of_conversation(visit.conversation))

    def _latest_in(self, workspaces: list[str], unfinished: bool = False) -> Iterator[TaskState]:
        return self._outside(self._app.views.latest_in(workspaces, unfinished))


def _around(visit: HookVisit) -> list[str]:
    return around([*visit.folders, *map(visit.here, visit.folders)])


def _folder(state: TaskState) -> Path:
    return Path(unpack_path(state.workspace))


def _home(state: TaskState) -> Path:
    return Path(unpack_path(next(iter(state.left), state.workspace)))


def _place(state: TaskState, visit: HookVisit) -> Path:
    """While the agent is in no worktree of the repository, the task stays where it is."""
    now = _folder(state)
    return counterpart(_home(state), visit.cwd) or (now if now.is_dir() else _home(state))


def _is_beside(state: TaskState, folder: Path) -> bool:
    """Whether it is in that folder, of whichever checkout."""
    return folder in (_folder(state), counterpart(_home(state), folder))


def _is_private(state: TaskState) -> bool:
    return bool(state.trace.holder and state.trace.holder.private)


def _accepted(state: TaskState) -> bool:
    return state.status == "cancelled" or (state.final and state.trace.accepted)


def _in_doubt(state: TaskState) -> bool:
    """Whether its agent may have changed a protected file. After a clean check, the owner has."""
    clean = state.final and state.last_check and not state.last_check.protected_changes
    return not (clean or _accepted(state))
