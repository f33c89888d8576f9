"""What a reasoner or an agent must not touch, since it decides what a check says.

`trace` follows each check to its files, `roles` tells checkers from what they test, and `changes`
later judges what has changed.
"""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toedac.domain.checks import Check
from toedac.domain.spec import TaskSpec, Written

if TYPE_CHECKING:
    from toedac.execution.guard.trace import Tracer


class Guarded(NamedTuple):
    checkers: tuple[str, ...] = ()
    """Patterns of files that must not change."""
    watched: tuple[str, ...] = ()
    """Patterns of files that may be checkers, or may be the work."""
    scripts: tuple[str, ...] = ()
    """The scripts of package.json that the checks run."""
    omissions: tuple[str, ...] = ()
    """Says so if the checks were not followed to their end."""


def guard_for(
    spec: TaskSpec,
    library: Mapping[str, Written],
    folder: Path,
    variables: Mapping[str, str],
    earlier: Collection[str] = (),
    pinned: Mapping[Check, Mapping[str, str]] | None = None,
    look: Callable[[], None] = lambda: None,
) -> Guarded:
    """Empty if the owner has written all that can run. ``earlier`` are the checkers so far.

    ``pinned`` holds the variables of the checks that have their own.
    """
    specs = (spec, *(written.spec for written in library.values()))
    if not any(
        each.reasoner or each.outside or any(a.agent for a in each.offers) for each in specs
    ):
        return Guarded()
    asked = (text for action in spec.plan if action.agent for text in (action.prompt, action.goal))
    tracer = _tracer(folder, "\n".join(filter(None, (spec.target.goal, *asked))), look)
    tracer.preceded_by((action.run for action in spec.plan if action.run), variables)
    metrics = [stop.metric for stop in (spec.stop, *(a.stop for a in spec.plan)) if stop]
    for check in (*spec.target.criteria, *metrics, *(c for a in spec.plan for c in a.expect)):
        if check.run:
            judged = check.contains is not None or bool(check.file or check.screenshot)
            values = {**variables, **(pinned or {}).get(check, {})}
            tracer.follow(check.run, values, judged, check.bounded or check in metrics)
    checkers, watched = tracer.found.patterns(earlier)
    freed = [pattern for pattern in spec.target.protect if pattern.startswith("!")]
    scripts = tuple(sorted(tracer.found.scripts))
    met = " and ".join(sorted(tracer.found.tree.limits))
    limits = [f"checkers were looked for in only the first {met}; `protect` can name the rest"]
    return Guarded((*checkers, *freed), (*watched, *freed), scripts, tuple(limits * bool(met)))


def scripts_in(command: str, folder: Path) -> list[str]:
    """The files of the workspace that a command executes, as far as its words show."""
    tracer = _tracer(folder, "")
    tracer.follow(command, {})
    return list(dict.fromkeys(tracer.found.ran))


def _tracer(folder: Path, goal: str, look: Callable[[], None] = lambda: None) -> "Tracer":
    # Imported here, so that a task with no agent starts sooner.
    from toedac.execution.guard.findings import Findings
    from toedac.execution.guard.goal import Goal
    from toedac.execution.guard.trace import Tracer
    from toedac.execution.guard.tree import Tree

    return Tracer(Findings(Tree(folder, look), Goal(goal)))
