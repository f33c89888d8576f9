"""Target: fix what success is, and the state of the workspace that it starts from."""

from collections.abc import Mapping

from toedac.domain.checkpoint import Checkpoint
from toedac.domain.checks import Check
from toedac.domain.commands import FailPhase, FixTarget, ProposeTarget
from toedac.domain.events import TargetFixed
from toedac.domain.phases import TARGET_STEP
from toedac.domain.text import pack_path
from toedac.engine.outside.moving import on_arrival
from toedac.engine.reasoning.briefs import brief
from toedac.engine.reasoning.consult import reason_in_phase
from toedac.engine.reasoning.reasoner import TargetProposal
from toedac.engine.recovery.failures import failure_of
from toedac.engine.session.context import Context
from toedac.engine.session.questions import ask_to_confirm_target
from toedac.execution.checks.diff import archive, texts_of, unarchive
from toedac.execution.gathering import Gathered, gather_references
from toedac.execution.git import head_of
from toedac.execution.guard import Guarded, guard_for
from toedac.execution.secrets.vault import Unrevealable
from toedac.execution.shell import Shell, Unset


def target(context: Context) -> None:
    def propose(proposal: TargetProposal) -> None:
        context.issue(ProposeTarget(proposal.goal, proposal.criteria))

    if context.state.proposal:
        context.issue(ask_to_confirm_target(context.state, context.state.proposal))
    elif context.state.spec.target.criteria:
        _fix(context)
    else:
        reason_in_phase(context, TARGET_STEP, brief(context, "target"), propose)


def _fix(context: Context) -> None:
    state, shell = context.state, context.machine.shell()
    earlier, came_from = state.baseline, state.came_from
    if earlier is None and state.predecessor:
        other = context.runtime.log.load(state.predecessor).state
        earlier = other.baseline
        if state.spec.outside and other.workspace != state.workspace:
            earlier = other.left.get(state.workspace, earlier)
            came_from = None if state.workspace in other.left else other.workspace
    guard = _guard(context, shell, earlier)
    try:
        shell.folder.stat()
        references = _references(context, shell)
        kept = None if state.trace.accepted else earlier
        checkpoint, meanings = _baseline(context, guard, kept, came_from)
        originals = _originals(context)
    except (OSError, Unset, Unrevealable) as error:
        why = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        failure = failure_of(context, "target-fail", shell.say(why), "read references")
        context.issue(FailPhase(TARGET_STEP, failure))
        return
    digest = context.machine.keep(checkpoint)
    commit, branch = head_of(shell.folder, context.machine.vault.mask)
    context.issue(
        FixTarget(
            digest,
            tuple(references.stored),
            originals=originals,
            essences=meanings,
            commit=commit,
            branch=branch,
            **guard._replace(omissions=references.omissions + guard.omissions)._asdict(),
        )
    )


def _guard(context: Context, shell: Shell, earlier: TargetFixed | None) -> Guarded:
    """Its patterns are stored, so no secret is filled in, and any in a file's name is masked."""
    state, vault = context.state, context.machine.vault
    if state.came_from and earlier:  # What the agent has written there is no checker.
        return Guarded(earlier.checkers, earlier.watched, earlier.scripts)
    known = {**shell.environment, **shell.variables}
    variables = {name: value for name, value in known.items() if vault.mask(value) == value}
    sofar = (p for each in (earlier, state.heritage) if each for p in each.checkers)
    before = [context.machine.workspace.path(pattern) for pattern in sofar]
    kept = state.heritage.criteria.values() if state.heritage else ()
    pinned: dict[Check, Mapping[str, str]] = {each.criterion: each.inputs for each in kept}
    look = shell.watch.glancing()
    found = guard_for(state.spec, state.library, shell.folder, variables, before, pinned, look)
    return Guarded(*(tuple(vault.mask(pack_path(p)) for p in patterns) for patterns in found))


def _references(context: Context, shell: Shell) -> Gathered:
    state = context.state
    try:
        return gather_references(state.spec.target.references, shell)
    except FileNotFoundError:
        if state.left and state.baseline:  # A worktree lacks what git does not track.
            return Gathered(shell, "reference", list(state.baseline.references))
        raise


def _baseline(
    context: Context, guard: Guarded, earlier: TargetFixed | None, came_from: str | None
) -> tuple[Checkpoint, dict[str, str]]:
    """With the essence of each manifest that is a checker."""
    state, walker = context.state, context.machine.workspace
    walker.guard(state.spec.target.protect, guard.checkers, guard.watched)
    now = context.machine.checkpoint(opening=True)
    if earlier is None and not guard.checkers:
        return now, {}
    from toedac.execution.guard.changes import compare, essences

    meanings = essences(walker, now.files, guard.scripts) if guard.checkers else {}
    if earlier is None:
        return now, meanings
    # Neither an amendment nor a new child may whitewash a change to a file that stays protected.
    then = context.machine.manifest_in(earlier.workspace)
    if came_from:
        first = on_arrival(context.runtime.log, state, walker, came_from, then, now.files)
    else:
        changed = compare(walker, earlier, then, now.files, state.delegated)
        # A change that was only to be named still is, but never comes to block in hindsight.
        doubts = (key for key in changed.doubtful if not walker.protects(walker.path(key)))
        first = {key: then.get(key, "") for key in (*changed.protected, *doubts)}
    meanings = {key: essence for key, essence in meanings.items() if key not in first}
    meanings |= {key: earlier.essences[key] for key in first if key in earlier.essences}
    return now.model_copy(update={"guarded": first}), meanings


def _originals(context: Context) -> str | None:
    state = context.state
    patterns = sorted(
        {criterion.diff for criterion in state.spec.target.criteria if criterion.diff}
    )
    earlier = state.baseline.originals if state.baseline else None
    if not patterns or (earlier and unarchive(context.journal.blob(earlier))[0] == patterns):
        return earlier if patterns else None
    texts = texts_of(
        context.machine.workspace,
        context.machine.workspace.manifest(),
        patterns,
        context.machine.shell(),
    )
    return context.journal.keep(archive(patterns, texts))
