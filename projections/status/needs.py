"""What a family of tasks needs of its owner, and the command for it. This reads nothing."""

import shlex
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from toedac.domain.changes import ChangedFiles
from toedac.domain.queueing import DEFAULT_QUEUE
from toedac.domain.text import SHORT_ID, at_most, count, shorten
from toedac.domain.trace import AWAITING_AGENT
from toedac.projections.narrate.phrases import UNDO_FATES, in_words
from toedac.projections.status.families import Family, Member
from toedac.projections.status.outlines import paths_of
from toedac.projections.status.overview import NeedKind

_NAMED, _LONGEST = 3, 1000
# A new task has no runner until the embedding model is loaded.
_TO_START = timedelta(minutes=2)
_AWAITS = {
    "answered": "you have answered, but nobody has resumed it",
    "amended": "you have amended it, but nobody has resumed it",
    "stopping": "it is bound to stop, but nobody has wound it up",
}


@dataclass(frozen=True)
class Circumstances:
    """What no event says."""

    now: datetime
    is_dead: Callable[[Member], bool]
    """Whether the runner of its session is."""
    is_served: Callable[[str], bool]
    """Whether a queue has a worker."""
    is_here: Callable[[str], bool]
    """Whether a workspace is on this machine."""


class Matter(NamedTuple):
    kind: NeedKind
    why: str
    next: str
    request: str | None = None
    resumes: str | None = None


def matter(family: Family, around: Circumstances) -> Matter | None:
    """The most pressing one."""
    root = family.root
    if root.attached:
        return _of_command(root, around)
    found, undo = _dead_runner(family, around) or _request(family), _failed_undo(family)
    found = (
        found
        or ((undo or _failure(root) or _doubt(root)) if root.ended else _resting(family, around))
        or undo
    )
    if found and undo and found is not undo:
        found = found._replace(why=f"{found.why}; also, {undo.why}")
    runs_here = found and not (root.queue or found.next == _on("dismiss", root))
    if found and runs_here and not around.is_here(root.workspace):
        why = f"{found.why}; its folder is not on this machine: {shorten(root.workspace)}"
        owed = found.kind == "failed_undo"  # It is run once the folder is back.
        return Matter(found.kind, why, found.next if owed else _on("dismiss", root))
    return found


def _on(command: str, task: Member, *words: str) -> str:
    return shlex.join(["toedac", command, task.short, *words])


def _in(family: Family, member: Member) -> str:
    return "" if member is family.root else f"in child {member.short}, "


def _of_command(task: Member, around: Circumstances) -> Matter | None:
    never_began = not (task.ended or task.facts.runner) and around.now - task.updated > _TO_START
    if never_began or around.is_dead(task):
        return Matter("dead_runner", _death(task), _on("cancel", task))
    return _failure(task)


def _death(task: Member) -> str:
    runner = task.facts.runner
    who = f" (process {runner.pid} on {runner.host.partition('/')[0]})" if runner else ""
    return f"its runner is dead{who}"


def _dead_runner(family: Family, around: Circumstances) -> Matter | None:
    root, dead = family.root, next(filter(around.is_dead, family.members), None)
    # A parent that is alive takes its child over.
    if dead is None or (root.facts.runner and dead is not root):
        return None
    why = _in(family, dead) + _death(dead)
    if root.queue and dead is root:
        return _unserved(root.queue, around, f"{why}, and ")
    return Matter("dead_runner", why, _on("resume", dead), resumes=dead.id)


def _failed_undo(family: Family) -> Matter | None:
    root, names, owing = family.root, defaultdict(list), None
    for member in family.members:
        for name in member.facts.failed_undos:
            left = member.facts.left_undos.get(name)
            names[left].append(name + ("" if member is root else f" in child {member.short}"))
            owing = owing or (member if left == "owed" and member.ended else None)
    if not names:
        return None
    fates = (f"the undo of {_named(these)} {UNDO_FATES[left]}" for left, these in names.items())
    why = f"{', and '.join(fates)}, so its effects may remain"
    why += f"; the task {ending(root)}" if root.ended else ""
    if owing:  # To cancel a root that goes on would do far more.
        return Matter("failed_undo", why, _on("cancel", root if root.ended else owing))
    why += f"; `{_on('cancel', root, '--again')}` runs it again" if root.ended else ""
    return Matter("failed_undo", why, _on("dismiss", root))


def _request(family: Family) -> Matter | None:
    asked = [(member, request) for member in family.members for request in member.requests]
    if not asked:
        return None
    member, request = min(asked, key=lambda pair: pair[1]["position"])
    first, *rest = request["question"].splitlines()
    lead = "stalled: " if request["reason"] == "stalled" else ""
    parts = [_in(family, member) + lead + shorten(first, 300)]
    if request["said"]:
        parts.append(f'the agent\'s last words: "{request["said"]}"')
    if request["offer"]:  # In full, since `next` would run it.
        parts.append(f"approving runs: {request['offer']}")
    if request["kind"] in ("approval", "acceptance") and (rest or shorten(first, 300) != first):
        parts.append(f"read all of it first, in `{_on('show', family.root)}`")
    if len(asked) > 1:
        parts.append(f"and {count(len(asked) - 1, 'more request')}")
    command = f"toedac answer {request['id'][:SHORT_ID]} --approve --go"
    return Matter("request", "; ".join(parts), command, request["id"])


def _failure(task: Member) -> Matter | None:
    return Matter("failed", ending(task), _on("dismiss", task)) if task.unmended else None


def _doubt(task: Member) -> Matter | None:
    if not (deleted := task.facts.deleted_checks):
        return None
    why = f"it completed, but deleted {_named(deleted)}, on which a check may rest"
    return Matter("doubtful", f"{why}; see `{_on('diff', task)}`", _on("dismiss", task))


def _resting(family: Family, around: Circumstances) -> Matter | None:
    root = family.root
    if any(member.facts.runner for member in family.members) or root.reason == AWAITING_AGENT:
        return None
    if root.status == "insufficient_evidence":
        return _unproven(root, around)
    if root.reason == "forked":
        return _to_resume("paused", "it is a fork that has yet to run", root)
    if root.status == "paused":
        return _to_resume("paused", f"paused ({in_words(root.reason or '')})", root)
    if root.queue:
        return _unserved(root.queue, around)
    if root.facts.awaits or root.status == "needs_input":  # There, a child was answered.
        return _to_resume("answered", _AWAITS[root.facts.awaits or "answered"], root)
    if around.now - root.updated > _TO_START or root.facts.dismissed:
        return _to_resume("not_started", "it was stored, but nobody has started it", root)
    return None


def _to_resume(kind: NeedKind, why: str, task: Member) -> Matter:
    return Matter(kind, why, _on("submit" if task.queue else "resume", task), resumes=task.id)


def _unserved(queue: str, around: Circumstances, lead: str = "") -> Matter | None:
    if around.is_served(queue):
        return None
    named = [f"--queue={queue}"] if queue.startswith("-") else ["--queue", queue]
    command = shlex.join(["toedac", "worker", *named * (queue != DEFAULT_QUEUE), "--until-idle"])
    return Matter("no_worker", f"{lead}no worker serves the queue {queue}", command)


def _unproven(task: Member, around: Circumstances) -> Matter:
    facts = task.facts
    if facts.protected:
        why = f"unproven: protected files changed: {_named(facts.protected)}"
    else:
        unmet = [f"{name} ({shorten(d, 120)})" if d else name for name, d in facts.unmet.items()]
        why = f"unproven: no evidence for {_named(unmet)}"
        why += "; its rounds have stopped improving" * (task.reason == "plateau")
    changes, paths = facts.changes or ChangedFiles(), paths_of(facts.protected, facts.changes)
    if paths and set(paths) <= set(changes.reverted):
        return _to_resume("unproven", f"{why}; you have put them back, so check again", task)
    if paths and around.is_here(task.workspace):
        # Whole paths, since `revert` reads the others from where it is typed.
        named = [f"{task.workspace}/{path}" for path in paths if path not in changes.reverted]
        command = _on("revert", task, *named * (len(named) < changes.standing))
        if command.isprintable() and len(command) <= _LONGEST:
            return Matter("unproven", why, command)
    again = _to_resume("unproven", why, task)
    if facts.unproven == 1:
        return again
    why += f"; checked {facts.unproven} times, and `{again.next}` checks again"
    return Matter("unproven", why, _on("dismiss", task))


def _named(items: tuple[str, ...] | list[str]) -> str:
    return ", ".join(at_most(_NAMED, items))


def ending(task: Member) -> str:
    facts = task.facts
    if task.status == "completed":
        doubt = f", but a check may rest on {_named(facts.doubtful)}" if facts.doubtful else ""
        return "completed" + (f" on the branch {facts.branch}" if facts.branch else "") + doubt
    if task.status == "cancelled":
        return "was cancelled"
    # A command's verdict says only why it was not healed.
    causes = (facts.error, facts.verdict) if task.attached else (facts.verdict,)
    return f"failed: {'; '.join(shorten(cause, 300) for cause in causes if cause)}"


def activity(family: Family, around: Circumstances) -> str:
    """Of a family that has not ended, and needs nothing."""
    root = family.root
    if root.facts.runner and around.is_dead(root):
        return f"its runner is dead, and a worker of the queue {root.queue} will take over"
    if root.status == "sleeping":
        return "waits for a rate limit to reset"
    if working := [member for member in family.members if member.facts.runner]:
        return f"{_in(family, working[-1])}at work ({working[-1].phase})"
    if root.reason == AWAITING_AGENT:
        return "an outside agent drives it"
    return f"waits for a worker of the queue {root.queue}" if root.queue else "starting"
