from collections import Counter
from random import Random

import pytest

from toedac.engine.recovery.exploration import chances, draw

pytestmark = pytest.mark.slow
USELESS = [{"run": f"true {number}"} for number in range(10)]
STUCK = {"run": "echo error: stuck; exit 1", "fixes": USELESS}
ALWAYS = {"recovery": {"explore": 1}, "budget": {"attempts": 11}}


def handlings(project, report):
    return [event["handling"] for event in project.events(report, "decide.chose")]


def test_draws_fall_as_often_as_their_probabilities_say():
    probabilities, chance = chances(4, 0.2), Random(1)
    assert probabilities == pytest.approx([0.85, 0.05, 0.05, 0.05])
    counts = Counter(draw(probabilities, chance) for _ in range(20_000))
    assert [counts[place] / 20_000 for place in range(4)] == pytest.approx(probabilities, abs=0.01)


def test_every_candidate_is_recorded_with_its_probability(project):
    report = project.run(STUCK, recovery={"explore": 0.5}, budget={"attempts": 11}, code=3)
    *fixes, asking = handlings(project, report)
    assert len(fixes) == 10
    for left, handling in zip(range(10, 0, -1), fixes, strict=True):
        found = sorted(c["probability"] for c in (handling["chosen"], *handling["others"]))
        assert found == pytest.approx([0.5 / left] * (left - 1) + [0.5 + 0.5 / left])
    assert asking["chosen"]["probability"] == 1
    assert "(drawn at " in project.toedac("timeline", report["id"]).stdout


def test_a_fix_that_needs_approval_is_never_drawn(project):
    project.beside("teacher").run({"run": "cat ok", "fixes": [{"run": "touch ok"}]})
    report = project.run({"run": "cat ok", "fixes": USELESS[:3]}, code=3, **ALWAYS)
    offered = [
        other["probability"]
        for handling in handlings(project, report)
        for other in handling["others"]
        if other["origin"] == "experience"
    ]
    assert (offered, project.exists("ok")) == ([0] * 4, False)


def test_a_seed_fixes_the_draws_across_homes_and_a_resume(project):
    def anew(seed):
        project.sql("DROP SCHEMA IF EXISTS toedac CASCADE")
        project.env["TOEDAC_SEED"] = seed

    anew("7")
    unbroken = project.choices(project.run(STUCK, code=3, **ALWAYS))

    anew("7")
    project.toedac("run", "task.json", code=-9, TOEDAC_FAULT="committed:14")
    before = project.choices(project.latest())
    assert 0 < len(before) < 6
    assert project.choices(project.resume(project.latest(), code=3)) == unbroken

    anew("8")
    assert project.choices(project.run(STUCK, code=3, **ALWAYS)) != unbroken


def test_tasks_under_one_seed_get_draws_of_their_own(project):
    def order(name):
        action = STUCK | {"fixes": [{"run": f"true {name} {number}"} for number in range(6)]}
        report = project.run(action, code=3, env={"TOEDAC_SEED": "7"}, **ALWAYS)
        return [choice[-1] for choice in project.choices(report)]

    assert order("first") != order("second")


def test_a_child_explores_under_a_parent_that_never_waits(project):
    action = {"run": "cat ok", "fixes": [{"run": "touch ok"}, {"run": ": > ok"}]}
    child = project.task(action, name="child.json", recovery={"explore": 1})
    project.run({"task": child}, recovery={"escalate": "fail"})
    assert project.json("strategies")[0]["effective_size"] == 1
