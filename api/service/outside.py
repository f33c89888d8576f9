"""An outside agent's moves. Each is recorded as trace, and the engine then does its share.

Only `open` and `claim` are needed. The engine goes through a phase that is left out.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from toedac.domain import outside as cmd
from toedac.domain.base import Model
from toedac.domain.decide.outside import require_agents_turn, require_outside
from toedac.domain.errors import BadInput, Forbidden
from toedac.domain.failures import Remedy
from toedac.domain.helpers import OUTSIDE
from toedac.domain.phases import kind_of
from toedac.domain.spec import Target
from toedac.domain.state import TaskState
from toedac.domain.text import map_text, pack_path, shorten
from toedac.domain.trace import Tried
from toedac.engine.outside.advice import Advice, advise
from toedac.engine.outside.loop import Stage
from toedac.engine.session.journal import Journal
from toedac.execution.secrets.vault import Vault, taskless_vault, vault_of
from toedac.experience.diagnosis import diagnose
from toedac.experience.diagnosis.fingerprint import excerpt
from toedac.experience.reports import Row
from toedac.outside import messages as said
from toedac.outside.standing import Facts, Outlook, Standing, facts, standing
from toedac.service.tasks import TaskService
from toedac.storage.permissions import in_force
from toedac.taskfile.load import load_task
from toedac.taskfile.options import Options

M = TypeVar("M", bound=Model)


class OutsideService(TaskService):
    def open(
        self, opening: said.Opening, allow: Sequence[str] = (), folders: Sequence[Path] = ()
    ) -> Standing:
        """Fix the target and take the baseline, or ask the owner about ungranted criteria.

        The owner's ``allow`` and ``folders`` add to the settings.
        """
        app, actor = self._app, self.caller.acting("drive")
        folder = self._workspace(opening.workspace, folders)
        told = _scrubbed(opening, taskless_vault())
        target = Target(**{key: value for key, value in told if key != "workspace"})
        withheld = {} if actor.role == "owner" else {"reasoner": None}
        defaults = app.settings.model_copy(update=withheld)
        loaded = load_task(target, defaults, Options(allow=allow, agent=OUTSIDE), folder)
        return self._standing(self._runner.drive(*self._create(loaded, None, right="drive")))

    def status(self, task: str) -> Standing:
        """The target, what the last check found, and what to do next. This changes nothing."""
        state = self._state(task)
        if not state.spec.outside:
            raise Forbidden(f"the engine runs task {state.id}, so no outside agent can drive it")
        self._app.log.require_own(state.id)
        return self._standing(state)

    def open_in(self, folders: Sequence[Path]) -> list[Standing]:
        """Unfinished outside tasks whose workspace is or holds one of these, the owner's first."""
        states = self._outside(self._app.views.unfinished_in(around(folders)))
        return [self._standing(s) for s in sorted(states, key=lambda state: state.trace.opened)]

    def observe(self, task: str, message: said.ReportedFacts) -> Facts:
        """Record what the agent has seen, and run the task's probes and its granted ones."""
        journal, told = self._turn(task, message, "observe")
        journal.commit(cmd.ReportFacts(told.facts, told.probes))
        state = self._drive(journal, "observe")
        refused = tuple(probe.id for probe in message.probes if probe.id not in state.probes)
        found = facts(state, self._app.log.blobs.get)
        return Facts(**dict(self._standing(state)), facts=found, refused=refused)

    def estimate(self, task: str, message: said.ReportedRisks) -> Outlook:
        """Record the agent's risks, and say how similar tasks went."""
        journal, told = self._turn(task, message, "observe")
        journal.commit(cmd.ReportRisks(told.risks))
        state = self._drive(journal, "plan")
        forecast, risks = (made.forecast, made.risks) if (made := state.estimate) else (None, ())
        return Outlook(**dict(self._standing(state)), forecast=forecast, risks=risks)

    def plan(self, task: str, message: said.ReportedPlan) -> Standing:
        """Record the agent's steps, and add its criteria."""
        journal, told = self._turn(task, message, "observe" if message.criteria else "plan")
        if told.steps:
            journal.issue(cmd.ReportPlan(told.steps))
        journal.commit(cmd.AddCriteria(told.criteria))
        return self._standing(self._drive(journal, "work"))

    def act(self, task: str, message: said.ReportedAction) -> Standing:
        """Record what the agent says it did. That is trace, never evidence."""
        journal, told = self._turn(task, message, "work")
        log = journal.keep(told.output.encode()) if told.output else None
        summary, command = shorten(told.summary, 1000), shorten(told.command, 1000)
        journal.commit(cmd.ReportAction(told.action, summary, command, log))
        return self._standing(journal.state)

    def fail(self, task: str, message: said.ReportedFailure) -> Advice:
        """Record a failure, and rank the ways to recover from it. Nothing is run."""
        journal, told = self._turn(task, message, "work")
        if not told.error.strip():
            raise BadInput("a failure needs its error text")
        now, log = datetime.now(UTC), journal.keep(told.error.encode())
        failure = diagnose(self._app.settings.classifier, excerpt(told.error), told.command, now)
        journal.commit(cmd.ReportAction(told.action, "", failure.command, log, failure))
        # They change only what is advised, so they need not enter the task.
        permitted = {"permissions": in_force(self._app.log, journal.state.project)}
        state = journal.state.model_copy(update=permitted)
        return advise(self._app.experience, state, state.trace.troubles[-1], now)

    def handled(self, task: str, message: said.ReportedOutcome) -> Standing:
        """Record how a strategy went. Experience keeps it as `reported`."""
        journal, told = self._turn(task, message, "work")
        state, fix = journal.state, told.fix.strip()
        strategy = told.strategy or ("agent-auto-retry" if fix else "agent-simple-retry")
        if strategy == "agent-auto-retry" and not fix:
            raise BadInput("agent-auto-retry needs the fix that was tried")
        remedy = Remedy(kind="instead" if told.instead else "run", command=fix) if fix else None
        tried = Tried(strategy=strategy, fix=remedy, recovered=told.recovered)
        journal.issue(cmd.ReportHandling(told.failure, tried))
        [failure] = (t.failure for t in state.trace.troubles if t.number == told.failure)
        row = Row(
            target=state.spec.target.goal,
            error=failure.error,
            fix=fix,
            strategy=strategy,
            recovered=told.recovered,
            instead=told.instead,
            command=failure.command,
            project=state.project,
        )
        # This comes first, since storing the same row again after a crash adds nothing.
        self._app.experience.curation.store([row], self.caller.acting("report"), f"task {state.id}")
        journal.commit()
        return self._standing(journal.state)

    def claim(
        self, task: str, message: said.DoneClaim, stop: int = 0, last: bool = False
    ) -> Standing:
        """Have the engine check the target. A task that has ended or asks is left as it is.

        A hook says which ``stop`` in a row this is, and whether it is the ``last`` it can refuse.
        """
        journal = self._journal(task, "drive")
        if not (journal.state.spec.outside and (journal.state.final or journal.state.requests)):
            journal = self._caught_up(journal, "observe")
        if journal.state.final or journal.state.requests:
            return self._standing(journal.state)
        journal.commit(
            cmd.Claim(shorten(_masked(message, journal.state).summary, 1000), stop, last)
        )
        return self._standing(self._drive(journal, None))

    def _turn(self, task: str, message: M, stage: Stage) -> tuple[Journal, M]:
        journal = self._caught_up(self._journal(task, "drive"), stage)
        require_agents_turn(journal.state)
        return journal, _masked(message, journal.state)

    def _caught_up(self, journal: Journal, stage: Stage) -> Journal:
        """The engine first does what a crash, an answer or a phase that was left out calls for."""
        state = journal.state
        require_outside(state)
        behind = {
            "observe": state.stage == "target" or "probe" in map(kind_of, state.episodes),
            "plan": state.stage in ("target", "observe", "estimate"),
            "work": state.stage != "work",
        }
        if behind[stage] or state.session or state.proposal or state.rejection or state.stopping:
            self._drive(journal, stage)
            journal.refresh()
        return journal

    def _drive(self, journal: Journal, until: Stage | None) -> TaskState:
        return replace(self._runner, until=until).drive(journal.state.id)

    def _outside(self, tasks: list[str]) -> Iterator[TaskState]:
        states = (self._app.log.load(task).state for task in tasks)
        return (state for state in states if state.spec.outside)

    def _standing(self, state: TaskState) -> Standing:
        return standing(state, self._app.log.blobs.get)

    def _workspace(self, wanted: str | None, folders: Sequence[Path]) -> Path:
        written = (
            self._app.home / Path(name).expanduser() for name in self._app.settings.workspaces
        )
        allowed = [folder.resolve() for folder in (*folders, *written)]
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
            self._app.home
        )
        if not (inside or is_owner):
            raise Forbidden(f"the workspace must be inside {' or '.join(map(str, allowed))}")
        if not os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
            raise BadInput(f"the workspace {folder} is not a folder")
        return folder


def around(folders: Iterable[Path]) -> list[str]:
    """Them and the folders that hold them, as workspaces are stored."""
    real = [folder.resolve() for folder in folders]
    return [pack_path(str(place)) for folder in real for place in (folder, *folder.parents)]


def _scrubbed(message: M, vault: Vault) -> M:
    """The message as it can be stored."""
    data = map_text(message.model_dump(exclude_defaults=True), vault.scrub)
    try:
        return message.model_validate(data)
    except ValueError:
        raise BadInput("a name holds a secret or a character that cannot be stored") from None


def _masked(message: M, state: TaskState) -> M:
    vault = vault_of(state.spec, state.library)
    vault.require_all()
    return _scrubbed(message, vault)
