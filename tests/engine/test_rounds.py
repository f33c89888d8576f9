import pytest

from harness import outcome
from toedac.domain.plan import Stop

NEVER = [{"id": "never", "file": "never"}]
WORK = 'echo "$TOEDAC_ROUND $TOEDAC_ROUND_SECONDS $TOEDAC_IDEMPOTENCY_KEY" >> rounds'


def stop(*values, **more):
    metric = {"run": f"echo {' '.join(map(str, values))} | cut -d' ' -f$TOEDAC_ROUND"}
    return {"metric": metric, "plateau": {"min_gain": 1}, **more}


@pytest.mark.parametrize(
    ("direction", "values", "expected"),
    [
        ("up", [0.1, 0.1], False),
        ("up", [0.1, 0.1, 0.1], True),
        ("up", [0.1, 0.2, 0.3], False),
        ("up", [0.9, 0.5, 0.1], True),
        ("down", [0.9, 0.5, 0.1], False),
        ("up", [0.1, 0.1, 0.5, 0.5], False),
    ],
)
def test_plateau(direction, values, expected):
    policy = Stop(metric={"run": "x"}, direction=direction, plateau={"min_gain": 0.1})
    assert policy.reached_plateau(values) is expected


@pytest.mark.slow
def test_a_plan_repeats_with_a_growing_allowance_until_a_plateau_which_proves_nothing(project):
    once = {"run": "echo x >> once", "once": True}
    report = project.run(
        once, WORK, criteria=NEVER, stop=stop(1, 5, 5.5, 5, round_time="30s"), code=4
    )
    assert outcome(report) == ("insufficient_evidence", "plateau")
    numbers, seconds, keys = zip(*(line.split() for line in project.lines("rounds")), strict=True)
    assert (numbers, seconds) == (("1", "2", "3", "4"), ("30", "60", "120", "240"))
    assert (len(set(keys)), project.lines("once")) == (4, ["x"])
    assert project.resume(report, code=4)["reason"] == "plateau"
    assert len(project.lines("rounds")) == 4


@pytest.mark.slow
def test_rounds_end_when_the_criteria_are_met_or_the_budget_is_spent(project):
    criteria = [{"id": "n", "run": "wc -l < rounds", "at_least": 4}]
    report = project.run(
        WORK, criteria=criteria, stop=stop(2, 4, 6, 8), budget={"rounds": 2}, code=3
    )
    assert (report["reason"], len(project.lines("rounds"))) == ("budget_exhausted", 2)
    project.answer(report, "--budget", "rounds=9")
    assert project.resume(report)["spent"]["rounds"] == 4


def test_after_an_actions_plateau_the_plan_moves_on(project):
    repeated = {"run": WORK, "stop": stop(9, 5, 5, 5, direction="down")}
    project.run(repeated, "cp rounds seen", criteria=[{"id": "c", "file": "seen"}])
    assert len(project.lines("seen")) == 4


def test_an_actions_rounds_end_once_the_criteria_are_met(project):
    criteria = [{"id": "n", "run": "wc -l < rounds", "at_least": 2}]
    project.run({"run": WORK, "stop": stop(2, 4, 6, 8)}, criteria=criteria)
    assert len(project.lines("rounds")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("on_action", [False, True])
def test_no_number_is_a_failed_measurement_not_zero(project, on_action):
    policy = {"stop": stop(1, "nan", 1)}
    action, keys = ({"run": WORK, **policy}, {}) if on_action else (WORK, policy)
    report = project.run(action, criteria=NEVER, code=3, **keys)
    assert "measurement failed" in report["requests"][0]["question"]
    assert [event["value"] for event in project.events(report, "check.measured")] == [1]


@pytest.mark.slow
def test_a_round_that_overruns_its_allowance_is_cut_off_and_measured(project):
    slow = "test $TOEDAC_ROUND = 2 && touch never || sleep 9986"
    report = project.run(slow, criteria=NEVER, stop=stop(1, 2, round_time="100ms"))
    assert (report["spent"]["rounds"], project.processes("sleep 9986")) == (2, [])
