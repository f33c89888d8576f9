"""An agent goes on: after a turn that ends badly, an outage or a limit, and while it progresses."""

from datetime import timedelta
from random import Random

import pytest

from harness import outcome
from stories import HASH, PROCESS, UNMET, Story, failure
from toedac.domain import commands as cmd
from toedac.domain.turns import on_duty
from toedac.engine.recovery.candidates import candidates
from toedac.engine.recovery.policy import choose
from toedac.experience.diagnosis.masks import calm
from toedac.experience.fixes.sources import Situation

STEP = "action:agent"
DONE = [{"id": "done", "file": "done"}]
ONE = {"goal": "g", "criteria": [{"id": "one", "run": "x"}]}


def working(agent):
    return Story(plan=[], agent=agent, target=ONE).planned()


def turn(story, outage, hours=None, at=None):
    """A turn that meets an outage. Gives who took it, and what is decided."""
    state = story.state
    key, place = state.next_key(state.action("agent")), on_duty(state, "agent", at or state.at)
    story.when(cmd.StartAttempt(key, PROCESS, prompt=HASH, fallback=place or None))
    how = {"outage": outage, "retry_at": hours and state.at + timedelta(hours=hours)}
    said = cmd.Turn(conversation=f"talk{place}")
    story.when(cmd.FinishAttempt(key, 1, 1, failure=failure().model_copy(update=how), turn=said))
    episode = story.state.episodes[STEP]
    found = candidates(story.state, STEP, episode, Situation(episode.failure), "empty")
    intent, now = choose(story.state, STEP, found, (), Random), story.state.at
    story.when(intent)
    return place, "ask" if intent.request else round((intent.until - now).total_seconds())


def test_an_outage_is_waited_out_for_minutes_and_spends_no_attempt():
    story = working("claude")
    waits = [turn(story, "fault")[1] for _ in range(13)]
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 300, "ask"]
    assert story.state.episodes[STEP].attempts == 1


@pytest.mark.parametrize("outage", ["spent", "no-model"])
def test_what_no_wait_cures_is_asked_about_at_once(outage):
    assert turn(working("claude"), outage) == (0, "ask")


def test_a_fallback_takes_over_until_the_first_limit_passes():
    story = working({"name": "claude", "fallback": "codex"})
    assert turn(story, "fault") == (0, 1)
    assert turn(story, "limit", hours=2) == (0, 0)
    place, wait = turn(story, "limit", hours=5)
    assert (place, round(wait / 3600)) == (1, 2)
    assert turn(story, "fault", at=story.state.at + timedelta(seconds=wait))[0] == 0
    assert [talk.id for talk in story.state.focus.conversations.values()] == ["talk1", "talk0"]


def test_a_fallback_that_cannot_work_leaves_the_first_limit_to_be_waited_for():
    story = working({"name": "claude", "fallback": "codex"})
    turn(story, "limit", hours=2)
    assert round(turn(story, "spent")[1] / 3600) == 2


@pytest.mark.parametrize(
    ("errors", "files", "repeats"),
    [("abcd", "1234", 1), ("aaa", "123", 3), ("abc", "111", 3), ("abab", "1212", 3)],
)
def test_progress_is_a_new_error_with_new_files(errors, files, repeats):
    story = working("claude")
    for error, digit in zip(errors, files, strict=True):
        met = failure().model_copy(update={"wording": error, "workspace": digit * 64})
        story.when(cmd.CheckTarget(story.state.target_version, HASH, {"one": UNMET}, {"one": met}))
    assert story.state.episodes["criterion:one"].repeats == repeats


def test_times_and_seeds_are_no_new_error_but_another_file_is():
    error = "src/{}.html is missing\nseed {} at 10:00:{}\n1 failed in 0.{}s".format
    assert calm(error("a", 1, 11, 1)) == calm(error("a", 2, 22, 2)) != calm(error("b", 2, 22, 2))


@pytest.mark.slow
def test_turns_that_hang_or_crash_are_checked_and_go_on_while_they_progress(project):
    pages = "for p in a b c d; do ls src/$p.txt >/dev/null || exit; done"
    work = """mkdir -p src; case $TOEDAC_ROUND in
        1) touch src/a.txt; exec sleep 9987;; 2) touch src/b.txt; kill -9 $$;;
        3) touch src/c.txt;; *) touch src/d.txt; exit 1;; esac"""
    agent = {"command": work, "idle": "500ms"}
    report = project.run(criteria=[{"id": "pages", "run": pages}], agent=agent)
    assert "idle" in project.events(report, "failure.recorded")[0]["failure"]["headline"]
    assert project.processes("sleep 9987") == []


@pytest.mark.slow
def test_the_criteria_run_before_more_time_is_asked_for(project):
    agent = {"command": "touch done; exec sleep 99"}
    child = project.task(name="child.json", criteria=DONE, agent=agent)
    report = project.run({"task": child}, criteria=DONE, budget={"time": 3})
    assert outcome(report) == ("completed", "criteria_met")


@pytest.mark.slow
def test_a_failed_turn_is_not_vouched_for_by_what_was_met_before(project):
    project.write("done")
    report = project.run(criteria=DONE, agent={"command": "touch a.py; exit 1"}, code=3)
    assert outcome(report) == ("needs_input", "no_recovery")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "nosuchagent > said.txt",
        "touch said.txt; echo 'Invalid API key'; exit 1",
        "touch agent.log nohup.out .agent.history.md; exit 2",
    ],
)
def test_a_turn_that_could_not_run_is_no_progress(project, command):
    report = project.run(criteria=DONE, agent={"command": command}, code=3)
    assert (report["reason"], report["spent"]["rounds"]) == ("no_recovery", 1)


@pytest.mark.slow
def test_a_fallback_is_told_what_was_done(project):
    first = "touch half; echo 'Usage limit reached. Try again in 3 hours.'; exit 1"
    agent = {"command": first, "fallback": {"command": "cat > done"}}
    report = project.run(criteria=DONE, agent=agent, budget={"attempts": 1})
    assert "half (added)" in project.lines("done")
    assert [event.get("fallback") for event in project.events(report, "act.started")] == [None, 1]
