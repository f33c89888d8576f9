"""A past failure as the log has it, and whether a trial may run it again."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from toedac.domain import events as ev
from toedac.domain.checkpoint import Checkpoint
from toedac.domain.checks import Check
from toedac.domain.errors import Pruned, ToedacError
from toedac.domain.failures import Failure
from toedac.domain.phases import kind_of, name_of, step_for
from toedac.domain.plan import Action
from toedac.domain.state import TaskState
from toedac.domain.worktree import Worktree
from toedac.engine.actions.registered import is_registered
from toedac.execution.checks import subject
from toedac.execution.secrets.vault import Vault, vault_for
from toedac.storage.holdings import read_checkpoint
from toedac.storage.log import Log

_GUARDED = "it is the command of an action marked `once` or `approval`"


@dataclass(frozen=True)
class PastFailure:
    log: Log
    state: TaskState
    """Its task just then."""
    step: str
    failure: Failure

    @classmethod
    def at(cls, log: Log, task: str, version: int) -> "PastFailure":
        [entry] = log.entries(task, version - 1, version)
        event = entry.record.data
        assert isinstance(event, ev.FailureRecorded)
        return cls(log, log.load(task, version).state, event.step, event.failure)

    @property
    def episode(self) -> tuple[str, int]:
        episode = self.state.episodes.get(self.step)
        return self.state.id, episode.first if episode else self.state.version

    @cached_property
    def vault(self) -> Vault:
        return vault_for(self.state)

    @cached_property
    def files(self) -> Checkpoint:
        return read_checkpoint(self.log.blobs.get, self.failure.workspace or "")

    @cached_property
    def first_files(self) -> Checkpoint:
        """Those at its task's start, or else those of the failure."""
        with suppress(ToedacError):
            baseline = self.state.baseline
            if (
                baseline
                and (found := read_checkpoint(self.log.blobs.get, baseline.workspace)).stored
            ):
                self.log.blobs.require_unpruned(found.contents.values())
                return found
        return self.files

    @property
    def ignored(self) -> frozenset[str]:
        """What checkpoints leave out, as far as it is known to have been there."""
        return self.files.ignored | self.first_files.ignored

    @cached_property
    def work(self) -> Action | Check | None:
        """What failed, unless that was a reasoner or a phase."""
        state, name = self.state, name_of(self.step)
        criteria = {criterion.id: criterion for criterion in state.spec.target.criteria}
        if kind_of(self.step) == "action":
            return state.graph.actions.get(name)
        checks = {"probe": state.probes.get(name), "criterion": criteria.get(name)}
        return checks.get(kind_of(self.step))

    @cached_property
    def family(self) -> list[TaskState]:
        """Its task and that one's ancestors, as they are today."""
        found = [self.log.load(self.state.id).state]
        while parent := found[-1].parent:
            found.append(self.log.load(parent).state)
        return found

    @property
    def worktree(self) -> Worktree | None:
        return self.family[-1].worktree

    @property
    def commands(self) -> tuple[str, ...]:
        return commands_of(self.work) if self.work else ()

    @cached_property
    def earlier(self) -> list[Action]:
        """The actions and fixes that had passed, in order, less those that may not run again."""
        state, done = self.state, dict[str, Action]()
        started: dict[str, str] = {}
        for entry in self.log.entries(state.id, until=state.version):
            event = entry.record.data
            if isinstance(event, ev.AttemptStarted) and event.instead:
                started[event.key.action] = event.command
            elif isinstance(event, ev.AttemptFinished):
                action = state.graph.actions.get(event.key.action)
                instead = started.pop(event.key.action, None)
                if event.ok and action and event.key.step != self.step and not self._bar(action):
                    own = {"run": instead, "call": None} if instead else {}
                    done[event.key.step] = action.model_copy(update=own)
            elif isinstance(event, ev.FixStarted):
                started[event.step] = event.command
            elif isinstance(event, ev.FixFinished) and event.exit_code == 0:
                command = started.pop(event.step, "")
                if command and not self.objection(command):
                    done[f"{event.step} {command}"] = as_action(command, event.step)
        return list(done.values())

    @property
    def services(self) -> list[Action]:
        """Those that were up."""
        progress = (self.state.progress(step_for("action", a.id)) for a in self.earlier)
        return [a for a, now in zip(self.earlier, progress, strict=True) if a.service and now.done]

    def objection(self, command: str, approved: bool = False) -> str | None:
        """Why the task would not have run that fix, whatever else permitted it."""
        if command.strip() in self._guarded:
            return _GUARDED
        grants = (self.state.spec.grant, *self.state.ceilings)
        named = {grant.objection(command) for grant in grants}
        lists = ("deny",) if approved else ("deny", "ask")
        return next((f"the grant has it under `{name}`" for name in lists if name in named), None)

    def obstacle(self) -> str | None:
        """Why no trial runs it."""
        if self.log.is_imported(self.state.id):
            return "its task was imported"
        if self.work is None:
            return "it is no action, probe or criterion"
        if why := self._bar(self.work):
            return why
        if why := next(filter(None, (_guard(*each) for each in self._parents_actions())), None):
            return f"its task does a parent's action, and {why}"
        if self.vault.missing:
            return f"it needs the secret {', '.join(self.vault.missing)}, which is not set"
        try:
            if not (self.failure.workspace and self.files.stored):
                return "its files were not kept"
            self.log.blobs.require_unpruned(self.files.contents.values())
        except Pruned as error:
            return f"its files were {error.note}"
        except ToedacError:
            return "its files were purged"
        return None

    @cached_property
    def _guarded(self) -> set[str]:
        """A mark that was added since counts too."""
        actions = (a for state in (self.state, *self.family) for a in state.graph.actions.values())
        return {a.command.strip() for a in actions if a.once or a.approval}

    def _parents_actions(self) -> Iterator[tuple[TaskState, Action]]:
        """Each action of an ancestor of which this step is a part."""
        for child, parent in zip(self.family, self.family[1:], strict=False):
            for record in self.log.records(parent.id):
                event = record.data
                if isinstance(event, ev.AttemptStarted) and event.child == child.id:
                    then = self.log.load(parent.id, record.version).state
                    yield then, then.action(event.key.action)
                    break

    def _bar(self, work: Action | Check) -> str | None:
        if isinstance(work, Action):
            if why := _guard(self.state, work):
                return why
            if work.kind in ("agent", "task"):
                return "it is a coding agent's turn" if work.agent else "it is a child task"
            if is_registered(work):
                return "it is a function of another program"
        elif any(getattr(work, key, None) for key in ("judge", "human", "diff")):
            return "it is a `judge`, `human` or `diff` criterion"
        return _GUARDED if self._guarded & {each.strip() for each in commands_of(work)} else None


def _guard(state: TaskState, action: Action) -> str | None:
    if action.once or action.approval:
        return f"it is marked `{'once' if action.once else 'approval'}`"
    return "it needed an approval" if state.plan and action.id in state.plan.ungranted else None


def commands_of(work: Action | Check) -> tuple[str, ...]:
    """Its own, and those of its checks."""
    if isinstance(work, Action):
        return (work.command, *(check.run for check in work.expect if check.run))
    return (subject(work),)


def as_action(fix: str, step: str) -> Action:
    """An action's fix has that action's id, and so its variables."""
    return Action(id=name_of(step) if kind_of(step) == "action" else step, run=fix)
