import csv
import io
from collections import defaultdict

import pytest
from defusedxml import ElementTree

pytestmark = pytest.mark.slow
RIGHT = {"run": "touch ok"}


def by_fix(project):
    return {row["fix"]: row for row in project.json("strategies", "--by", "fix")}


def test_the_weighted_rate_counts_only_first_choices_that_were_drawn(project):
    # The second fix works on every other action, and the third on none.
    fixes = [RIGHT, {"run": "touch $TOEDAC_ACTION"}, {"run": "true"}]
    plan = [
        {"id": f"s{n}", "run": "rm ok" + f" || rm s{n}" * (n % 2), "fixes": fixes}
        for n in range(48)
    ]
    report = project.run(*plan, recovery={"explore": 0.9}, env={"TOEDAC_SEED": "1"})
    outcomes = {e["number"]: e["outcome"] for e in project.events(report, "handling.finished")}
    weights = defaultdict(list)
    for handling in (event["handling"] for event in project.events(report, "decide.chose")):
        if handling["place"] == 1:
            chosen, recovered = handling["chosen"], outcomes[handling["number"]] == "recovered"
            weights[chosen["fix"]["command"]].append((1 / chosen["probability"], recovered))
    rows = by_fix(project)
    assert len(weights) == 3 and 0 < rows["touch $TOEDAC_ACTION"]["weighted_rate"] < 1
    for fix, draws in weights.items():
        row, total = rows[fix], sum(weight for weight, _ in draws)
        rate = sum(weight * recovered for weight, recovered in draws) / total
        assert row["weighted_rate"] == pytest.approx(rate, abs=1e-4)
        assert row["effective_size"] == round(total**2 / sum(w * w for w, _ in draws), 2)
        assert row["weighted_interval"][0] <= row["weighted_rate"] <= row["weighted_interval"][1]
    assert "WEIGHTED" in project.toedac("strategies").stdout


def test_without_exploration_there_is_no_weighted_rate(project):
    project.run(*[{"run": "rm ok", "fixes": [RIGHT, {"run": "true"}]}] * 10)
    [row] = project.json("strategies")
    assert (row["tried"], row["too_few"], row["weighted_rate"]) == (10, False, None)
    assert "too few" not in project.toedac("strategies").stdout


def test_the_cost_to_recover_includes_the_tries_that_failed(project):
    unproven = {"criteria": [{"id": "no", "file": "never"}], "code": 4}
    project.run({"run": "rm ok", "fixes": [{"run": "sleep 0.5"}, RIGHT]}, **unproven)
    rows = by_fix(project)
    slow, right = rows["sleep 0.5"], rows["touch ok"]
    assert (slow["seconds_to_recover"], right["attempts_to_recover"]) == (None, 2)
    assert slow["seconds_per_try"] >= 0.5
    both = slow["seconds_per_try"] + right["seconds_per_try"]
    assert right["seconds_to_recover"] == pytest.approx(both, abs=0.002)
    assert (right["rate"], right["target_rate"]) == (1, 0)
    assert "too few cases" in project.toedac("strategies").stdout


def test_interruptions_are_totalled_by_week(project):
    report = project.run({"run": "rm ok", "fixes": [RIGHT]}, "echo error: odd; test -e x", code=3)
    project.answer(report, "--fix", "touch x")
    project.resume(report)
    project.json("strategies")
    project.sql("UPDATE toedac.experience_records SET at = '2021-01-03T23:00:00Z'")
    table = project.toedac("strategies", "--by", "week", "--plot", "weeks.svg").stdout
    assert table.splitlines()[-1].split() == ["2020-W53", "2", "1", "0.50"]
    assert "Human interruptions by week" in "".join(project.lines("weeks.svg"))


def test_csv_has_every_field_and_no_formula(project):
    project.run({"run": "rm ok", "fixes": [RIGHT]}, project='=SUM(1,"销售")')
    [row] = project.json("strategies", "--by", "project")
    printed = project.toedac("strategies", "--by", "project", "--csv", PYTHONIOENCODING="ascii")
    [line] = csv.DictReader(io.StringIO(printed.stdout))
    assert {name.removesuffix("_low").removesuffix("_high") for name in line} == set(row)
    assert (line["project"], line["weighted_rate"]) == ("'" + row["project"], "")
    assert [float(line["interval_low"]), float(line["interval_high"])] == row["interval"]


def test_a_plot_shows_commands_as_they_are(project):
    project.toedac("strategies", "--plot", "empty.png")
    assert (project.folder / "empty.png").read_bytes().startswith(b"\x89PNG")
    fix = "touch ok $A_^ $B 销售"
    project.run({"run": "rm ok", "fixes": [{"run": fix}]})
    assert project.json("strategies", "--by", "fix", "--plot", "rates.SVG")[0]["fix"] == fix
    assert fix in "".join(ElementTree.parse(project.folder / "rates.SVG").getroot().itertext())


def test_bad_options_are_named(project):
    for arguments, message in (
        (["--plot", "rates.txt"], ".png or .svg"),
        (["--plot", "nowhere/rates.png"], "nowhere/rates.png: No such file"),
        (["--csv", "--json"], "not both"),
        (["--uncured", "--by", "fix"], "takes no --by"),
    ):
        assert message in project.toedac("strategies", *arguments, code=2).stderr
