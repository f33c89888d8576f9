import re

import pytest

from harness import ROOT

PAGE = (ROOT / "docs/sql.md").read_text()


@pytest.mark.slow
def test_the_documented_queries_and_columns_are_real_and_agree_with_strategies(project):
    fixes = [{"run": f"test {n} -le ${{#TOEDAC_ACTION}} && touch $TOEDAC_ACTION"} for n in (3, 0)]
    plan = [{"id": f"n{n}", "run": "cat $TOEDAC_ACTION", "fixes": fixes} for n in range(32)]
    project.run(*plan, recovery={"explore": 0.9}, env={"TOEDAC_SEED": "1"})
    project.toedac("experience", "add", "--target", "t", "--error", "e", "--fix", "hearsay")
    project.toedac("db", "refresh")
    answers = [project.sql(query) for query in re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)]
    assert all(answers)
    rows = project.json("strategies", "--by", "fix")
    assert {fix: rate for _, fix, _, rate in answers[-1]} == pytest.approx(
        {row["fix"]: row["weighted_rate"] for row in rows}, abs=0.001
    )
    assert project.sql("SELECT count(*) FROM toedac.v_handlings") == [
        (sum(row["tried"] for row in rows),)
    ]
    for view, section in re.findall(r"^## (v_\w+)\n(.*?)(?=^## |\Z)", PAGE, re.DOTALL | re.M):
        documented = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|[^|]*", section)))
        real = project.sql(
            f"SELECT column_name FROM information_schema.columns WHERE table_name = '{view}'"
        )
        assert sorted(documented) == sorted(name for (name,) in real)


def test_events_are_always_fresh_whatever_they_hold_and_the_rest_after_a_refresh(project):
    goal = "nul\0 \\u0000 half\ud800 😀"
    report = project.run("true # " + "x" * 20_000, goal=goal)
    assert b"data_blob" in project.stored_bytes()
    rows = project.sql(
        "SELECT type, data #>> '{spec,target,goal}', length(data ->> 'command') > 20000 "
        f"FROM toedac.v_events WHERE stream = '{report['id']}' ORDER BY version"
    )
    assert (len(rows), rows[0][:2]) == (report["version"], ("task.created", report["goal"]))
    assert ("act.started", None, True) in rows
    behind = "SELECT events_behind > 0 FROM toedac.v_freshness"
    assert project.sql(behind) == [(True,), (True,)]
    project.toedac("db", "refresh")
    assert project.sql(behind) == [(False,), (False,)]
    assert project.sql("SELECT id, status FROM toedac.v_tasks") == [(report["id"], "completed")]
