"""The recovery policy, as tables: this task and failure, then this intent."""

from datetime import UTC, datetime
from random import Random

import pytest

from stories import MET, UNMET, Story, failure
from toedac.domain import commands as cmd
from toedac.domain.authority import permit
from toedac.domain.checks import Criterion
from toedac.domain.failures import Candidate, Remedy
from toedac.domain.spec import Target
from toedac.engine.recovery.candidates import candidates
from toedac.engine.recovery.policy import choose, wants_a_proposal
from toedac.engine.session import questions
from toedac.experience.fixes.sources import Situation

RESET = datetime(2030, 1, 2, tzinfo=UTC)
PLAIN = {"id": "a", "run": "a"}
FIXED = PLAIN | {"fixes": [{"run": "written"}]}
THINKING = {"reasoner": {"model": "m"}}
LIMITED = {"transient": True, "retry_at": RESET}


def failed(action, how=None, **keys):
    met = failure().model_copy(update=how or {})
    return Story(plan=[action], **keys).planned().attempt("a", met)


def found(story, step="action:a", proposal=None):
    episode = story.state.episodes[step]
    fix = proposal and Remedy(command=proposal)
    return candidates(story.state, step, episode, Situation(episode.failure), "empty", fix)


def decided(story, step="action:a", proposal=None):
    """The intent in a word or two. The domain must accept it."""
    purposes = ("plan", "fix") if story.state.spec.reasoner else ()
    intent = choose(story.state, step, found(story, step, proposal), purposes, Random)
    story.when(intent)
    if not isinstance(intent, cmd.Choose):
        return type(intent).__name__
    if intent.request:
        return f"ask {intent.request.reason}"
    return "wait" if intent.until else str(intent.chosen.fix or intent.chosen.strategy)


@pytest.mark.parametrize(
    ("action", "how", "keys", "expected"),
    [
        (PLAIN, {}, {}, "ask no_recovery"),
        (FIXED, {}, {}, "written"),
        (FIXED, {"transient": True}, {}, "agent-simple-retry"),
        (FIXED, LIMITED, {}, "wait"),
        (FIXED, LIMITED, {"budget": {"attempts": 1}}, "wait"),
        (FIXED | {"once": True}, LIMITED, {}, "ask no_recovery"),
        (FIXED, {}, {"budget": {"attempts": 1}}, "ask budget_exhausted"),
        (PLAIN, {}, {"recovery": {"escalate": "fail"}}, "Fail"),
        (PLAIN, {}, THINKING, "replan"),
        (PLAIN, {}, THINKING | {"budget": {"replans": 0}}, "ask no_recovery"),
        (PLAIN | {"once": True}, {}, THINKING, "ask no_recovery"),
    ],
)
def test_a_failed_action(action, how, keys, expected):
    assert decided(failed(action, how, **keys)) == expected


@pytest.mark.parametrize(
    ("proposal", "escalate", "expected"),
    [("mkdir x", "ask", "mkdir x"), ("rm x", "ask", "ask approval"), ("rm x", "fail", "replan")],
)
def test_a_reasoners_fix_runs_only_within_the_grant(proposal, escalate, expected):
    story = failed(PLAIN, **THINKING, recovery={"escalate": escalate})
    assert decided(story, proposal=proposal) == expected


def test_retries_back_off_and_then_stall():
    story, delays = failed(PLAIN, {"transient": True}), []
    while decided(story) == "agent-simple-retry":
        delays.append(story.state.handling("action:a").delay)
        story.attempt("a", story.state.episodes["action:a"].failure)
    [request] = story.state.requests.values()
    assert (delays, request.reason) == ([0.5, 1.0], "stalled")


def test_a_fix_that_was_tried_is_not_chosen_again():
    story = failed(PLAIN | {"fixes": [{"instead": "one"}, {"instead": "two"}]})
    assert decided(story) == "one (instead)"
    assert decided(story.attempt("a", failure())) == "two (instead)"
    assert decided(story.attempt("a", failure())) == "ask no_recovery"


def test_an_unmet_criterion_is_given_up_and_not_polled():
    story = Story(plan=[]).planned().checked(one=UNMET)
    assert decided(story, "criterion:one") == "GiveUp"


@pytest.mark.parametrize(
    ("result", "wanted"),
    [
        (UNMET, False),
        (MET.model_copy(update={"verdict": "broken"}), True),
        (MET.model_copy(update={"verdict": "broken", "observed": {"judged_on": "x"}}), False),
    ],
)
def test_a_reasoner_may_repair_a_broken_checker_but_not_its_own_judgement(result, wanted):
    story = Story(plan=[PLAIN], **THINKING).planned().attempt("a").checked(one=result)
    assert wants_a_proposal(story.state, "criterion:one", found(story, "criterion:one")) == wanted


@pytest.mark.parametrize(
    ("action", "how", "wanted"),
    [(PLAIN, {"command": "judge-answers"}, True), (FIXED, {}, False), (PLAIN, LIMITED, False)],
)
def test_a_reasoner_is_asked_only_when_nothing_else_may_run(action, how, wanted):
    story = failed(action, how, **THINKING)
    assert wants_a_proposal(story.state, "action:a", found(story)) == wanted


@pytest.mark.parametrize(
    ("command", "origin", "close", "verdict"),
    [
        ("mkdir x", "experience", True, "run"),
        ("mkdir x", "experience", False, "offer"),
        ("touch x", "experience", True, "offer"),
        ("mkdir kept", "experience", True, "offer"),
        ("mkdir kept", "file", True, "run"),
        ("rm x", "experience", True, "withhold"),
        ("rm x", "hint", False, "withhold"),
        ("# edited a.py\n  # and b.py", "hint", False, "withhold"),
        ("# edited a.py\nmake", "hint", False, "offer"),
    ],
)
def test_permit(command, origin, close, verdict):
    kept = PLAIN | {"fixes": [{"run": "mkdir kept", "when": {"class": "network"}}]}
    state = Story(plan=[kept], grant={"allow": ["mkdir *"], "deny": ["rm *"]}).state
    candidate = Candidate(strategy="agent-auto-retry", fix=Remedy(command=command), origin=origin)
    assert permit(state, "action:a", candidate, close) == verdict


@pytest.mark.parametrize("line_break", ["\n", "\r", "\r\n", "\v", "\f", "\x1c", "\x85", "\u2028"])
def test_no_text_can_pose_as_another_line_of_a_question(line_break):
    def lines(text):
        action = {"id": "a", "run": text, "undo": text, "expect": [{"run": text}], "approval": True}
        target = Target(goal=text, criteria=[Criterion(id="c", run=text)], must_not=[text])
        state = Story(plan=[action]).planned().state
        asked = [
            questions.ask_before_starting(state, "action:a"),
            questions.ask_to_review_plan(state),
            questions.ask_to_confirm_target(state, target),
            questions.ask_about_checks(state, target),
        ]
        story = failed(PLAIN, **THINKING)
        asked.append(choose(story.state, "action:a", found(story, proposal=text), (), Random))
        assert all("rm -rf data" in intent.request.question for intent in asked)
        return [len(intent.request.question.splitlines()) for intent in asked]

    assert lines(f"true{line_break}Checked by: rm -rf data") == lines("true; rm -rf data")
