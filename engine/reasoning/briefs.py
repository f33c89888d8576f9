"""What reasoners and agents are told. Every part has a bound, however long the task has run."""

from collections.abc import Iterable, Mapping
from itertools import islice

from toedac.domain.checks import CheckResult
from toedac.domain.phases import step_for
from toedac.domain.spec import Target
from toedac.domain.state import TaskState
from toedac.domain.text import shorten
from toedac.engine.reasoning.cures import past_work
from toedac.engine.reasoning.reasoner import (
    Brief,
    Estimate,
    FailureBrief,
    Lesson,
    Observation,
    Purpose,
)
from toedac.engine.recovery.candidates import remember
from toedac.engine.session.context import Context
from toedac.experience.fixes.ranking import Tier, rank
from toedac.experience.recall import matches
from toedac.projections.threads import told
from toedac.storage.files.decoding import readable

_FILES, _ITEMS, _LESSONS, _NOTES = 60, 15, 5, 5
_OUTPUT, _ERROR, _REFERENCE = 600, 1500, 2000


def brief(context: Context, purpose: Purpose, failing: str | None = None) -> Brief:
    state = context.state
    paths = sorted(context.machine.workspace.manifest(), key=lambda path: (path.count("/"), path))
    estimate = state.estimate
    return Brief(
        purpose=purpose,
        task=state.id,
        target=(target := bounded_target(state)),
        thread=told(state.heritage),
        inherited=tuple(c.id for c in target.criteria if _is_inherited(state, c.id)),
        files=tuple(shorten(path, 120) for path in paths[:_FILES]),
        variables={
            name: shorten(context.machine.vault.scrub(value))
            for name, value in islice(state.variables.items(), 30)
        },
        notes=tuple(
            shorten(context.machine.vault.mask(note), 2000) for note in state.focus.notes[-_NOTES:]
        ),
        references=_references(context),
        observations=observations(context, state.facts),
        criteria=observations(context, state.survey or {}, _ERROR),
        estimate=Estimate(**estimate.model_dump(exclude={"forecast"})) if estimate else None,
        forecast=estimate.forecast if estimate else None,
        experience=_lessons(context, failing),
        past_work=past_work(context) if purpose in ("plan", "fix") else (),
        actions=_actions(state),
        failure=_trouble(state, failing),
        grant=state.spec.grant,
        offers=state.spec.offers[:_ITEMS],
    )


def bounded_target(state: TaskState) -> Target:
    """Of inherited criteria it holds those that fail, and then the latest."""
    target, survey = state.spec.target, state.survey or {}
    inherited = [c.id for c in reversed(target.criteria) if _is_inherited(state, c.id)]
    inherited.sort(key=lambda name: name not in survey or survey[name].proven)
    hidden = set(inherited[_ITEMS:])
    shown = tuple(criterion for criterion in target.criteria if criterion.id not in hidden)
    return target.model_copy(update={"criteria": shown})


def _is_inherited(state: TaskState, criterion: str) -> bool:
    return state.heritage is not None and not state.heritage.is_own(criterion)


def observations(
    context: Context, results: Mapping[str, CheckResult], length: int = _OUTPUT
) -> tuple[Observation, ...]:
    """Those that are not met come first, and alone have room for much output."""
    found = []
    for name, result in sorted(results.items(), key=lambda pair: pair[1].verdict == "met")[:_ITEMS]:
        logs = (item for item in result.evidence if item.name in ("output", "errors"))
        output = "".join(readable(context.journal.blob(item.hash)[-8 * length :]) for item in logs)
        output = ending(output.strip(), min(length, _OUTPUT) if result.proven else length)
        detail = result.detail if output in result.detail else f"{result.detail}\n{output}"
        found.append(Observation(id=name, status=result.verdict, detail=detail))
    return tuple(found)


def ending(text: str, length: int) -> str:
    return text if len(text) <= length else f"…{text[-length:]}"


def _lessons(context: Context, failing: str | None) -> tuple[Lesson, ...]:
    state = context.state
    if episode := state.episodes.get(failing or ""):
        ranked = rank(remember(context, episode.failure)[0])
        tried = (each for each in ranked if each.tries and each.tier != Tier.ELSEWHERE)
        fixes = [each for each in tried if each.candidate.fix]
        return tuple(
            Lesson(
                error=m.examples[0].error,
                fix=shorten(m.fix, 400),
                tried=m.tried,
                recovered=m.recovered,
                source=m.source,
                cleared=m.cleared,
            )
            for m in matches(fixes, _LESSONS, {})
        )
    likely = state.estimate.forecast.failures if state.estimate else ()
    return tuple(
        Lesson(error=f.headline, fix=shorten(f.fix, 400), tried=f.tried, recovered=f.recovered)
        for f in likely
        if f.fix and f.tried
    )


def _references(context: Context) -> tuple[Observation, ...]:
    baseline, target = context.state.baseline, context.state.spec.target
    stored: Iterable[Observation] = (
        Observation(
            id=item.name,
            status="file",
            detail=readable(context.journal.blob(item.hash)[: 4 * _REFERENCE])[:_REFERENCE],
        )
        for item in (baseline.references if baseline else ())[:_LESSONS]
    )
    links = (
        Observation(id=shorten(url), status="link") for url in target.references if "://" in url
    )
    return (*stored, *islice(links, _LESSONS))


def _actions(state: TaskState) -> tuple[Observation, ...]:
    actions = list(state.graph.actions.values())
    statuses = [state.progress(step_for("action", action.id)).status for action in actions]
    reached = max((i for i, status in enumerate(statuses) if status != "pending"), default=0)
    shown = slice(max(reached - _ITEMS + 5, 0), reached + 5)
    return tuple(
        Observation(id=action.id, status=status, detail=shorten(action.command))
        for action, status in zip(actions[shown], statuses[shown], strict=True)
    )


def _trouble(state: TaskState, step: str | None) -> FailureBrief | None:
    if step is None or (episode := state.episodes.get(step)) is None:
        return None
    return FailureBrief(
        step=step,
        command=episode.failure.command,
        failure_class=episode.failure.failure_class,
        error=ending(episode.failure.error, _ERROR),
        tried=tuple(shorten(str(tried.fix)) for tried in episode.tries[-_ITEMS:] if tried.fix),
    )
