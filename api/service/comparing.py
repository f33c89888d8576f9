"""One run against another."""

import re
from pathlib import Path, PurePosixPath

from toedac.domain.errors import BadInput, NotFound
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, pack_path, shorten, unpack_path
from toedac.execution.git import NoAnswer, commits_between
from toedac.execution.secrets.vault import vault_for
from toedac.projections.comparison.model import ComparedCommits, Comparison, GitCommit
from toedac.projections.comparison.runs import compare_runs
from toedac.service.base import Part
from toedac.storage.files.checkouts import own_worktrees

_RUNS_BETWEEN = 100


class ComparisonService(Part):
    def compare(self, task: str, other: str | None = None) -> Comparison:
        """With no ``other``, against the last completed task with the same goal and workspace."""
        log, state = self._app.log, self._state(task)
        against = self._last_completed(state) if other is None else self._state(other)
        if against.id == state.id:
            raise BadInput(
                f"both ids name task {state.id[:SHORT_ID]}; give another task, or use "
                "`toedac diff` for two points of one"
            )
        runs = self._app.views.runs_between(state.id, against.id, _RUNS_BETWEEN)
        between = (log.load(run).state for run in runs)
        found = compare_runs(log, state, against, between, by_default=other is None)
        if found.commit.verdict != "differs":
            return found
        return found.model_copy(update={"commit": self._listed(found.commit, state, against)})

    def _last_completed(self, state: TaskState) -> TaskState:
        log, folders = self._app.log, self._folders(state)
        worktrees = (
            f"/{own_worktrees(self._app.home).name}/"  # Of any home: machines may share a log.
        )
        for row in self._app.views.completed_like(state.id, folders, worktrees):
            found = log.load(row).state
            if found.workspace in folders or _checkout(found) in folders:
                return found
        short = state.id[:SHORT_ID]
        other = state.origin.task[:SHORT_ID] if state.origin else "OTHER"
        raise NotFound(
            f'no other task with the goal "{shorten(state.spec.target.goal, 80)}" has completed in '
            f"{_checkout(state)}; name one to compare with, as in `toedac compare {short} {other}`"
        )

    def _folders(self, state: TaskState) -> list[str]:
        """Its workspace, and those that this stands for: of its checkout, and of its original."""
        folders = [state.workspace, _checkout(state), *state.left]
        try:
            return folders + (self._folders(self._state(state.origin.task)) if state.origin else [])
        except NotFound:  # It was imported without its original.
            return folders

    def _listed(self, commits: ComparedCommits, *tasks: TaskState) -> ComparedCommits:
        """With the commits between. An imported task's folder is not this machine's."""
        old, new = commits.before or "", commits.after or ""
        named = all(re.fullmatch(r"[0-9a-f]{40,64}", commit) for commit in (old, new))
        for task in tasks if named else ():
            if self._app.log.is_imported(task.id):
                continue
            try:
                sides = commits_between(Path(unpack_path(_checkout(task))), old, new)
            except NoAnswer:
                continue
            vault = vault_for(task)
            lost, gained = (
                tuple(GitCommit(hash=name, subject=vault.text(subject)) for name, subject in side)
                for side in sides
            )
            return commits.model_copy(update={"gained": gained, "lost": lost})
        note = "the commits between are not listed, since no repository here has both"
        return commits.model_copy(update={"note": note})


def _checkout(state: TaskState) -> str:
    """The folder that the user thinks of: for `--worktree`, the one that it was taken out of."""
    tree, folder = state.worktree, PurePosixPath(unpack_path(state.workspace))
    if not (tree and folder.is_relative_to(unpack_path(tree.folder))):
        return state.workspace
    return pack_path(str(unpack_path(tree.checkout) / folder.relative_to(unpack_path(tree.folder))))
