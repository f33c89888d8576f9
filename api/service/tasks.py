"""Reading a task, and storing it as a new one or in place of an old one."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from toedac.access import Right
from toedac.domain import commands as cmd
from toedac.domain.errors import BadInput, NotFound, Unavailable
from toedac.domain.labels import label_name
from toedac.domain.queueing import DEFAULT_QUEUE
from toedac.domain.spec import Target, TaskSpec
from toedac.domain.text import pack_path, unpack_path
from toedac.engine.actions.registered import require_registered
from toedac.engine.reasoning.vetting import vet
from toedac.engine.session.creation import create_task
from toedac.execution.secrets.vault import Vault, mask_task, stored_in_clear, vault_of
from toedac.projections.report import Report
from toedac.projects import project_name
from toedac.reasoners import driver_for
from toedac.service.branching import placed
from toedac.service.going_on import AnswerService
from toedac.storage.ids import new_id
from toedac.taskfile.load import Loaded, load_task
from toedac.taskfile.options import Options, Values


class TaskService(AnswerService):
    def load(
        self,
        task: Path | Mapping[str, Any] | Target,
        options: Options | None = None,
        workspace: Path | None = None,
    ) -> Loaded:
        self.caller.acting("control")
        if workspace and not os.path.isdir(workspace):  # noqa: PTH112  Path.is_dir can raise.
            raise BadInput(f"the workspace {workspace} is not a folder")
        loaded = load_task(task, self._app.settings, options, workspace)
        given = options or Options()
        return loaded._replace(worktree=given.worktree, label=given.label)

    @property
    def has_default_reasoner(self) -> bool:
        return self._app.settings.reasoner is not None

    def validate(self, file: Path) -> TaskSpec:
        """The task as it would be stored. This needs no database."""
        spec, library, *_ = self.load(file)
        for each in (spec, *(written.spec for written in library.values())):
            for action in each.offers:
                for agent in action.agent.lineup if action.agent else ():
                    driver_for(agent)
        return mask_task(spec, vault_of(spec, library))

    def stored_as(self, name: str) -> str | None:
        """The task that a word names, unless it names a file or a goal."""
        if name.isascii() and name.isalnum() and not os.path.isfile(name):  # noqa: PTH113
            with suppress(NotFound):
                return self._app.log.find_task(name)
        return None

    def create(self, loaded: Loaded, thread: str | None = None) -> Report:
        """Store a new task, in a new thread unless one is given, and run nothing."""
        return self._report(self._state(self._create(loaded, thread)[0]))

    def run(self, loaded: Loaded, thread: str | None = None) -> Report:
        """Store it, and drive it in this process until it ends or rests."""
        return self._report(self._runner.drive(*self._create(loaded, thread)))

    def start(self, loaded: Loaded, thread: str | None = None) -> Report:
        """Store it, and have it run in the background."""
        task, _ = self._create(loaded, thread)
        try:
            return self.resume_in_background(task)
        except BadInput as error:  # Callers take a refusal to mean that nothing was stored.
            raise Unavailable(f"the task is stored, but {error}") from None

    def submit(self, loaded: Loaded, queue: str | None = None, thread: str | None = None) -> Report:
        """Store it for the workers of a queue, and tell how it stood before they saw it."""
        task, _ = self._create(loaded, thread, DEFAULT_QUEUE if queue is None else queue)
        return self._report(self._app.log.load(task, 2).state)

    def amend(self, task: str, new: Path | Mapping[str, Any], inputs: Values) -> Report:
        """Replace the file of a task that is not running. Inputs that were set stay set."""
        state = self._journal(task).state
        self._refuse_insider(state, "amend that task")
        kept = {name: value for name, value in state.spec.inputs.items() if name in state.overrides}
        # A task that began in a sandbox stays in one: what it left behind cannot be trusted.
        options = Options(inputs={**kept, **inputs}, sandbox=state.spec.grant.sandbox)
        options = replace(options, heritage=state.heritage)
        loaded = load_task(new, self._app.settings, options, Path(unpack_path(state.workspace)))
        if state.queue:
            require_registered(replace(self._app.runtime, host=None), loaded.spec, loaded.library)
        loaded, _ = self._fit_to_store(loaded, for_workers=state.queue is not None)
        spec = loaded.spec
        if state.spec.outside and not (spec.agent or spec.plan):
            spec = spec.model_copy(update={"agent": state.spec.agent})
        if state.session:  # If its runner is dead, what it left in flight is settled first.
            self._require_free(state)
            self._runner.drive(state.id, pause=True)
        journal, old = self._journal(task), state.spec.target
        journal.commit(cmd.Amend(spec, loaded.library, loaded.source, loaded.heritage))
        names = {criterion.id for criterion in spec.target.criteria}
        dropped = [f"criterion {c.id}" for c in old.criteria if c.id not in names]
        dropped += [f"protect {each}" for each in old.protect if each not in spec.target.protect]
        if dropped:
            self._app.notice(f"warning: the amended target no longer has: {', '.join(dropped)}")
        return self._report(journal.state)

    def _create(
        self,
        loaded: Loaded,
        thread: str | None,
        queue: str | None = None,
        right: Right = "control",
        then: cmd.Intent | None = None,
        predecessor: str | None = None,
    ) -> tuple[str, Vault]:
        """Only the vault knows the tokens that were masked in the task."""
        app, actor = self._app, self.caller.acting(right)
        label = label_name(loaded.label)
        thread = app.log.find_thread(thread) if thread else new_id()
        runtime = app.runtime if queue is None else replace(app.runtime, host=None)
        require_registered(runtime, loaded.spec, loaded.library)
        loaded, vault = self._fit_to_store(loaded, for_workers=queue is not None)
        app.experience.follower.catch_up()  # Refuses a log of a newer release.
        creation = cmd.CreateTask(
            task=new_id(),
            thread=thread,
            project=loaded.spec.project or vault.mask(project_name(loaded.workspace)),
            label=label and vault.mask(label),
            workspace=pack_path(str(loaded.workspace)),
            spec=loaded.spec,
            source=loaded.source,
            library=loaded.library,
            overrides=loaded.overrides,
            heritage=loaded.heritage,
            predecessor=loaded.heritage.suspect if loaded.heritage else predecessor,
        )
        then = then if queue is None else cmd.Submit(queue)
        with placed(app, creation, vault, loaded.worktree) as creation:
            created = create_task(app.log, actor, creation, then)
        if self.audience:
            self.audience((), created)
        return creation.task, vault

    def _fit_to_store(self, loaded: Loaded, for_workers: bool) -> tuple[Loaded, Vault]:
        sources = loaded.heritage.sources if loaded.heritage else ()
        vault = vault_of(loaded.spec, loaded.library, sources)
        if not for_workers:
            vault.require_all()
        elif vault.missing:
            self._app.notice(
                f"warning: {', '.join(vault.missing)} is not set here; workers need it"
            )
        for warning in vet(self._app.runtime, loaded.spec, loaded.library, loaded.spec.budget):
            self._app.notice(f"warning: {vault.mask(warning)}")
        library = {
            name: written.model_copy(update={"spec": mask_task(written.spec, vault)})
            for name, written in loaded.library.items()
        }
        spec = mask_task(loaded.spec, vault)
        if names := stored_in_clear((spec, *(written.spec for written in library.values()))):
            self._app.notice(
                f"warning: the log and its exports will hold {', '.join(names)} in clear, since "
                "the task needs its inputs and outputs to go on. To keep a value out, set it in "
                "the environment and name it under `secrets:`."
            )
        return loaded._replace(spec=spec, library=library), vault
