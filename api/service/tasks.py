"""What a caller can ask of toedac, whichever door they came through."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from toedac.access import Caller
from toedac.app import App
from toedac.domain.authority import fix_permission
from toedac.domain.errors import BadInput, Forbidden, Unavailable, suggest
from toedac.domain.failures import Remedy
from toedac.domain.requests import Answer
from toedac.domain.state import TaskState
from toedac.domain.text import clean
from toedac.experience.curation import ExperienceRecord
from toedac.experience.exchange.fields import BadRow, to_row
from toedac.projections.report import Report
from toedac.service.control import owner
from toedac.service.history import Reading
from toedac.taskfile.load import Loaded, load_data, load_file
from toedac.taskfile.options import Options, changed_budget
from toedac.workers.background import run_in_background

if TYPE_CHECKING:
    from toedac.service.control import Engine

Verdict = Literal["approve", "reject", "skip", "fix", "budget"]
Values = Mapping[str, str | float]


class Desk(Reading):
    def __init__(self, app: App, caller: Caller | None = None) -> None:
        """Without a caller it serves this machine's user, as the owner."""
        super().__init__(app)
        self.caller = caller or Caller(owner().name, "owner")

    def load(
        self,
        task: Path | Mapping[str, Any],
        workspace: Path | None = None,
        inputs: Values | None = None,
        budget: Values | None = None,
    ) -> Loaded:
        """A task file, or a task as data. That needs a workspace."""
        self.caller.acting("control")
        options = Options(inputs=_as_text(inputs), budget=_as_text(budget))
        if workspace and not _is_folder(workspace):
            raise BadInput(f"the workspace {workspace} is not a folder")
        if isinstance(task, Path):
            return load_file(task, self.app.defaults, options, workspace)
        if workspace is None:
            raise BadInput("a task that is not a file needs a workspace")
        return load_data(task, self.app.defaults, options, workspace)

    def create(self, loaded: Loaded, thread: str | None = None) -> Report:
        """Store a task. Nothing is run."""
        engine = self._owners_engine()
        task, _ = engine.create(loaded, thread and self.app.log.find_thread(thread))
        return self.show(task)

    def submit(self, loaded: Loaded, queue: str, thread: str | None = None) -> Report:
        """Store a task, and leave it to the workers of a queue."""
        engine = self._owners_engine()
        task, _ = engine.create(loaded, thread and self.app.log.find_thread(thread), queue)
        return self.show(task)

    def start(self, loaded: Loaded, thread: str | None = None) -> Report:
        """Store a task, and have it run in the background."""
        task = self.create(loaded, thread).id
        try:
            return self.resume(task)
        except BadInput as error:  # Callers take a refusal to mean that nothing was stored.
            raise Unavailable(f"the task is stored, but {error}") from None

    def resume(self, task: str, note: str | None = None) -> Report:
        """Have a task go on in the background; on a worker, if it was submitted."""
        engine, task = self._owners_engine(), self.app.log.find_task(task)
        if note:
            engine.note(task, note)
        state = self.app.log.load(task).state
        if state.queue and not state.final:
            return self.app.report(engine.submit(task))
        run_in_background(self.app, task)
        return self.show(task)

    def pause(self, task: str) -> Report:
        return self.app.report(self._owners_engine().pause(self.app.log.find_task(task)))

    def cancel(self, task: str) -> Report:
        return self.app.report(self._owners_engine().cancel(self.app.log.find_task(task)))

    def answer(
        self,
        request: str,
        verdict: Any,
        fix: str | None = None,
        budget: Values | None = None,
        text: str | None = None,
    ) -> Report:
        """The task that asked, after the answer. Nothing is run."""
        app, actor = self.app, self.caller.acting("answer")
        if verdict not in get_args(Verdict):
            raise BadInput(f'"{verdict}" is no answer{suggest(str(verdict), get_args(Verdict))}')
        fix = clean(fix or "").strip()
        if (verdict == "fix") != bool(fix):
            raise BadInput(
                'a command goes with the answer "fix"' if fix else "a fix needs a command"
            )
        found, task = app.views.find_request(request)
        state = app.log.load(task).state
        word = Answer(
            verdict=verdict,
            fix=Remedy(command=fix) if fix else None,
            budget=changed_budget(state.budget, _as_text(budget)) if budget else None,
            text=text and clean(text),
        )
        if not self.caller.may("control"):
            _require_within_grant(state, found, word)
        return app.report(app.engine(actor=actor).answer(task, found, word))

    def report_handling(self, **fields: Any) -> ExperienceRecord:
        """Keep what the caller tried on a failure. It is a hint until the owner trusts it."""
        actor, curation = self.caller.acting("report"), self.app.experience.curation
        try:
            row = to_row(fields)
        except BadRow as problem:
            raise BadInput(f"cannot add this: {problem}") from None
        return curation.find(curation.store([row], actor).ids[0])

    def _owners_engine(self) -> "Engine":
        return self.app.engine(actor=self.caller.acting("control"))


def _require_within_grant(state: TaskState, request: str, answer: Answer) -> None:
    """A delegate says yes or no to what is asked. New commands and budgets are the owner's."""
    asked = state.requests.get(request)
    if answer.budget or (asked and asked.limit and answer.verdict != "reject"):
        raise Forbidden("only the owner may change a budget")
    if answer.fix and fix_permission(state, answer.fix.command) != "allow":
        raise Forbidden("only the owner may name a fix that the task's grant does not allow")


def _as_text(values: Values | None) -> dict[str, str]:
    return {
        clean(name): str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in (values or {}).items()
    }


def _is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:
        return False
