"""Past handlings as `recall` shows them: a match for each fix, and another for its hints."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from pydantic import AwareDatetime

from toedac.domain.base import Model
from toedac.domain.failures import Lookup, Outcome, Strategy
from toedac.experience.diagnosis import analyse
from toedac.experience.fixes.ranking import Ranked, Tier, rank
from toedac.experience.fixes.record import clearings, counted, recoveries
from toedac.experience.fixes.sources import Situation
from toedac.experience.search.memories import Memory
from toedac.experience.search.terms import term, words
from toedac.experience.trials.results import TrialResult
from toedac.storage.files.decoding import readable

_EXAMPLES, _WORDS = 3, 4
_IN_TRIALS = {"trial_tried", "trial_recovered"}


@dataclass(frozen=True)
class Question:
    target: str = ""
    error: str = ""
    failure_class: str | None = None
    limit: int = 5
    min_score: float | None = None
    command: str = ""
    workspace: str | None = None
    """Where it failed. Remedies read its files, so without one there are none."""


class Example(Model):
    """One handling, and the point in history at which it was chosen; or a case of a trial."""

    id: str
    """Its record's. Empty for a case of a trial."""
    task: str
    version: int
    at: AwareDatetime
    project: str
    target: str
    error: str
    outcome: Outcome
    similarity: float
    failure_version: int | None = None
    """The event that recorded the failure."""


class Match(Model):
    """A fix, with how it did on failures like the one asked about."""

    score: float
    similarity: float
    why: str
    """What the nearest of those failures has in common with it."""
    failure_class: str
    strategy: Strategy
    fix: str
    """Empty for a retry or an approval, which run no command."""
    instead: bool
    source: str
    trusted: bool
    tried: int
    recovered: int
    examples: tuple[Example, ...]
    """The nearest, then the latest."""
    cleared: int = 0
    """How many of the tries made their error go away, whether or not the step then passed."""
    template: str | None = None
    """The id of the template that gave the fix. The counts are then that template's."""
    summary: str | None = None
    """What an agent said of the work with which it cured such a failure."""
    patch: str | None = None
    """That work, as a unified diff. It is data: read it before you use any of it."""
    check: str | None = None
    """The check that proved it."""
    trial_tried: int = 0
    """On how many past failures trials have tried it. `tried` leaves those out."""
    trial_recovered: int = 0


class Diagnosed(Model):
    """What the error says."""

    failure_class: str
    cause: str
    """The line that says what went wrong."""
    subjects: tuple[str, ...]
    """The things that it is about, such as a missing module."""


class SuggestedRemedy(Model):
    """A fix that needs no experience, with how it has done on any failure."""

    id: str
    fix: str
    instead: bool
    why: str
    unattended: bool
    """Whether the engine would run it if the grant covered it. If not, it would only offer it."""
    tried: int
    cleared: int
    recovered: int
    trial_tried: int = 0
    """On how many past failures trials have tried it. `tried` leaves those out."""
    trial_recovered: int = 0


class Recall(Model):
    matches: tuple[Match, ...]
    """The best first, in the order in which the engine would take them."""
    lookup: Lookup
    withheld: int = 0
    """How many fixes are left out because they name a thing from another error."""
    retry_at: AwareDatetime | None = None
    """When the error says that its rate limit resets. The engine would wait until then."""
    diagnosis: Diagnosed | None = None
    """Absent if no error was given."""
    remedies: tuple[SuggestedRemedy, ...] = ()
    """The best first."""


def answer(
    found: Situation,
    asked: Question,
    lookup: Lookup,
    weights: Mapping[int, float],
    blob: Callable[[str], bytes],
) -> Recall:
    failure, least = found.failure, asked.min_score
    remedies = [each for each in found.rendered if each.origin == "remedy"]
    ranked = rank(replace(found, rendered=found.rendered[len(remedies) :]))
    if least is None:
        shown = [each for each in ranked if each.tier != Tier.ELSEWHERE]
    else:
        shown = [each for each in ranked if round(each.score, 3) >= least]
    withheld = [sum(each.tier == Tier.ELSEWHERE for each in part) for part in (ranked, shown)]
    diagnosis = analyse(failure.error, failure.command)
    told = Diagnosed(
        failure_class=failure.failure_class,
        cause=diagnosis.cause,
        subjects=tuple(dict.fromkeys(subject.text for subject in diagnosis.subjects)),
    )
    apart = Situation(failure, rendered=remedies, vouched=found.vouched, trials=found.trials)
    suggested = rank(apart) if remedies else ()
    return Recall(
        matches=matches(shown, asked.limit, weights, blob),
        lookup=lookup,
        withheld=withheld[0] - withheld[1],
        retry_at=failure.retry_at,
        diagnosis=told if failure.error else None,
        remedies=tuple(_remedy(each) for each in suggested if each.candidate.origin == "remedy"),
    )


def matches(
    ranked: Sequence[Ranked],
    limit: int,
    weights: Mapping[int, float],
    blob: Callable[[str], bytes] | None = None,
) -> tuple[Match, ...]:
    """``weights`` are those of the query's terms. No score is above the one before it."""
    known = (each for each in ranked if each.tries or (each.cured and each.candidate.fix))
    shown = [each for each in known if each.candidate.origin != "remedy"][:limit]
    scores = accumulate((round(each.score, 3) for each in shown), min)
    return tuple(
        _match(each, score, weights, blob) if each.tries else _found_by_trials(each, score)
        for each, score in zip(shown, scores, strict=True)
    )


def _found_by_trials(ranked: Ranked, score: float) -> Match:
    candidate, fix = ranked.candidate, ranked.candidate.fix
    assert fix
    return Match(
        **candidate.model_dump(include={"strategy", "tried", "recovered", *_IN_TRIALS}),
        score=score,
        similarity=1.0,
        why="the same fingerprint",
        failure_class=ranked.cured[0].failure_class,
        fix=fix.command,
        instead=fix.kind == "instead",
        source="verified",
        trusted=True,
        examples=tuple(map(_case, ranked.cured[:_EXAMPLES])),
    )


def _match(
    ranked: Ranked, score: float, weights: Mapping[int, float], blob: Callable[[str], bytes] | None
) -> Match:
    near, candidate = counted(ranked.tries), ranked.candidate
    best, fix = max(near, key=lambda memory: memory.similarity), candidate.fix
    examples = [best, *(memory for memory in near[:_EXAMPLES] if memory is not best)]
    elsewhere = "; but the fix names a thing from another error" * (ranked.tier == Tier.ELSEWHERE)
    return Match(
        **candidate.model_dump(include=_IN_TRIALS),
        score=score,
        similarity=best.similarity,
        why=candidate.why or _why(best, weights) + elsewhere,
        failure_class=best.failure_class,
        strategy=best.strategy,
        fix=fix.command if fix else "",
        instead=fix is not None and fix.kind == "instead",
        source=best.source,
        trusted=best.trusted,
        tried=len(near),
        recovered=recoveries(near),
        examples=tuple(map(_example, examples[:_EXAMPLES])),
        cleared=clearings(near),
        template=candidate.rule if candidate.origin == "template" else None,
        summary=best.summary,
        patch=readable(blob(best.patch)) if blob and best.patch else None,
        check=None if best.summary is None else best.command,
    )


def _remedy(ranked: Ranked) -> SuggestedRemedy:
    candidate, fix = ranked.candidate, ranked.candidate.fix
    return SuggestedRemedy(
        **candidate.model_dump(include={"why", "tried", "cleared", "recovered", *_IN_TRIALS}),
        id=candidate.rule or "",
        fix=fix.command if fix else "",
        instead=fix is not None and fix.kind == "instead",
        unattended=ranked.tier == Tier.CLOSE,
    )


def _why(memory: Memory, weights: Mapping[int, float]) -> str:
    lines, all_words, meaning, goal, *_ = memory.likeness
    shared = [word for word in words(memory.headline) if term(word) in weights]
    rarest = ", ".join(sorted(shared, key=lambda word: -weights[term(word)])[:_WORDS])
    figures = {"error lines": lines, "all words": all_words, "meaning": meaning, "goal": goal}
    alike = ", ".join(f"{name} {value:.2f}" for name, value in figures.items() if value is not None)
    reasons = (
        "the same fingerprint" * memory.same_fingerprint,
        rarest and f"shares {rarest}",
        alike and f"alike in {alike}",
        "but its class or the names in it differ" * memory.look_alike,
    )
    return "; ".join(filter(None, reasons)) or "the same class"


def _example(memory: Memory) -> Example:
    fields = {name: getattr(memory, name) for name in Example.model_fields.keys() - {"error"}}
    return Example(error=memory.headline, **fields)


def _case(result: TrialResult) -> Example:
    where = {name: getattr(result, name) for name in ("task", "version", "at", "project", "target")}
    cured = {"outcome": "recovered", "similarity": 1.0, "failure_version": result.version}
    return Example.model_validate(where | cured | {"id": "", "error": result.headline})
