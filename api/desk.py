"""What a caller can ask of toedac, whichever door they came through."""

from collections.abc import Mapping
from typing import Any

from toedac.access import Caller
from toedac.app import App
from toedac.domain.errors import BadInput
from toedac.domain.failures import Remedy
from toedac.domain.requests import Answer
from toedac.engine.taskfile.options import changed_budget
from toedac.projections.report import Report


class Desk:
    def __init__(self, app: App, caller: Caller) -> None:
        self.app, self.caller = app, caller

    def answer(
        self,
        request: str,
        verdict: Any,
        fix: str | None = None,
        budget: Mapping[str, str] | None = None,
        text: str | None = None,
    ) -> Report:
        """The task that asked, after the answer. Nothing is run."""
        app, actor = self.app, self.caller.acting("answer")
        if verdict == "fix" and not (fix and fix.strip()):
            raise BadInput("a fix needs a command")
        found, task = app.views.find_request(request)
        word = Answer(
            verdict=verdict,
            fix=Remedy(command=fix.strip()) if fix else None,
            budget=changed_budget(app.log.load(task).state.budget, budget) if budget else None,
            text=text,
        )
        return app.report(app.engine(actor=actor).answer(task, found, word))
