"""A task's report and its requests, for people."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from toedac.cli.output import colour_of, local_time, print_table, say
from toedac.cli.output.changes import print_changes
from toedac.cli.output.explanation import print_decision
from toedac.cli.output.follow_ups import labelled, print_way_on
from toedac.domain.base import format_duration
from toedac.domain.phases import name_of
from toedac.domain.state import FINAL
from toedac.domain.text import SHORT_ID, at_most, count, shorten
from toedac.domain.variables import concealed
from toedac.projections.narrate.archive import forked_from
from toedac.projections.narrate.concerns import concerns
from toedac.projections.narrate.phrases import OUTCOMES, merit, what_was_tried
from toedac.projections.narrate.reasons import ORIGINS
from toedac.projections.report import Report
from toedac.projections.report.parts import ActionReport
from toedac.projections.verdicts import takes_always, verdicts

_OFFERS_SHOWN = 3
_ACTIONS_SHOWN = 40
_CONCERNS_SHOWN = 10


def print_report(report: Report, imported: bool = False) -> None:
    say(shorten(report.goal, 1000), "bold")
    say(_standing(report), "red" if report.runner_dead else colour_of(report.status))
    _print_concerns(report)
    facts = {
        "task": f"{report.id} in project {report.project}",
        "label": report.label,
        "forked": forked_from(report.origin) if report.origin else "",
        "imported": "from another installation, and not verified here" * imported,
        "workspace": report.workspace,
        "commit": " on ".join(filter(None, ((report.commit or "")[:12], report.branch))),
        "at": f"event {report.version}, {local_time(report.at)}, in {report.phase}",
        "spent": _spending(report),
        "variables": " ".join(
            f"{name}={value}" for name, value in concealed(report.variables).items()
        ),
    }
    print_table((), [fact for fact in facts.items() if fact[1]], "  ")
    say("\nCriteria")
    _print_criteria(report)
    if report.actions:
        say("\nActions" + ", as the agent reported them" * report.outside)
        _print_actions(report.actions)
    say("\nFiles")
    print_changes(report)
    if report.descendants:
        say("\nChildren")
        for status, line in _tree(report, report.id):
            say(f"  {line} ({status})", colour_of(status))
    for failing in report.failures:
        failure = failing.failure
        say(
            f"\n{name_of(failing.step)} failed at event {failing.version} [{failure.failure_class}]"
        )
        for line in failure.error.splitlines()[-8:]:
            say(f"  | {line[:300]}", "dim")
        for tried in failing.tried[-8:]:
            say(f"  {shorten(what_was_tried(tried.strategy, tried.fix))} {OUTCOMES[tried.outcome]}")
    if report.decision:
        say("\nDecision")
        print_decision(report.decision)
    if imported:
        _print_way_to_fork(report)
    else:
        _print_next_steps(report)


def print_outcome(report: Report) -> None:
    """What follows a session's story."""
    say()
    say(f"Task {report.id[:SHORT_ID]}: {_standing(report)}", colour_of(report.status))
    _print_concerns(report)
    if any(criterion.detail for criterion in report.criteria):
        _print_criteria(report)
    if report.spent.tokens or report.spent.usd:
        say(f"  spent {_spending(report)}", "dim")
    print_changes(report)
    _print_next_steps(report)


def _print_concerns(report: Report) -> None:
    for line in at_most(_CONCERNS_SHOWN, [concern.text for concern in concerns(report)]):
        say(f"  {line}", "red")


def _spending(report: Report) -> str:
    spent = report.spent
    parts = [count(spent.attempts, "attempt"), format_duration(spent.seconds)]
    parts += [count(spent.rounds, "round")] if spent.rounds > 1 else []
    parts += [count(spent.replans, "replan")] if spent.replans else []
    parts += [f"{spent.tokens:,} tokens"] if spent.tokens else []
    return ", ".join(parts + ([f"${spent.usd:.4f}"] if spent.usd else []))


def _tree(report: Report, parent: str, stem: str = "") -> Iterator[tuple[str, str]]:
    children = [task for task in report.descendants if task.parent == parent]
    for task in children:
        last = task is children[-1]
        yield (
            task.status,
            f"{stem}{'└─' if last else '├─'} {task.id[:SHORT_ID]} {shorten(task.goal)}",
        )
        yield from _tree(report, task.id, stem + ("   " if last else "│  "))


def _standing(report: Report) -> str:
    if report.runner_dead:
        return f"{report.status}, but its runner is dead"
    why = f" ({report.reason})" if report.reason not in (None, report.status) else ""
    if report.status == "completed" and report.doubtful_changes:
        return f"completed{why}, but a check may rest on {', '.join(report.doubtful_changes)}"
    if report.status in FINAL and report.failed_undos:
        return f"{report.status}{why}, but not wholly undone"
    unproven = report.status == "insufficient_evidence" and report.missing_evidence
    return report.status + why + (f": {', '.join(report.missing_evidence)}" if unproven else "")


def _print_criteria(report: Report) -> None:
    print_table((), [(c.status, labelled(c), c.detail or "") for c in report.criteria], "  ")
    for change in report.protected_changes:
        say(f"  protected file: {change}", "red")


def _print_actions(actions: tuple[ActionReport, ...]) -> None:
    shown = list(actions)
    if len(actions) > _ACTIONS_SHOWN:
        shown = [a for a in actions if a.standing not in ("succeeded", "pending")][:_ACTIONS_SHOWN]
    rows = [(a.standing, a.id, count(a.attempts, "attempt") * bool(a.attempts)) for a in shown]
    print_table((), rows, "  ")
    if len(shown) < len(actions):
        done = sum(action.standing == "succeeded" for action in actions)
        say(f"  {done:,} of {len(actions):,} succeeded; --json lists them all")


def _print_way_to_fork(report: Report) -> None:
    for request in report.requests:
        say(f"\nAsked there: {request.question}")
    fork = f"toedac fork {report.id[:SHORT_ID]} --at {report.version} --into DIR --trust"
    say(f"\nIt cannot run here; `{fork}` makes a task of your own.", "dim")


def _print_next_steps(report: Report) -> None:
    for request in report.requests:
        say()
        print_request(request.model_dump() | {"offer": request.offer})
    short = report.id[:SHORT_ID]
    if report.runner_dead:
        taken = "A worker" if report.queue else f"`toedac resume {short}`"
        way_on = "" if report.command else f"{taken} takes it over; "
        say(f"\n{way_on}`toedac cancel {short}` ends it.", "dim")
    elif report.reason == "awaiting_agent":
        say(
            f"\nAn outside agent can now drive task {short}; `toedac resume {short}` checks it.",
            "dim",
        )
    elif report.status == "insufficient_evidence":
        say(f"\n`toedac evidence {short}` shows why; `toedac resume {short}` checks again.", "dim")
        if report.failures and not report.outside:
            say(f"`toedac resume {short} --fix CMD` runs CMD first, and remembers it.", "dim")
            _print_untried(report)
    elif report.queue and report.status == "paused":
        say(f"\n`toedac submit {short}` gives it back to the workers.", "dim")
    elif report.queue and (report.status == "pending" or report.requests):
        after = " after that" * bool(report.requests)
        say(f"\nA worker of the queue {report.queue} goes on{after}.", "dim")
    elif report.status in ("paused", "pending") or report.requests:
        say(f"\n`toedac resume {short}` goes on{' after that' * bool(report.requests)}.", "dim")
    elif report.status in FINAL:
        _print_way_to_undo(report)
    print_way_on(report)


def _print_way_to_undo(report: Report) -> None:
    cancel, left = f"toedac cancel {report.id[:SHORT_ID]}", {u.left for u in report.failed_undos}
    if "owed" in left:
        say(f"\n`{cancel}` runs what is owed, once it can start.", "dim")
    if left - {"owed"}:
        say(f"\nLook at what the undo has done; `{cancel} --again` runs it once more.", "dim")


def _print_untried(report: Report) -> None:
    known = {c.fix.command: c for failure in report.failures for c in failure.untried if c.fix}
    for command, candidate in list(known.items())[:_OFFERS_SHOWN]:
        say(f"\nKnown, but not run unattended: {merit(candidate) or ORIGINS[candidate.origin]}")
        say(f"  toedac resume {report.id[:SHORT_ID]} --fix {shlex.quote(command)}", "yellow")


def print_request(request: Mapping[str, Any]) -> None:
    first, *rest = request["question"].splitlines()
    say(f"Request {request['id'][:SHORT_ID]}: {first}", "yellow")
    for line in rest:
        say(f"  {line}")
    for key in request["evidence"][:3] if request["kind"] == "acceptance" else ():
        say(f"  See: toedac evidence {request['task'][:SHORT_ID]} {key[:12]}")
    rows = [(f"toedac answer {request['id'][:SHORT_ID]} {c}", t) for c, t in choices(request)]
    print_table((), rows, "  ")
    say("  With --go, the task also goes on at once.", "dim")
    if takes_always(request):
        options = "--approve or --fix" if request["offer"] else "--fix"
        say(f"  With --always, {options} lets the fix run unasked in this project.", "dim")


def choices(request: Mapping[str, Any]) -> list[tuple[str, str]]:
    takes = {
        "fix": " CMD",
        "instead": " CMD",
        "set": " NAME=VALUE",
        "text": " --text TEXT",
        "attempts": " attempts=N",
        request["limit"]: f" {request['limit']}=TOTAL",
        None: "",
    }
    return [(f"--{each.word}{takes[each.takes]}", each.meaning) for each in verdicts(request)]
