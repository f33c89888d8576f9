"""Keeping the work with which an agent cured a criterion, and telling the next one of it."""

from collections.abc import Collection, Iterator, Mapping

from toedac.domain.checks import CheckResult
from toedac.domain.cures import cured
from toedac.domain.events import AgentCured
from toedac.domain.failures import Failure
from toedac.domain.text import first_lines
from toedac.engine.reasoning.reasoner import PastWork
from toedac.engine.recovery.candidates import remember
from toedac.engine.session.context import Context
from toedac.execution.workspace.patches import work_between
from toedac.experience.fixes.ranking import Tier, rank
from toedac.storage.files.decoding import readable

_FILES_NAMED = 30
_LOOKED_UP, _TOLD, _LONGEST_TOLD = 3, 2, 6000


def cures(
    context: Context,
    results: Mapping[str, CheckResult],
    checkpoint: str,
    by_checks: Collection[str],
) -> Iterator[AgentCured]:
    """``by_checks`` are the files that the criteria have just written themselves."""
    journal = context.journal
    for step, ailment in cured(context.state.ailments, results).items():
        for failure in ailment.failures:
            before, now = (
                context.machine.read(key or checkpoint) for key in (failure.workspace, checkpoint)
            )
            files, patch = work_between(
                before, now, by_checks, context.machine.shell(), journal.blob
            )
            if files or ailment.said:
                yield AgentCured(
                    step=step,
                    failure=failure,
                    summary=ailment.said or "",
                    files=files[:_FILES_NAMED],
                    patch=journal.keep(patch.encode()) if patch else None,
                )


def past_work(context: Context) -> tuple[PastWork, ...]:
    """For the criteria that fail now, though only the baseline may have shown that."""
    found: dict[str, tuple[float, PastWork]] = {}
    for failure in _failing(context)[:_LOOKED_UP]:
        for ranked in rank(remember(context, failure)[0]):
            if ranked.tier == Tier.WORK and (memory := ranked.tries[0]).task != context.state.id:
                patch = readable(context.journal.blob(memory.patch)) if memory.patch else ""
                told = PastWork(
                    error=memory.headline,
                    check=memory.command,
                    summary=memory.summary or "",
                    patch=first_lines(patch, _LONGEST_TOLD),
                )
                found.setdefault(told.patch or told.summary, (ranked.score, told))
    return tuple(told for _, told in sorted(found.values(), key=lambda pair: -pair[0])[:_TOLD])


def _failing(context: Context) -> list[Failure]:
    state = context.state
    over = cured(state.ailments, state.survey or {})
    return [a.failures[-1] for step, a in state.ailments.items() if step not in over]
