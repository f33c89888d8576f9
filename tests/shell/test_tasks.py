import pytest

pytestmark = pytest.mark.slow
HIDDEN = [{"id": "suite", "run": "false | tee log"}]


def test_a_hidden_failure_stops_a_task_unless_it_or_its_parent_asks_for_posix(project):
    report = project.run("true", criteria=HIDDEN, code=4)
    assert "`false` failed unnoticed" in report["criteria"][0]["detail"]
    child = project.task("true", criteria=HIDDEN, name="child.json")
    assert project.run({"task": child}, criteria=HIDDEN, shell="posix")["status"] == "completed"


def test_outputs_may_have_several_lines_and_nothing_else(project):
    good = {"run": "printf 'A<<E\\na\\nb\\nE\\n' > $TOEDAC_OUTPUT", "outputs": ["A"]}
    report = project.run(good, 'echo "A=$A" | tee seen > $TOEDAC_OUTPUT', code=3)
    assert project.lines("seen") == ["A=a", "b"]
    assert "line 2 of $TOEDAC_OUTPUT is invalid" in report["requests"][0]["question"]
