"""What may run, and what needs a person's word first."""

import re
from collections.abc import Collection
from typing import Literal

from toedac.domain.checks import Check
from toedac.domain.failures import Candidate
from toedac.domain.fixing import stand_in, written_fixes
from toedac.domain.grant import Permission
from toedac.domain.phases import kind_of, name_of
from toedac.domain.plan import Action
from toedac.domain.spec import reachable
from toedac.domain.state import TaskState
from toedac.domain.validation import variable_problems
from toedac.domain.variables import assignment, is_credential, names_in

_STRICTEST: tuple[Permission, ...] = ("deny", "ask", "allow")


def granted(state: TaskState, command: str) -> Permission:
    """For a command that the file does not hold. No grant is wider than an ancestor's."""
    verdicts = {grant.judge(command) for grant in (state.spec.grant, *state.ceilings)}
    if command.strip() in state.spec.guarded_commands:
        verdicts.add("ask")
    return next(verdict for verdict in _STRICTEST if verdict in verdicts)


def fix_permission(state: TaskState, command: str) -> Permission:
    if state.spec.writes_fix(command):
        return "allow"
    permission = granted(state, command)
    if (assigned := assignment(command)) is None:
        return permission
    if unsettable(state, command):
        return "deny"
    return "ask" if permission == "allow" and assigned[0] in _checked_with(state) else permission


def beyond_permission(state: TaskState, command: str) -> str | None:
    """Why no standing permission lets that fix run unattended in this task, if that is so."""
    for grant in (state.spec.grant, *state.ceilings):
        if named := grant.objection(command):
            return f"the grant has it under `{named}`"
    if command.strip() in state.spec.guarded_commands:
        return "it is the command of an action marked `once` or `approval`"
    if (assigned := assignment(command)) and assigned[0] in _checked_with(state):
        return f"a check names {assigned[0]}"
    return unsettable(state, command) if assigned else None


def is_permitted(state: TaskState, candidate: Candidate) -> bool:
    """Whether the standing permission that it names holds. What a template gives is not checked."""
    fix, named = candidate.fix, (p for p in state.permissions if p.id == candidate.permission)
    if fix is None or not any(each.template or each.fix == fix for each in named):
        return False
    return beyond_permission(state, fix.command) is None


def unsettable(state: TaskState, command: str) -> str | None:
    """Why nobody may set that variable with a fix, if that is so."""
    if (assigned := assignment(command)) is None:
        return "a variable is set as export NAME='VALUE'"
    name, value = assigned
    for problem in variable_problems((), name):
        return problem.message
    specs = (state.spec, *(written.spec for written in state.library.values()))
    secret = any(name in (*s.secrets, s.reasoner and s.reasoner.key) for s in specs)
    if secret or is_credential(name) or "[masked:" in value:
        return (
            f"{name} looks like a secret, and a fix is stored for good; "
            "set it in the environment of `resume`, and approve"
        )
    return None


def _checked_with(state: TaskState) -> set[str]:
    """The variables that checks name. To change one is to change what counts as passing."""
    actions = state.graph.actions.values()
    stops = filter(None, (state.spec.stop, *(action.stop for action in actions)))
    expected = (check for action in actions for check in action.expect)
    checks = (*state.spec.target.criteria, *expected, *(stop.metric for stop in stops))
    return names_in(" ".join(check.model_dump_json() for check in checks))


def permit(
    state: TaskState, step: str, candidate: Candidate, close: bool
) -> Literal["run", "offer", "withhold"]:
    """``close`` says that it was meant for this failure, or has cured one very like it."""
    fix = candidate.fix
    if fix is None or candidate.origin == "file":
        return "run"
    permission = fix_permission(state, fix.command)
    # A fix that was mined from a log tells of edits in comments, and may hold nothing else.
    if permission == "deny" or not re.search(r"(?m)^[ \t]*[^#\s]", fix.command):
        return "withhold"
    if close and is_permitted(state, candidate):
        return "run"
    # A fix that the file keeps for other failures is not tried on this one unasked.
    kept = (written.remedy for written in written_fixes(state, step))
    reserved = candidate.origin in ("experience", "template", "remedy", "trial") and fix in kept
    return "run" if permission == "allow" and close and not reserved else "offer"


def check_permission(state: TaskState, check: Check, outputs: Collection[str] = ()) -> Permission:
    """For a check that a reasoner proposes. What it reads is sent back to that reasoner."""
    paths = (check.file, check.junit, check.coverage, check.screenshot)
    if any(path and leaves_workspace(path) for path in paths):
        return "deny"
    if reads_environment((*state.variables, *outputs), f"{check.contains} {check.http}"):
        return "deny"
    if check.http and not _is_local(check.http):
        return "ask"
    written = (*state.spec.target.criteria, *state.spec.observe)
    if check.run is None or any(check.run == other.run for other in written):
        return "allow"
    return granted(state, check.run)


def reads_environment(own: Collection[str], text: str) -> bool:
    """Whether text names a variable that is not the task's own, and would be filled in."""
    return not names_in(text) <= set(own)


def leaves_workspace(path: str) -> bool:
    return path.startswith(("/", "~")) or "$" in path or "://" in path or ".." in path.split("/")


def _is_local(url: str) -> bool:
    host = url.partition("://")[2].partition("/")[0]
    return "@" not in host and host.partition(":")[0] in ("127.0.0.1", "localhost")


def runs_once(state: TaskState, action: Action) -> bool:
    """A new child would start its `once` actions afresh, so it inherits their caution."""
    if action.once or action.task is None:
        return action.once
    child = state.library[action.task].spec
    specs = (child, *(written.spec for written in reachable(child, state.library).values()))
    return any(other.once for spec in specs for other in (*spec.plan, *spec.offer))


def would_repeat(state: TaskState, step: str) -> bool:
    """Whether starting this step would repeat a `once` action without permission."""
    # A fork cannot know that its original has not started it, or will not.
    elsewhere = state.origin is not None or step in state.started_in_forks
    if kind_of(step) != "action" or not (state.progress(step).first_start or elsewhere):
        return False
    return not _has_word(state, step) and runs_once(state, state.action(name_of(step)))


def needs_approval(state: TaskState, step: str) -> bool:
    if kind_of(step) != "action" or _has_word(state, step):
        return False
    name = name_of(step)
    ungranted = state.plan is not None and name in state.plan.ungranted
    return state.action(name).approval or (ungranted and name not in state.cleared)


def named_variables(state: TaskState, step: str) -> dict[str, str]:
    """The task's variables that the step's next attempt names, and so an approval covers."""
    action = state.action(name_of(step))
    text = " ".join([stand_in(state, step) or "", *action.commands, str(action.arguments)])
    names = set(re.findall(r"\$\{?(\w+)", text))
    return {name: value for name, value in state.variables.items() if name in names}


def _has_word(state: TaskState, step: str) -> bool:
    progress = state.progress(step)
    if progress.child_waits and stand_in(state, step) is None:
        return True  # The same child goes on, so nothing starts again.
    return step in state.answered and progress.shown in (None, named_variables(state, step))
