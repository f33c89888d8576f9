"""Telling when it was an agent's work, and nothing else, that made a criterion pass."""

from collections.abc import Mapping

from toedac.domain.base import Model
from toedac.domain.checks import CheckResult
from toedac.domain.failures import Failure
from toedac.domain.phases import name_of


class Ailment(Model):
    """How a criterion has failed since anything but an agent last worked."""

    failures: tuple[Failure, ...]
    """The first, and the latest if it is another."""
    said: str | None = None
    """What an agent said of its work since the latest; absent if none has worked."""


Ailments = Mapping[str, Ailment]
"""By step."""


def failed(ailments: Ailments, step: str, failure: Failure) -> dict[str, Ailment]:
    earlier = ailments[step].failures if step in ailments else ()
    # An error that is still there keeps its first checkpoint, so that all work on it counts.
    latest = next((f for f in earlier if f.fingerprint == failure.fingerprint), failure)
    failures = (latest,) if not earlier or latest == earlier[0] else (earlier[0], latest)
    return {**ailments, step: Ailment(failures=failures)}


def agent_worked(ailments: Ailments, said: str | None) -> dict[str, Ailment]:
    return {s: a.model_copy(update={"said": said or a.said or ""}) for s, a in ailments.items()}


def cured(ailments: Ailments, results: Mapping[str, CheckResult]) -> dict[str, Ailment]:
    return {
        step: ailment
        for step, ailment in ailments.items()
        if ailment.said is not None and (result := results.get(name_of(step))) and result.proven
    }
