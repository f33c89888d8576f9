import json
from datetime import UTC, datetime

import pytest

from scripted import Delay, Hangup, HttpError, Refusal, ScriptedEndpoint, plan
from toedac.domain.checks import Check, Criterion
from toedac.domain.helpers import ReasonerSpec, Usage
from toedac.domain.plan import Action
from toedac.domain.spec import Target
from toedac.engine.reasoning.reasoner import Brief, PlanProposal
from toedac.reasoners import reasoner_for
from toedac.reasoners.remote import DecideReply, DecideRequest
from toedac.schemas import descriptions

PAGE = Criterion(id="page", file="page.html", timeout=5)
BRIEF = Brief(purpose="plan", task="t", target=Target(goal="建页面", criteria=(PAGE,)))
ACTIONS = [{"id": "build", "run": "make"}]


def ask(answer, **settings):
    with ScriptedEndpoint(answer) as endpoint:
        reply = reasoner_for(ReasonerSpec(**endpoint.spec, **settings)).ask(BRIEF)
    [call] = endpoint.calls
    return reply, call


def test_the_request_has_the_four_keys_and_the_token(monkeypatch):
    monkeypatch.setenv("DECIDE_TOKEN", "made-up-token")
    reply, call = ask(plan("make"), key="DECIDE_TOKEN")
    assert [call.body[key] for key in ("observations", "estimate", "experience")] == [[], None, []]
    assert DecideRequest.model_validate(call.body).target == BRIEF.target
    assert call.headers["authorization"] == "Bearer made-up-token"
    assert (reply.prompt, reply.text) == (call.prompt, json.dumps(plan("make")))


@pytest.mark.parametrize("answer", [{"actions": ACTIONS, "why": "?"}, {"plan": ACTIONS}, ACTIONS])
def test_a_plan_has_three_spellings(answer):
    assert ask(answer)[0].proposal == PlanProposal(actions=(Action(id="build", run="make"),))


def test_numbers_and_booleans_are_text_where_text_is_expected():
    answer = '[{"id": 1, "run": true, "timeout": 5, "expect": [{"file": "v", "contains": 1.10}]}]'
    expected = Action(id="1", run="true", timeout=5, expect=(Check(file="v", contains="1.10"),))
    assert ask(answer)[0].proposal.actions == (expected,)


@pytest.mark.parametrize("nested", [False, True])
def test_criteria_can_be_echoed_and_added_to(nested):
    def answer(call):
        criteria = {"criteria": [*call.body["target"]["criteria"], {"id": "more", "run": "lint"}]}
        return {"actions": ACTIONS} | (
            {"target": call.body["target"] | criteria} if nested else criteria
        )

    assert ask(answer)[0].proposal.criteria == (PAGE, Criterion(id="more", run="lint"))


def test_usage_and_the_plan_do_not_spoil_each_other():
    reply, _ = ask({"actions": 1, "usage": {"prompt_tokens": 7, "output_tokens": 2, "usd": 0.5}})
    assert (reply.proposal, reply.usage) == (None, Usage(input_tokens=7, output_tokens=2, usd=0.5))
    reply, _ = ask({"actions": ACTIONS, "usage": {"usd": -1}})
    assert (reply.error, reply.usage) == (None, Usage())


@pytest.mark.parametrize(
    ("answer", "failure_class", "cause"),
    [
        ("<html>", "invalid-output", "invalid JSON"),
        ("null", "invalid-output", "must be keys with values"),
        ({"steps": ACTIONS}, "invalid-output", "actions: is required"),
        ([{"id": "a", "rnu": "make"}], "invalid-output", 'did you mean "run"'),
        (lambda _: "[" * 100_000, "invalid-output", "nested"),
        (lambda _: " " * 5 * 2**20 + "[]", "invalid-output", "limit of 4 MB"),
        (HttpError(429), "rate-limit", "HTTP 429"),
        (HttpError(401), "permission", "HTTP 401"),
        (HttpError(502), "network", "HTTP 502"),
        (Hangup(), "network", "connection failed"),
        (HttpError(307, {"Location": "/other"}), "refusal", "redirect to /other"),
        (Refusal("Not that."), "refusal", "Not that."),
    ],
)
def test_a_failure_has_a_class_and_takes_one_request(answer, failure_class, cause):
    reply, _ = ask(answer)
    assert (reply.proposal, reply.failure_class) == (None, failure_class)
    assert cause in reply.error


def test_a_rate_limit_says_when_it_resets():
    reply, _ = ask(HttpError(429, {"X-RateLimit-Reset": "4102444800"}))
    assert reply.retry_at == datetime(2100, 1, 1, tzinfo=UTC)


def test_a_silent_endpoint_is_a_timeout():
    with ScriptedEndpoint(Delay()) as endpoint:
        reply = reasoner_for(ReasonerSpec(**endpoint.spec, timeout=0.2)).ask(BRIEF)
    assert reply.failure_class == "timeout"


@pytest.mark.parametrize("model", [DecideRequest, DecideReply])
def test_every_published_field_is_described(model):
    assert descriptions(model).keys() == model.model_fields.keys()
