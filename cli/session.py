"""Showing a session as it runs, and on a terminal asking its questions in place."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from toedac.cli.output import as_json, is_terminal, say
from toedac.cli.output.progress import ProgressPrinter
from toedac.cli.output.report import print_outcome
from toedac.cli.permissions import print_given
from toedac.cli.services import tell_of_leftovers
from toedac.cli.streams import reserve_stdout
from toedac.domain.errors import BadInput, Unavailable
from toedac.domain.text import SHORT_ID
from toedac.projections.report import Report
from toedac.projections.report.parts import RequestReport
from toedac.projections.verdicts import takes_always, verdicts
from toedac.service import Service
from toedac.service.tasks import TaskService

Work = Callable[[TaskService], Report]
EXIT_CODES = {
    "completed": 0,
    "needs_input": 3,
    "insufficient_evidence": 4,
    "pending": 4,
    "paused": 130,
}
_KEYS = {
    "approve": "y",
    "reject": "n",
    "fix": "f",
    "instead": "i",
    "set": "v",
    "skip": "s",
    "budget": "b",
}


def can_ask(json: bool) -> bool:
    return not json and sys.stdin is not None and sys.stdin.isatty() and is_terminal(sys.stdout)


def tell(service: Service, work: Work, json: bool, quiet: bool = True) -> Report:
    reserved = reserve_stdout() if json else None
    with ProgressPrinter(sys.stderr if json else sys.stdout) as progress, ExitStack() as stack:
        if not quiet:
            service = service.watched(stack.enter_context(progress.showing_output()))
        report = work(replace(service, audience=progress).tasks)
    if reserved:
        print(as_json(report), file=reserved, flush=True)
    else:
        print_outcome(report)
    with suppress(Unavailable):  # The task's own outcome stands.
        tell_of_leftovers(report.id, service.services.left_by(report.id), json)
    sys.stdout.flush()
    return report


def drive(
    service: Service,
    work: Work,
    json: bool,
    quiet: bool = False,
    again: Callable[[TaskService, str], Report] = TaskService.resume_here,
) -> int:
    """The exit code, once the task has ended or nobody answers here."""
    report = tell(service, work, json, quiet)
    task = report.id
    while report.status == "needs_input" and can_ask(json):
        try:
            answered = _ask_all(service, report.requests)
        except (EOFError, KeyboardInterrupt):
            say(f"\n`toedac resume {task[:SHORT_ID]}` goes on.", "dim")
            break
        if not answered:
            break
        report = tell(service, lambda tasks: again(tasks, task), json, quiet)
    return EXIT_CODES.get(report.status, 1)


def _ask_all(service: Service, requests: Sequence[RequestReport]) -> bool:
    given: list[str | None] = []
    for request in requests:
        if given[-1:] == ["reject"]:
            say("The task will fail, but what you approve still runs first.", "dim")
        given.append(_ask(service, request))
    return any(given)


def _ask(service: Service, request: RequestReport) -> str | None:
    offered: dict[str, Any] = {each.word: each.verdict for each in verdicts(dict(request))}
    keys = {_KEYS[word]: word for word in offered}
    menu = ", ".join(f"{key} {word}" for key, word in keys.items())
    lasting = "approve" if request.offer else "fix"
    menu += f", a {lasting} --always" * takes_always(dict(request))
    say(f"\nRequest {request.id[:SHORT_ID]}: {request.question.splitlines()[0]}", "yellow")
    while word := input(f"{menu}, or Enter for later: ").strip().lower():
        word = keys.get({"yes": "y", "no": "n"}.get(word, word), word)
        try:
            if word in ("a", "always") and takes_always(dict(request)):
                details = {"always": True, **_details(request, lasting)}
                print_given(service, service.tasks.answer(request.id, offered[lasting], **details))
                return lasting
            if word in offered:
                service.tasks.answer(request.id, offered[word], **_details(request, word))
                return word
        except BadInput as error:
            say(str(error), "red")
    return None


def _details(request: RequestReport, verdict: str) -> dict[str, Any]:
    if verdict in ("fix", "instead"):
        return {verdict: input("The command to run: ")}
    if verdict == "set":
        return {"variable": input("NAME=VALUE: ").strip()}
    if verdict == "budget":
        key = request.limit or "attempts"
        return {"budget": {key: input(f"The new total for {key}: ").strip()}}
    if verdict == "approve" and request.reason == "infeasible":
        return {"text": input("Anything to tell the reasoner: ").strip() or None}
    return {}
