"""Labels, comparisons, and the failures that have no cure."""

import csv
import io
import re
from datetime import UTC, datetime, time, timedelta

import pytest

from serving import serving
from toedac import BadInput
from toedac.projections.points import moment

MAKE = {"run": "cat made", "fixes": [{"run": "touch made"}]}


def run(project, *plan, label=None, **keys):
    file = project.folder / project.task(*plan, **keys)
    return project.client().run(file, label=label)


def teach(project, report, verdict="fix", **word):
    project.client().answer(report.requests[0].id, verdict, **word)
    return project.client().resume(report.id)


def flaky(name, error):
    return {"run": f"test -e {name} || {{ echo 'error: {error}'; exit 1; }}"}


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        *(("4w", 672), ("3 weeks", 504), ("2 days ago", 48), ("1h30m", 1.5), ("now", 0)),
        *(("An hour ago", 1), ("1 week, 2 days and 3 hours", 219), ("2 months", 1440)),
    ],
)
def test_a_duration_is_read_as_that_long_ago(text, hours):
    earliest = datetime.now(UTC)
    assert earliest <= moment("--since", text) + timedelta(hours=hours) <= datetime.now(UTC)


def test_yesterday_is_a_local_day():
    day = moment("", "today").astimezone().date() - timedelta(days=1)
    assert moment("", "Yesterday 9:30") == datetime.combine(day, time(9, 30)).astimezone()
    assert moment("", "yesterday") == datetime.combine(day, time()).astimezone()


@pytest.mark.parametrize(
    "text", ["", "ago", "3", "3M", "-2d", "3 weks", "2 days and", "25:00", "9" * 40 + "w", "a"]
)
def test_a_bad_time_is_refused_with_examples(text):
    with pytest.raises(BadInput, match=r"--until takes a time, such as .*3 weeks"):
        moment("--until", text)


@pytest.mark.slow
def test_a_label_passes_to_children_and_forks_but_not_to_a_follow_up(project, tmp_path):
    client = project.client()
    child = project.task("true", name="child.json")
    report = project.json("run", project.task({"task": child}), "--label", " 新 image ")
    client.fork(report["id"], report["version"], tmp_path / "fork")
    assert [task.label for task in client.tasks()] == ["新 image"] * 3
    assert re.search("label +新 image", project.toedac("show", report["id"]).stdout)
    assert "新 image" in project.toedac("list").stdout
    assert client.continue_thread(report["id"], "More", checks=["true"]).label is None
    assert client.continue_thread(report["id"], "More", checks=[":"], label="b").label == "b"
    token = "ghp_" + "a1B2c3" * 6
    assert token not in client.submit(project.folder / child, label=f"with {token}").label
    for bad in ("", " ", "a\nb", "\x1b[0m", "x" * 81):
        with pytest.raises(BadInput, match="a label is one line"):
            client.create(project.folder / child, label=bad)
    assert "a label" in project.toedac("exec", "--label", "", "--", "touch", "ran", code=2).stderr
    assert not project.exists("ran")


@pytest.mark.slow
def test_a_change_is_measured_by_label_and_by_time_through_every_door(project):
    client = project.client()
    steps = [{"run": "rm ok", "fixes": [{"run": "touch ok"}]}] * 10
    useless = [{"run": "cat absent", "fixes": [{"run": f": {n}"} for n in range(10)]}]
    run(project, *useless, label="old", budget={"attempts": 11}, recovery={"escalate": "fail"})
    changed = datetime.now(UTC)
    run(project, *steps, label="new")
    teach(project, run(project, flaky("ok", "not ready")), fix="touch ok")

    rows = client.strategies(by="label", sort="best")
    told = [(row.label, row.recovered, row.tried) for row in rows]
    assert told == [("new", 10, 10), ("", 1, 1), ("old", 0, 10)]
    assert [row.label for row in client.strategies(by="label", until=changed)] == ["old"]
    assert [row.tried for row in client.strategies(by="fix") if row.fix == "touch ok"] == [10, 1]
    [one] = [row for row in client.strategies(by="command") if row.command == "touch ok"]
    assert (one.tried, one.interruptions, len(one.classes)) == (11, 1, 2)
    assert one.strategies == ["agent-auto-retry", "human-interrupt"]

    by_label = client.compare_strategies(labels=["old", "new"])
    [row] = by_label.rows
    assert (row.difference, row.verdict) == (1, "better")
    assert row.interval == pytest.approx((0.6075, 1), abs=2e-4)
    assert client.compare_strategies(labels=["new", "old"]).rows[0].verdict == "worse"
    overall = {
        each.measure: (each.before.successes, each.after.successes, each.after.cases)
        for each in client.compare_strategies(at=changed).overall
    }
    assert overall == {
        **{"completed": (0, 2, 2), "unaided": (0, 1, 2)},
        **{"no_failure": (0, 0, 2), "recovered": (0, 11, 11)},
    }
    said = project.toedac("strategies", "--compare-at", changed.isoformat()).stdout
    assert "not established: too few cases" in said and "is no experiment" in said
    said = project.toedac("strategies", "--by", "label").stdout
    assert re.search(r"\+100 \(\+61 to \+100\) +better", said)

    for wanted, message in (
        ({"at": "1h", "since": "1d", "until": "2d"}, "the range is empty"),
        ({"at": "2d", "since": "1d"}, "nothing is before"),
        ({"at": "2999-01-01"}, "in the future"),
        ({"labels": ["old", "neww"]}, 'did you mean "new"'),
        ({"labels": ["old", "old"]}, "two different labels"),
        ({"at": "1h", "by": "day"}, "cannot be split by day"),
        ({}, "either a time or two labels"),
    ):
        with pytest.raises(BadInput, match=message):
            client.compare_strategies(**wanted)

    project.sql("UPDATE toedac.experience_records SET at = '2021-01-03T23:00Z' WHERE NOT helped")
    assert client.strategies(by="day", label="old")[0].day == "2021-01-03"
    with serving(project) as served:
        browser = served.client(follow_redirects=True)
        browser.get(served.link)

        def sheet(page):
            [link] = re.findall(r'id="csv"[^>]* href="([^"]+)"', browser.get(page).text)
            return list(csv.DictReader(io.StringIO(browser.get(link.replace("&amp;", "&")).text)))

        form = "failure_class=&project=&label=&since=&until="
        assert len(sheet(f"/strategies?by=label&sort=best&{form}")) == 3
        [line] = sheet("/strategies?by=day&until=1+year")
        assert (line["day"], line["tried"]) == ("2021-01-03", "10")
        assert sheet("/strategies/comparison")[-1]["established"] == "True"
        assert [line["error"][:11] for line in sheet("/strategies/uncured")] == ["cat: absent"]
        plain = browser.get("/api/v1/strategies.csv")
        assert browser.get(f"/api/v1/strategies.csv?by=&sort=&{form}").text == plain.text
        got = browser.get("/api/v1/strategies/comparison?before=old&after=new").json()
        assert got == by_label.model_dump(mode="json")
        page = browser.get("/strategies?by=command&sort=best").text
        link = re.findall(r'href="(/handlings[^"]+)"', page)[0].replace("&amp;", "&")
        assert "11 handlings" in browser.get(link).text


@pytest.mark.slow
def test_failures_are_listed_by_their_cost_until_they_have_a_cure(project):
    client, licence = project.client(), flaky("seat", "no seat is free")
    run(project, MAKE)
    by_hand = run(project, licence)
    project.write("seat")
    assert teach(project, by_hand, "approve").status == "completed"
    (project.folder / "seat").unlink()
    waits = run(project, {"task": project.task(licence, name="child.json")})
    ended = run(project, "sleep 0.3; echo 'fatal: on fire'; false", recovery={"escalate": "fail"})
    project.toedac("exec", "--label", "ci", "--", "sh", "-c", "echo error: no route; false", code=1)

    first, *others = client.uncured()
    assert (first.error, first.task) == ("error: no seat is free", waits.children[0])
    assert (first.questions, first.episodes, first.tasks, first.waiting) == (2, 2, 2, 1)
    assert client.timeline(first.task)[first.version - 1].type == "failure.recorded"
    assert {each.error for each in others} == {"fatal: on fire", "error: no route"}
    assert next(each.seconds for each in others if each.task == ended.id) >= 0.3
    assert [each.error for each in client.uncured(label="ci")] == ["error: no route"]
    assert f"toedac show {first.task[:8]} --at" in project.toedac("strategies", "--uncured").stdout

    teach(project, waits, fix="touch seat")
    assert client.uncured() == others
    [(record,)] = project.sql("SELECT id FROM toedac.v_handlings WHERE fix = 'touch seat'")
    project.toedac("experience", "retract", record)
    assert client.uncured()[0].fingerprint == first.fingerprint
