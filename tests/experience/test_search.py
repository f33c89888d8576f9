import json
import random

import pytest

from scripted import ScriptedModel, fix
from toedac.experience.search.vectors import MOST_BEHIND

pytestmark = pytest.mark.slow
WRITE = "echo x > out/page"
DRAW = random.Random(1)


def made_up():
    return "".join(DRAW.choices("bcdfghklmnprst", k=9))


def load(project, rows, **env):
    whole = ({"target": "Do the job", "fix": f"fix {n}", **row} for n, row in enumerate(rows))
    project.write("rows.jsonl", "".join(f"{json.dumps(row)}\n" for row in whole).encode())
    return project.toedac("experience", "import", "rows.jsonl", **env)


def fixes(project, *arguments, **env):
    return [match["fix"] for match in project.json("recall", *arguments, **env)["matches"]]


def counting_model(folder, vocabulary):
    """A real sentence-transformers model that counts words, with a dimension for each."""
    modules = [{"idx": 0, "name": "0", "path": "0_BoW", "type": "sentence_transformers.models.BoW"}]
    folder.write("modules.json", json.dumps(modules))
    folder.write("0_BoW/config.json", json.dumps({"vocab": vocabulary}))
    return str(folder.folder)


def test_a_rare_word_outweighs_boilerplate_and_the_match_is_explained(project):
    frame = "npm ERR! cannot finish the build because the script has stopped in"
    rows = [{"error": f"{frame} {made_up()}"} for _ in range(60)]
    load(project, [{"error": "gyp ERR! cannot find libvips headers", "fix": "right"}, *rows])
    asked = ("--error", f"{frame} sharp\nsharp: cannot find libvips headers", "--min-score", 0)
    best = project.json("recall", *asked)["matches"][0]
    assert best["fix"] == "right"
    assert best["why"].startswith("shares find, libvips, headers")
    assert (
        "why: the same fingerprint" in project.toedac("recall", "--error", rows[3]["error"]).stdout
    )


def test_a_class_with_a_hundredth_of_the_records_still_fills_the_limit(learner):
    rare = [{"error": f"{word}: Permission denied"} for word in "abcdefgh"]
    common = [{"error": f"connection refused by port {n} of {'xyz'[n % 3]}"} for n in range(792)]
    load(learner, rare + common)
    asked = ("--error", "connection refused", "--class", "permission", "--min-score", 0)
    assert len(fixes(learner, *asked)) == 5
    assert sorted(fixes(learner, *asked, "--limit", 8)) == [f"fix {n}" for n in range(8)]


def test_keywords_find_the_errors_that_hold_them(learner):
    errors = (
        "fatal: Unable to create '/srv/site/.git/index.lock': File exists.",
        "OSError: [Errno 98] Address already in use",
        "ModuleNotFoundError: No module named 'yaml'",
    )
    load(learner, [{"error": error} for error in errors])
    for number, keyword in enumerate(("index.lock", "address in use", "yaml")):
        assert fixes(learner, "--error", keyword) == [f"fix {number}"]
    assert fixes(learner, "--error", "yaml indentation") == []


def test_an_error_is_found_from_another_language(learner):
    load(learner, [{"error": "数据库连接超时"}, {"error": "磁盘空间不足"}])
    for asked in ("database connection timed out", "连接超时", "超时"):
        assert fixes(learner, "--error", asked) == ["fix 0"]


def test_hints_cannot_crowd_out_a_verified_fix(project):
    def failing(place):
        said = f"error: the spool of the {place} printer is jammed, and so nothing can be printed"
        return f"test -e ok || {{ echo {said}; exit 1; }}"

    project.beside("teacher").run({"run": failing("north"), "fixes": [{"run": "touch ok"}]})
    said = "error: the spool of the south printer is jammed, and so nothing can be printed"
    load(project, [{"error": f"{said}\n{n}", "fix": "false"} for n in range(500)])
    assert project.run(failing("south"), code=3)["requests"][0]["offer"]["command"] == "touch ok"


@pytest.mark.parametrize("dimensions", [384, 7])
def test_another_model_gets_vectors_of_its_own(learner, dimensions):
    load(learner, [{"error": "error: disk full"}, {"error": "error: lock held"}])
    before = learner.json("recall", "--error", "error: disk is full")
    words = ["disk", "full", "lock", "held", "job", *(made_up() for _ in range(dimensions - 5))]
    other = {"TOEDAC_EMBEDDING_MODEL": counting_model(learner.beside("model"), words)}
    [match] = learner.json("recall", "--error", "error: disk is full", **other)["matches"]
    assert (match["fix"], "meaning 1.00" in match["why"]) == ("fix 0", True)
    stored = (
        "SELECT count(*), max(vector_dims(embedding)) FROM toedac.experience_vectors GROUP BY model"
    )
    assert sorted(learner.sql(stored)) == sorted([(3, 384), (3, dimensions)])
    assert learner.json("recall", "--error", "error: disk is full") == before
    if dimensions == 384:
        return

    # A large backlog does not hold a search up, and a large import leaves none.
    rows = [{"error": f"error: {made_up()}"} for _ in range(MOST_BEHIND + 1)]
    load(learner, [{"error": "error: the lock is full"}, *rows], TOEDAC_EMBEDDING_MODEL="none")
    recalled = learner.toedac("recall", "--error", "error: lock full", **other)
    assert "1,502 texts have no vector" in recalled.stderr
    assert "meaning 1.00" in recalled.stdout
    assert learner.json("experience", "index", **other)["embedded"] > 1400
    load(learner, [{"error": f"error: {made_up()}"} for _ in rows], **other)
    assert learner.json("experience", "index", **other) == {"embedded": 0}


def test_of_two_fixes_that_work_the_quicker_goes_first(project):
    slow, quick = {"run": "sleep 2; mkdir out"}, {"run": "mkdir out"}
    for name, only in (("slow", slow), ("quick", quick)):
        project.beside(name).run({"run": WRITE, "fixes": [only]})
    report = project.run({"run": WRITE, "fixes": [slow, quick]})
    [handling] = [event["handling"] for event in project.events(report, "decide.chose")]
    assert handling["others"][0]["seconds"] >= 1
    assert handling["others"][0]["promise"] == handling["chosen"]["promise"]
    assert handling["chosen"]["fix"]["command"] == "mkdir out"


def test_with_no_similar_failure_the_class_orders_the_fixes_but_brings_none(project):
    def meet(number, written, **keys):
        said = (
            f"{made_up()} {made_up()} {made_up()} {made_up()} denied {made_up()}: Permission denied"
        )
        action = {"run": f"test -e ok || {{ echo {said}; exit 1; }}"}
        work = project.beside(f"w{number}")
        return work.run(
            action | {"fixes": [{"run": run} for run in written]}, goal=made_up(), **keys
        )

    for number in range(3):
        meet(number, ["touch ok"])
    report = meet(3, ["touch no", "touch ok"])
    chosen = project.events(report, "decide.chose")[0]["handling"]["chosen"]
    assert (chosen["fix"]["command"], chosen["tried"], chosen["class_tried"]) == ("touch ok", 0, 3)
    assert meet(4, [], grant={"allow": ["*"]}, code=3)["requests"][0]["offer"] is None


def test_the_forecast_and_the_strategies_tell_chance_and_cost(project):
    with ScriptedModel() as model:
        model.script(fix=fix("mkdir out"))
        keys = {"reasoner": model.spec | {"price": {"input": 1000, "output": 5000}}}
        keys["recovery"] = {"remedies": False}
        project.beside("first").run(WRITE, grant={"allow": ["mkdir *"]}, **keys)
    project.beside("second").run("false", code=3)
    project.beside("third").run("false", code=3)
    report = project.run("true")
    forecast = project.events(report, "estimate.made")[0]["forecast"]
    assert [forecast[key] for key in ("tasks", "chance", "tokens", "usd")] == [3, 0.375, 120, 0.2]
    told = project.toedac("timeline", report["id"]).stdout
    assert "by 3 similar tasks, a 38% chance to complete" in told
    assert "expect missing-file (fixed by mkdir out)" in told
    [row] = project.json("strategies")
    assert (row["tokens_to_recover"], row["usd_to_recover"]) == (120, 0.2)
    assert "120 tokens, $0.2000" in project.toedac("strategies").stdout
