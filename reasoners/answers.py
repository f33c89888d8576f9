"""The small, flat shapes in which a model answers, and how they become proposals."""

import json
import re
from collections import Counter
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from toedac.domain.checks import Check, Criterion
from toedac.domain.errors import suggest
from toedac.domain.failures import Remedy
from toedac.domain.plan import Action, Probe
from toedac.domain.text import clean, map_text
from toedac.domain.validation import Problem
from toedac.engine.reasoning.reasoner import (
    Brief,
    Estimate,
    FixProposal,
    Judgement,
    PlanProposal,
    ProbesProposal,
    Proposal,
    Purpose,
    TargetProposal,
)

SERVICE_START = 30.0
"""Seconds for which a service's expectation is polled."""
_FENCED = re.compile(r"```(?:json)?\s*(\{.*\})\s*```", re.DOTALL | re.IGNORECASE)


class InvalidAnswer(Exception):
    """Says what is wrong in words that the model can act on."""


def _strict(schema: dict[str, Any]) -> None:
    """Strict servers want every key required. A reply may still leave out those with defaults."""
    schema["required"] = list(schema["properties"])
    for part in (schema, *schema["properties"].values()):
        part.pop("default", None)
        part.pop("title", None)


class _Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, json_schema_extra=_strict)


class Test(_Shape):
    kind: Literal["run", "file", "http"]
    value: str
    contains: str | None = None

    def as_keys(self) -> dict[str, Any]:
        return {self.kind: self.value, "contains": self.contains or None}


class NamedTest(Test):
    id: str

    def as_keys(self) -> dict[str, Any]:
        return super().as_keys() | {"id": self.id}


class PlannedStep(_Shape):
    id: str
    run: str
    needs: list[str] | None = None
    service: bool = False
    expect: Test | None = None

    def action(self, brief: Brief) -> Action:
        if not self.run.strip():
            raise InvalidAnswer(f'action "{self.id}" has no command to run')
        return self._placed(Action(id=self.id, run=self.run, service=self.service))

    def _placed(self, action: Action) -> Action:
        expect = action.expect
        if self.expect and self.expect.value.strip():
            within = SERVICE_START if action.service else None
            expect += (Check(**self.expect.as_keys(), within=within),)
        needs = None if self.needs is None else tuple(self.needs)
        return action.model_copy(update={"id": self.id, "needs": needs, "expect": expect})


class StepOrOffer(PlannedStep):
    run: str | None = None  # type: ignore[assignment]
    use: str | None = None
    prompt: str | None = None

    def action(self, brief: Brief) -> Action:
        if bool(self.run) == bool(self.use):
            raise InvalidAnswer(f'action "{self.id}" needs exactly one of run and use')
        if not self.use:
            return super().action(brief)
        offers = offered(brief)
        if (offer := offers.get(self.use)) is None:
            raise InvalidAnswer(f'"{self.use}" was not offered{suggest(self.use, offers)}')
        if offer.kind == "agent" and self.prompt:
            offer = offer.model_copy(update={"prompt": self.prompt})
        return self._placed(offer)


class TargetAnswer(_Shape):
    goal: str
    criteria: list[NamedTest]

    def proposal(self, brief: Brief) -> Proposal:
        criteria = tuple(Criterion(**test.as_keys()) for test in self.criteria)
        return TargetProposal(goal=self.goal, criteria=criteria)


class ObserveAnswer(_Shape):
    probes: list[NamedTest]

    def proposal(self, brief: Brief) -> Proposal:
        return ProbesProposal(probes=tuple(Probe(**test.as_keys()) for test in self.probes))


class EstimateAnswer(_Shape):
    verdict: Literal["go", "observe", "ask"]
    risks: tuple[str, ...] = ()
    question: str | None = None

    def proposal(self, brief: Brief) -> Proposal:
        question = (self.question or "").strip() if self.verdict != "go" else None
        if self.verdict == "ask" and not question:
            raise InvalidAnswer('the verdict "ask" needs a question')
        return Estimate(verdict=self.verdict, risks=self.risks, question=question or None)


class PlanAnswer(_Shape):
    actions: tuple[PlannedStep, ...]
    add_criteria: tuple[NamedTest, ...] = ()

    def proposal(self, brief: Brief) -> Proposal:
        known = brief.target.criteria
        named = (Criterion(**test.as_keys()) for test in self.add_criteria)
        added = tuple(criterion for criterion in named if criterion not in known)
        return PlanProposal(
            actions=tuple(step.action(brief) for step in self.actions),
            criteria=known + added if added else None,
        )


class OfferedPlanAnswer(PlanAnswer):
    actions: tuple[StepOrOffer, ...]


class FixAnswer(_Shape):
    cause: str = ""
    command: str | None
    instead: bool = False

    def proposal(self, brief: Brief) -> Proposal:
        if not (command := (self.command or "").strip()):
            return FixProposal()
        return FixProposal(fix=Remedy(kind="instead" if self.instead else "run", command=command))


class JudgeAnswer(_Shape):
    reason: str
    met: bool

    def proposal(self, brief: Brief) -> Proposal:
        return Judgement(met=self.met, reason=self.reason)


Answer = TargetAnswer | ObserveAnswer | EstimateAnswer | PlanAnswer | FixAnswer | JudgeAnswer
_ANSWERS: dict[Purpose, type[Answer]] = {
    "target": TargetAnswer,
    "observe": ObserveAnswer,
    "estimate": EstimateAnswer,
    "plan": OfferedPlanAnswer,
    "fix": FixAnswer,
    "judge": JudgeAnswer,
}


def offered(brief: Brief) -> dict[str, Action]:
    """Offers by their value, or by their id where the value is shared or too long to repeat."""
    values = [str(offer.agent or offer.task or offer.command) for offer in brief.offers]
    counts = Counter(values)
    return {
        value
        if counts[value] == 1 and len(value) <= 80 and value.isprintable()
        else offer.id: offer
        for value, offer in zip(values, brief.offers, strict=True)
    }


def schema_for(brief: Brief) -> dict[str, Any]:
    plain = brief.purpose == "plan" and not brief.offers
    return (PlanAnswer if plain else _ANSWERS[brief.purpose]).model_json_schema()


def read_answer(text: str, brief: Brief) -> Proposal:
    if not text.lstrip().startswith("{") and (fenced := _FENCED.search(text)):
        text = fenced[1]
    try:
        data = map_text(json.loads(text, strict=False), clean)
    except (ValueError, RecursionError) as error:
        raise InvalidAnswer(f"the reply is not JSON: {error}") from None
    if not isinstance(data, dict):
        raise InvalidAnswer("the reply is not a JSON object")
    try:
        return _ANSWERS[brief.purpose].model_validate(data).proposal(brief)
    except ValidationError as error:
        problems = (Problem(item["loc"], item["msg"]) for item in error.errors()[:5])
        raise InvalidAnswer("; ".join(map(str, problems))) from None
