"""Driving a task from outside. The agent does the work; the engine alone says when it is done."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from toedac.access import Caller
from toedac.app import App
from toedac.domain.errors import BadInput, Forbidden
from toedac.domain.helpers import OUTSIDE
from toedac.domain.spec import Target
from toedac.domain.state import TaskState
from toedac.domain.text import pack_path, unpack_path
from toedac.engine.outside.advice import Advice
from toedac.engine.outside.messages import (
    DoneClaim,
    Opening,
    ReportedAction,
    ReportedFacts,
    ReportedFailure,
    ReportedOutcome,
    ReportedPlan,
    ReportedRisks,
)
from toedac.engine.outside.moves import Moves, scrubbed
from toedac.engine.outside.standing import Facts, Outlook, Standing, facts, standing
from toedac.engine.runner import TaskRunner
from toedac.execution.secrets import Vault, mask_task, vault_of
from toedac.taskfile.load import Loaded, load_target
from toedac.taskfile.options import Options


class Driving:
    """Only `open` and `claim` are needed. The engine goes through a phase that is left out."""

    def __init__(
        self, app: App, caller: Caller, allow: Sequence[str] = (), folders: Sequence[Path] = ()
    ) -> None:
        """The owner's ``allow`` and ``folders`` add to the settings, for tasks opened here."""
        self.app, self.caller = app, caller
        self._allow, self._folders = allow, folders

    def open(self, opening: Opening) -> Standing:
        """Fix the target and take the baseline, or ask the owner about ungranted criteria."""
        app, actor = self.app, self.caller.acting("drive")
        folder = self._workspace(opening.workspace)
        told = scrubbed(opening, Vault((), {}))
        target = Target(**{key: value for key, value in told if key != "workspace"})
        defaults = app.defaults if actor.role == "owner" else replace(app.defaults, reasoner=None)
        loaded = load_target(target, defaults, Options(allow=self._allow, agent=OUTSIDE), folder)
        return self._standing(app.engine(actor=actor).start(loaded))

    def status(self, task: str) -> Standing:
        """The target, what the last check found, and what to do next. This changes nothing."""
        state = self.app.log.load(self.app.log.find_task(task)).state
        if not state.spec.outside:
            raise Forbidden(f"the engine runs task {state.id}, so no outside agent can drive it")
        self.app.log.require_own(state.id)
        return self._standing(state)

    def open_in(self, folders: Sequence[Path]) -> list[Standing]:
        """Unfinished outside tasks whose workspace is or holds one of these, the owner's first."""
        return [self._standing(state) for state in self._unfinished(folders)]

    def keep_open(self, loaded: Loaded) -> None:
        """Fix the target of a task that the owner wrote, unless one like it is unfinished."""
        engine = self.app.engine(actor=self.caller.acting("control"))
        wanted = mask_task(loaded.spec, vault_of(loaded.spec, loaded.library)).target
        for state in self._unfinished([loaded.workspace]):
            target, here = state.spec.target, unpack_path(state.workspace) == str(loaded.workspace)
            covers = {*wanted.criteria, *wanted.protect} <= {*target.criteria, *target.protect}
            if covers and here and not state.trace.opened:
                return
        task, vault = engine.create(loaded)
        TaskRunner(self.app.runtime, until="target").drive(task, vault)

    def observe(self, task: str, observation: ReportedFacts) -> Facts:
        """Record what the agent has seen, and run the task's probes and its granted ones."""
        state = self._moves(task).observe(observation)
        refused = tuple(probe.id for probe in observation.probes if probe.id not in state.probes)
        found = facts(state, self.app.log.blobs.get)
        return Facts(**dict(self._standing(state)), facts=found, refused=refused)

    def estimate(self, task: str, assessment: ReportedRisks) -> Outlook:
        """Record the agent's risks, and say how similar tasks went."""
        state = self._moves(task).estimate(assessment)
        forecast, risks = (made.forecast, made.risks) if (made := state.estimate) else (None, ())
        return Outlook(**dict(self._standing(state)), forecast=forecast, risks=risks)

    def plan(self, task: str, intention: ReportedPlan) -> Standing:
        """Record the agent's steps, and add its criteria."""
        return self._standing(self._moves(task).plan(intention))

    def act(self, task: str, deed: ReportedAction) -> Standing:
        """Record what the agent says it did. That is trace, never evidence."""
        return self._standing(self._moves(task).act(deed))

    def fail(self, task: str, setback: ReportedFailure) -> Advice:
        """Record a failure, and rank the ways to recover from it. Nothing is run."""
        return self._moves(task).fail(setback)

    def handled(self, task: str, sequel: ReportedOutcome) -> Standing:
        """Record how a strategy went. Experience keeps it as `reported`."""
        return self._standing(self._moves(task).handled(sequel))

    def claim(self, task: str, claim: DoneClaim) -> Standing:
        """Have the engine check the target. It completes the task, or says what is missing."""
        return self._standing(self._moves(task).claim(claim))

    def _unfinished(self, folders: Sequence[Path]) -> list[TaskState]:
        real = [folder.resolve() for folder in folders]
        places = [pack_path(str(place)) for folder in real for place in (folder, *folder.parents)]
        states = (self.app.log.load(task).state for task in self.app.views.unfinished_in(places))
        return sorted((s for s in states if s.spec.outside), key=lambda state: state.trace.opened)

    def _moves(self, task: str) -> Moves:
        actor = self.caller.acting("drive")
        return Moves(self.app.runtime, actor, self.app.log.find_task(task))

    def _standing(self, state: TaskState) -> Standing:
        return standing(state, self.app.log.blobs.get)

    def _workspace(self, wanted: str | None) -> Path:
        written = (self.app.home / Path(name).expanduser() for name in self.app.settings.workspaces)
        allowed = [folder.resolve() for folder in (*self._folders, *written)]
        is_owner = self.caller.role == "owner"
        if not allowed and not is_owner:
            raise Forbidden(
                "the owner has allowed no folder for agents' tasks; they can list one under "
                "`workspaces` in settings.yaml, or open the task themselves with `toedac open`"
            )
        try:
            folder = Path(os.path.realpath((*allowed, Path())[0] / (wanted or "")))
        except ValueError:
            raise BadInput("the workspace is not a valid path") from None
        inside = any(map(folder.is_relative_to, allowed)) and not folder.is_relative_to(
            self.app.home
        )
        if not (inside or is_owner):
            raise Forbidden(f"the workspace must be inside {' or '.join(map(str, allowed))}")
        if not os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
            raise BadInput(f"the workspace {folder} is not a folder")
        return folder
