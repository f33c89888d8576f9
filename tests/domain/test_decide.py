import pytest

from stories import (
    AGENT,
    CLAIMED,
    HASH,
    MET,
    OWNER,
    PROCESS,
    UNMET,
    Story,
    choice,
    failure,
    question,
    word,
)
from toedac.domain import commands as cmd
from toedac.domain.errors import Refused, Superseded
from toedac.domain.events import EVENTS
from toedac.domain.failures import Remedy
from toedac.domain.state import TaskState
from toedac.projections.narrate.phrases import TELLERS


def test_evidence_for_every_criterion_completes():
    story = Story().planned().attempt("a").attempt("b").checked()
    assert story.when(cmd.Complete()) == ["task.ended"]
    assert (story.state.status, story.state.reason) == ("completed", "criteria_met")


@pytest.mark.parametrize(
    ("history", "refusal"),
    [
        (lambda s: s.attempt("a").attempt("b"), "one, two"),
        (lambda s: s.checked(two=UNMET), "for two"),
        (lambda s: s.checked(two=CLAIMED), "for two"),
        (lambda s: s.checked().attempt("a"), "since the last action"),
        (lambda s: s.checked().session(), "earlier session"),
        (lambda s: s.checked(changed=("tests/x.py",)), "protected files changed: tests/x.py"),
    ],
)
def test_completion_is_refused_without_evidence(history, refusal):
    story = Story().planned()
    history(story)
    with pytest.raises(Refused, match=refusal):
        story.when(cmd.Complete())


def test_a_target_check_that_drops_a_criterion_is_refused():
    with pytest.raises(Refused, match="every criterion needs a result"):
        Story().planned().when(cmd.CheckTarget(1, HASH, {"one": MET}))


@pytest.mark.parametrize("actor", [AGENT, OWNER])
def test_only_the_engine_takes_evidence(actor):
    with pytest.raises(Refused, match="role may not"):
        Story().planned().when(cmd.CheckTarget(1, HASH, {"one": MET, "two": MET}), actor)


def test_a_target_without_a_criterion_cannot_start():
    with pytest.raises(Refused, match="at least one criterion"):
        Story(target={"goal": "g", "criteria": []})


def test_an_older_session_can_record_nothing():
    story = Story().planned()
    key = story.start("a")
    story.session()
    with pytest.raises(Superseded):
        story.when(cmd.FinishAttempt(key, 1.0, 0), epoch=1)


def test_of_two_runners_that_saw_the_same_session_only_one_takes_over():
    story = Story().planned().session()
    with pytest.raises(Refused, match="another runner"):
        story.when(cmd.StartSession(PROCESS, after=1))


def test_actions_run_in_order_and_only_once():
    story = Story().planned()
    with pytest.raises(Refused, match="needs a first"):
        story.start("b")
    with pytest.raises(Refused, match="is finished"):
        story.attempt("a").start("a")


def test_phases_cannot_be_skipped():
    with pytest.raises(Refused, match="follows Estimate"):
        Story().session().when(cmd.AdoptPlan())


def test_a_once_action_needs_a_word_after_a_failure_and_after_a_crash():
    story = Story().planned().attempt("a").attempt("b", failure())
    with pytest.raises(Refused, match="runs once"):
        story.when(choice("action:b"))
    story.when(question("action:b"))
    story.when(word("approve"), OWNER)
    story.start("b")
    story.session().when(cmd.LoseEffect("action:b", "crash"))
    with pytest.raises(Refused, match="runs once"):
        story.start("b")


@pytest.mark.parametrize("fix", ["written", "mkdir -p out"])
def test_a_written_or_granted_fix_may_be_chosen(fix):
    story = Story().planned().attempt("a", failure())
    assert story.when(choice("action:a", fix)) == ["decide.chose"]


def test_any_other_fix_may_not():
    with pytest.raises(Refused, match="nor the grant"):
        Story().planned().attempt("a", failure()).when(choice("action:a", "mkdir x; rm -r y"))


def test_the_attempt_budget_is_kept():
    story = Story(budget={"attempts": 2}).planned().attempt("a", failure())
    story.when(choice("action:a"))
    with pytest.raises(Refused, match="spent its attempts"):
        story.attempt("a", failure()).when(choice("action:a"))


def test_a_handling_records_its_episode_place_and_outcome():
    story = Story().planned().attempt("a", failure("x"))
    for fingerprint in ("x", "y", None):
        story.when(choice("action:a"))
        story.attempt("a", fingerprint and failure(fingerprint))
    chosen = [r.data.handling for r in story.records if r.type == "decide.chose"]
    first = next(r.version for r in story.records if r.type == "failure.recorded")
    assert [(h.episode, h.place) for h in chosen] == [(first, 1), (first, 2), (first, 3)]
    outcomes = [r.data.outcome for r in story.records if r.type == "handling.finished"]
    assert outcomes == ["unchanged", "changed", "recovered"]


def test_an_agent_cannot_answer_and_an_answer_counts_once():
    story = Story().planned().attempt("a", failure())
    story.when(question("action:a"))
    with pytest.raises(Refused, match="agent role"):
        story.when(word("approve"), AGENT)
    story.when(word("fix", fix=Remedy(command="anything")), OWNER)
    with pytest.raises(Refused, match="closed"):
        story.when(word("approve"), OWNER)


def test_a_runner_cannot_go_to_sleep_on_a_request_that_was_just_answered():
    plan = [{"id": name, "run": name, "needs": []} for name in "ab"]
    story = Story(plan=plan).planned()
    for name in "ab":
        story.attempt(name, failure()).when(question(f"action:{name}", name))
    story.when(word("approve", "a"), OWNER)
    with pytest.raises(Refused, match="just been answered"):
        story.when(cmd.Wait(("a", "b")))


def test_a_cancelled_task_ends_only_after_its_undo():
    story = Story().planned().attempt("a")
    story.when(cmd.Cancel(), OWNER)
    with pytest.raises(Refused, match="undo has yet"):
        story.when(cmd.FinishStopping())


def test_time_between_sessions_is_not_spent():
    story = Story().planned()
    spent = story.state.seconds
    story.records += [None] * 1000  # The story's clock runs one second a record.
    assert story.session().state.seconds == spent


def test_state_survives_json():
    story = Story().planned().attempt("a", failure())
    story.when(question("action:a"))
    stored = story.state.model_dump_json(exclude_none=True)
    assert TaskState.model_validate_json(stored) == story.state


def test_every_task_event_can_be_told():
    others = ("thread.", "experience.", "archive.", "permission.", "trial.")
    assert set(TELLERS) == {e for name, e in EVENTS.items() if not name.startswith(others)}
