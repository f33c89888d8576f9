"""Showing a session as it runs, and on a terminal asking its questions in place."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from toedac.cli.output import as_json, is_terminal, say
from toedac.cli.progress import ProgressPrinter, reserve_stdout
from toedac.cli.render import choices, print_outcome
from toedac.domain.errors import BadInput
from toedac.domain.failures import Remedy
from toedac.domain.requests import Answer
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID
from toedac.projections.report import RequestReport
from toedac.service.control import Engine
from toedac.taskfile.options import changed_budget

if TYPE_CHECKING:
    from toedac.app import App

EXIT_CODES = {
    "completed": 0,
    "needs_input": 3,
    "insufficient_evidence": 4,
    "pending": 4,
    "paused": 130,
}
_KEYS = {"--approve": "y", "--reject": "n", "--fix": "f", "--skip": "s", "--budget": "b"}


def can_ask(json: bool) -> bool:
    return not json and sys.stdin is not None and sys.stdin.isatty() and is_terminal(sys.stdout)


def tell(app: "App", work: Callable[[Engine], TaskState], json: bool) -> TaskState:
    reserved = reserve_stdout() if json else None
    with ProgressPrinter(sys.stderr if json else sys.stdout) as progress:
        state = work(app.engine(progress))
    if reserved:
        print(as_json(app.report(state)), file=reserved, flush=True)
    else:
        print_outcome(app.report(state))
        sys.stdout.flush()
    return state


def drive(app: "App", work: Callable[[Engine], TaskState], json: bool) -> int:
    """The exit code, once the task has ended or nobody answers here."""
    state = tell(app, work, json)
    task = state.id
    while state.status == "needs_input" and can_ask(json):
        try:
            answered = _ask_all(app, app.report(state).requests)
        except (EOFError, KeyboardInterrupt):
            say(f"\n`toedac resume {task[:SHORT_ID]}` goes on.", "dim")
            break
        if not answered:
            break
        state = tell(app, lambda engine: engine.resume(task), json)
    return EXIT_CODES.get(state.status, 1)


def _ask_all(app: "App", requests: Sequence[RequestReport]) -> bool:
    verdicts: list[str | None] = []
    for request in requests:
        if verdicts[-1:] == ["reject"]:
            say("The task will fail, but what you approve still runs first.", "dim")
        verdicts.append(_ask(app, request))
    return any(verdicts)


def _ask(app: "App", request: RequestReport) -> str | None:
    flags = [flag.split()[0] for flag, _ in choices(dict(request))]
    keys = {_KEYS[flag]: flag.removeprefix("--") for flag in flags}
    menu = ", ".join(f"{key} {verdict}" for key, verdict in keys.items())
    say(f"\nRequest {request.id[:SHORT_ID]}: {request.question.splitlines()[0]}", "yellow")
    while word := input(f"{menu}, or Enter for later: ").strip().lower():
        verdict = keys.get({"yes": "y", "no": "n"}.get(word, word), word)
        try:
            if verdict in keys.values():
                app.engine().answer(request.task, request.id, _answer(app, request, verdict))
                return verdict
        except BadInput as error:
            say(str(error), "red")
    return None


def _answer(app: "App", request: RequestReport, verdict: str) -> Answer:
    fields: dict[str, object] = {"verdict": verdict}
    if verdict == "fix":
        if not (command := input("The command to run: ").strip()):
            raise BadInput("a fix needs a command")
        fields["fix"] = Remedy(command=command)
    elif verdict == "budget":
        key: str = request.limit or "attempts"
        total = {key: input(f"The new total for {key}: ").strip()}
        fields["budget"] = changed_budget(app.log.load(request.task).state.budget, total)
    elif verdict == "approve" and request.reason == "infeasible":
        fields["text"] = input("Anything to tell the reasoner: ").strip() or None
    return Answer.model_validate(fields)
