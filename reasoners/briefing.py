"""A brief as text for a model. What the owner did not write is fenced as data."""

from collections.abc import Iterable, Iterator

from toedac.domain.base import format_duration
from toedac.domain.checks import Criterion
from toedac.domain.forecast import Forecast
from toedac.domain.text import fenced
from toedac.engine.reasoning.reasoner import Brief, Observation
from toedac.projections.narrate.phrases import worked
from toedac.reasoners.answers import offered

_PHRASES = {
    "run": "the command `{}` succeeds",
    "file": "the file {} exists",
    "http": "{} answers",
    "contains": "contains '{}'",
}
_MEANINGS = {
    "missing-file": "Such an error means that a directory or file must be created first.",
    "missing-dependency": "Such an error means that a program or package must be installed first.",
    "permission": "Such an error means that a mode or an owner is wrong.",
    "conflict": "Such an error means that a port, lock or name is taken.",
}


def render(brief: Brief) -> str:
    """The question comes last, where a small model heeds it most."""
    parts = [*_background(brief), *_authority(brief), *_target(brief), *_question(brief)]
    return "\n".join(filter(None, parts))


def _background(brief: Brief) -> Iterator[str]:
    yield _data("Earlier tasks of this thread", brief.thread)
    yield _data("Files", [", ".join(brief.files)])
    yield _data("Variables", (f"{name}={value}" for name, value in brief.variables.items()))
    yield _data("References", map(_seen, brief.references))
    yield _data("Observations", map(_seen, brief.observations))
    if brief.forecast:
        yield _data("Similar tasks", _forecast(brief.forecast))
    if brief.estimate:
        yield _data("Risks and open questions", [*brief.estimate.risks, brief.estimate.question])
    yield _data("Actions so far (those that succeeded are kept)", map(_seen, brief.actions))
    yield _data("Last check of the criteria", map(_seen, brief.criteria))
    yield _data(
        "Fixes for similar failures",
        (
            f"`{lesson.fix}` {'reportedly ' * (lesson.source == 'reported')}"
            f"{worked(lesson.tried, lesson.recovered, lesson.cleared)} on: {lesson.error}"
            for lesson in brief.experience
        ),
    )
    yield from (_data("An agent's work on a similar failure", [str(w)]) for w in brief.past_work)


def _authority(brief: Brief) -> Iterator[str]:
    if brief.purpose == "judge":
        return
    grant = brief.grant
    yield _listed("Commands that need no approval", grant.allow)
    yield _listed("Commands that need approval", grant.ask)
    yield _listed("Forbidden commands", grant.deny)
    if grant.sandbox:
        yield _listed("Writable paths", ("the workspace", *grant.writable))
        yield "" if grant.network else "There is no network."
    if brief.purpose == "plan":
        for name, offer in offered(brief).items():
            about = offer.goal or offer.prompt
            yield f'Offer: the {offer.kind} "{name}"' + (f", for: {about}" if about else "")


def _target(brief: Brief) -> Iterator[str]:
    target = brief.target
    yield _listed("Do not change", target.protect)
    yield from (f"Must not: {rule}" for rule in target.must_not)
    yield from (f"The owner says: {note}" for note in brief.notes)
    yield f"Goal: {target.goal}"
    for criterion in target.criteria:
        kept = " (an earlier task proved it; it must still hold)" * (
            criterion.id in brief.inherited
        )
        yield f"Criterion {criterion.id}{kept}: {_condition(criterion)}"


def _question(brief: Brief) -> Iterator[str]:
    if failure := brief.failure:
        yield _data("Fixes that did not help", failure.tried)
        yield _data(
            f"Failure ({failure.failure_class})",
            [f"step: {failure.step}", f"$ {failure.command}", failure.error],
        )
        yield _MEANINGS.get(failure.failure_class, "")
    yield _data("Evidence", map(_seen, brief.evidence))
    if brief.question:
        yield f"Statement: {brief.question}"
    yield _data("Why your previous answer was refused", [brief.feedback])


def _condition(criterion: Criterion) -> str:
    keys = criterion.model_dump(exclude_none=True, exclude={"id", "timeout", "within"})
    return " and ".join(
        _PHRASES.get(key, f"{key}: {{}}").format(value) for key, value in keys.items()
    )


def _forecast(forecast: Forecast) -> Iterator[str]:
    for task in forecast.similar:
        yield f"{task.status} after {format_duration(task.seconds)}: {task.goal}"
    for failure in forecast.failures:
        fix = f"; fixed by `{failure.fix}`" if failure.fix else ""
        yield f"{failure.tasks} met [{failure.failure_class}] {failure.headline}{fix}"


def _seen(observation: Observation) -> str:
    return f"{observation.id} ({observation.status}): {observation.detail}".removesuffix(": ")


def _listed(title: str, items: Iterable[str]) -> str:
    return f"{title}: {text}" if (text := ", ".join(items)) else ""


def _data(title: str, lines: Iterable[str | None]) -> str:
    text = "\n".join(filter(None, lines))
    return f"{title}:\n{fenced(text)}" if text else ""
