"""Target: fix what success is, and the state of the workspace that it starts from."""

from toedac.domain.checkpoint import Checkpoint, changes
from toedac.domain.checks import Attachment
from toedac.domain.commands import FailPhase, FixTarget, ProposeTarget
from toedac.domain.events import TargetFixed
from toedac.domain.phases import TARGET_STEP
from toedac.engine.reasoning.briefs import brief
from toedac.engine.reasoning.consult import reason_in_phase
from toedac.engine.reasoning.reasoner import TargetProposal
from toedac.engine.recovery.failures import failure_of
from toedac.engine.session.context import Context
from toedac.engine.session.questions import ask_to_confirm_target
from toedac.execution.checks.diff import archive, texts_of, unarchive
from toedac.execution.guard import checker_patterns
from toedac.execution.secrets import Unrevealable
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
    earlier = state.baseline
    if earlier is None and state.predecessor:
        earlier = context.runtime.log.load(state.predecessor).state.baseline
    guarded = earlier.checkers if earlier else ()
    checkers = checker_patterns(state.spec, state.library, shell.folder, guarded)
    try:
        shell.folder.stat()
        references = [a for name in state.spec.target.references for a in _store(name, shell)]
        checkpoint = _baseline(context, checkers, earlier)
        originals = _originals(context)
    except (OSError, Unset, Unrevealable) as error:
        why = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        failure = failure_of(context, "target-fail", shell.say(why), "read references")
        context.issue(FailPhase(TARGET_STEP, failure))
        return
    digest = context.journal.keep(checkpoint.encode())
    context.issue(FixTarget(digest, tuple(references), checkers, originals))


def _store(reference: str, shell: Shell) -> list[Attachment]:
    if "://" in reference:
        return []
    files = shell.glob(reference)
    if not files:
        (
            shell.folder / shell.expand(reference)
        ).stat()  # A folder is fine, though it is not stored.
    return [shell.keep_file(path) for path in files]


def _baseline(
    context: Context, checkers: tuple[str, ...], earlier: TargetFixed | None
) -> Checkpoint:
    state, walker = context.state, context.machine.workspace
    walker.guard(state.spec.target.protect, checkers)
    now = context.machine.checkpoint()
    if earlier is None:
        return now
    # Neither an amendment nor a new child may whitewash a change to a file that stays protected.
    then = context.machine.manifest_in(earlier.workspace)
    walker.guard(earlier.protect, earlier.checkers)
    changed = changes(then, now.files)
    tainted = [key for key in changed if walker.protects(walker.path(key), state.delegated)]
    walker.guard(state.spec.target.protect, checkers)
    return now.model_copy(update={"guarded": {key: then.get(key, "") for key in tainted}})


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
