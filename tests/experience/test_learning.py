import json

import pytest

from harness import attempts

WRITE = "echo x > out/page"
WRONG = [{"run": "touch wrong1"}, {"run": "touch wrong2"}]
RIGHT = {"run": "mkdir -p out"}


def teach(project, name="teacher", goal="Publish the sales report"):
    return project.beside(name).run({"run": WRITE, "fixes": [*WRONG, RIGHT]}, goal=goal)


def test_a_later_task_picks_the_right_fix_first_and_records_why(project):
    first = teach(project)
    second = project.run({"run": "echo y > out/other", "fixes": [*WRONG, RIGHT]}, goal="Other work")
    assert (attempts(first), attempts(second)) == ([4], [2])
    [handling] = [event["handling"] for event in project.events(second, "decide.chose")]
    [precedent] = handling["chosen"]["precedents"]
    then = project.json("show", precedent["task"], "--at", precedent["version"])
    assert (then["id"], then["phase"]) == (first["id"], "decide")
    assert [c["probability"] for c in (handling["chosen"], *handling["others"])] == [1, 0, 0]
    assert [(c["tried"], c["recovered"]) for c in handling["others"]] == [(1, 0), (1, 0)]


@pytest.mark.slow
def test_a_remembered_fix_runs_unattended_only_if_granted(project):
    teach(project)
    granted = project.beside("granted").run(WRITE, grant={"allow": ["mkdir *"]})
    assert project.choices(granted) == ["mkdir -p out"]

    denied = project.beside("denied").run(
        WRITE, grant={"allow": ["*"], "deny": ["mkdir *"]}, code=3
    )
    assert denied["requests"][0]["offer"] is None

    asked = project.run(WRITE, code=3)
    assert "mkdir -p out: worked 2 of 2 times" in asked["requests"][0]["question"]
    assert not project.exists("out")
    project.answer(asked, "--approve")
    assert project.resume(asked)["status"] == "completed"


@pytest.mark.slow
def test_a_granted_fix_is_not_run_on_an_unrelated_failure(project):
    project.beside("teacher").run({"run": "test -e a", "fixes": [{"run": "touch a"}]})
    teach(project, "other")
    for failing in ("test -d b", "echo 'KeyError: price'; exit 1"):
        report = project.run(failing, grant={"allow": ["*"]}, code=3)
        assert report["requests"][0]["offer"] is None


@pytest.mark.slow
def test_a_persons_fix_becomes_experience_and_the_settings_can_grant_it(project):
    report = project.run(WRITE, code=3)
    project.answer(report, "--fix", "mkdir out")
    project.resume(report)
    project.beside("home").write("settings.yaml", "grant: {allow: ['mkdir *']}")
    assert attempts(project.beside("next").run(WRITE)) == [2]


@pytest.mark.slow
def test_missing_evidence_goes_to_decide(project):
    project.beside("teacher").run(
        {"run": "cat out/a", "fixes": [{"run": "mkdir out; touch out/a"}]}
    )
    criteria = [{"id": "there", "run": "cat out/a"}]
    report = project.run(criteria=criteria, grant={"allow": ["mkdir *", "touch *"]})
    assert project.choices(report) == ["mkdir out; touch out/a"]


@pytest.mark.slow
def test_a_fix_that_stops_working_loses_first_place(project):
    def first_choice(number, works):
        action = {"run": f"test -e {works} || {{ echo error: stuck; exit 1; }}"}
        fixes = [{"run": "touch old"}, {"run": "touch new"}]
        return project.choices(project.beside(f"w{number}").run(action | {"fixes": fixes}))[0]

    assert [first_choice(n, "old") for n in range(4)] == ["touch old"] * 4
    assert "touch new" in [first_choice(n, "new") for n in (4, 5, 6)]


@pytest.mark.slow
def test_recall_and_strategies(project):
    first = teach(project)
    unproven = {"criteria": [{"id": "no", "file": "never"}], "code": 4}
    project.run({"run": WRITE, "fixes": [RIGHT]}, project="second", **unproven)
    error = "sh: 7: cannot create out/x.html: Directory nonexistent"
    recalled = project.toedac("recall", "--error", error, "--json")
    assert "words only" in recalled.stderr
    matches = json.loads(recalled.stdout)["matches"]
    assert [(m["fix"], m["tried"], m["recovered"], m["source"]) for m in matches] == [
        ("mkdir -p out", 2, 2, "verified"),
        ("touch wrong2", 1, 0, "verified"),
        ("touch wrong1", 1, 0, "verified"),
    ]
    assert matches[1]["examples"][0]["task"] == first["id"]
    assert project.json("recall", "--error", "segfault in libfoo")["matches"] == []
    assert project.json("recall", "--error", "segfault", "--min-score", 0, "--limit", 2)["matches"][
        1
    ]
    assert project.json("recall", "--error", error, "--class", "network")["matches"] == []

    [row] = project.json("strategies")
    assert (row["failure_class"], row["strategy"]) == ("missing-file", "agent-auto-retry")
    assert (row["tried"], row["recovered"], row["target_met"], row["rate"]) == (4, 2, 1, 0.5)
    assert [r["tried"] for r in project.json("strategies", "--by", "fix")] == [2, 1, 1]
    assert project.json("strategies", "--project", "second", "--since", "1h")[0]["tried"] == 1

    project.write("q.jsonl", (json.dumps({"error": error}) + "\r\n").encode() * 100)
    lines = project.toedac("recall", "--batch", "q.jsonl").stdout.splitlines()
    assert [json.loads(line)["matches"] for line in lines] == [matches] * 100
    project.toedac("rebuild")
    assert project.json("recall", "--error", error)["matches"] == matches
    assert project.json("strategies") == [row]


@pytest.mark.slow
def test_chinese_is_found_by_words(project):
    failing = "test -e ok || { echo 数据库连接超时; exit 1; }"
    project.run({"run": failing, "fixes": [{"run": "touch ok"}]})
    assert project.json("recall", "--error", "连接超时")["matches"][0]["fix"] == "touch ok"


def test_the_real_model_finds_a_goal_in_other_words_and_another_language(learner):
    first = teach(learner)
    learner.beside("other").run("true", goal="Rotate the TLS certificates of the mail server")
    second = learner.run({"run": WRITE, "fixes": [*WRONG, RIGHT]}, goal="发布销售报告")
    forecast = learner.events(second, "estimate.made")[0]["forecast"]
    assert forecast["lookup"] == "vectors"
    assert [task["task"] for task in forecast["similar"]] == [first["id"]]
    assert forecast["failures"][0]["fix"] == "mkdir -p out"
    assert learner.events(second, "decide.chose")[0]["handling"]["lookup"] == "vectors"
    assert learner.sql("SELECT DISTINCT vector_dims(embedding) FROM toedac.experience_vectors") == [
        (384,)
    ]

    found = learner.json("recall", "--target", "Put the revenue figures online")
    assert found["matches"][0]["fix"] == "mkdir -p out"
    assert learner.json("recall", "--target", "Bake a lemon cake")["matches"] == []
    learner.toedac("rebuild")
    assert learner.json("recall", "--target", "Put the revenue figures online") == found


@pytest.mark.usefixtures("learner")
def test_vectors_are_filled_in_once_there_is_a_model(project):
    teach(project)
    empty = project.beside("no-model").folder
    recalled = project.toedac(
        "recall", "--target", "sales report", TOEDAC_EMBEDDING_MODEL=str(empty)
    )
    assert "words only" in recalled.stderr
    assert "mkdir -p out" in recalled.stdout
    assert project.json("recall", "--target", "销售报告")["lookup"] == "vectors"


@pytest.mark.slow
def test_a_fix_that_only_changed_the_failure_is_not_learnt_as_a_cure(project):
    failing = "cat data && { echo 'ValueError: bad row'; exit 1; }"
    teacher = project.beside("teacher")
    for each in (teacher, project):
        each.write("data")
    teacher.run({"run": failing, "fixes": [{"run": "rm data"}]}, code=3)
    project.run(failing, grant={"allow": ["rm *"]}, code=3)
    assert project.exists("data")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learnt", "met"),
    [
        ("No module named 'foolib'", "No module named 'barlib'"),
        ("curl: (22) The URL returned error: 401", "curl: (22) The URL returned error: 404"),
        ("make: *** [Makefile:2: all] Error 1", "no licence\nmake: *** [Makefile:2: all] Error 3"),
    ],
)
def test_a_look_alike_does_not_get_the_fix_unattended(project, learnt, met):
    failing = "test -e ok || { cat message; exit 1; }"
    project.beside("teacher").write("message", learnt)
    project.beside("teacher").run({"run": failing, "fixes": [{"run": "touch ok"}]})
    project.write("message", met)
    project.run(failing, grant={"allow": ["touch *"]}, code=3)
    assert not project.exists("ok")


@pytest.mark.slow
def test_two_failures_with_one_fingerprint_and_different_fixes_are_learnt_apart(project):
    def choices(number, name):
        work = project.beside(f"w{number}")
        work.write(f"run/{name}.lock")
        fixes = [{"run": f"rm -f run/{other}.lock"} for other in ("build", "export")]
        return work.choices(work.run({"run": f"mkdir run/{name}.lock", "fixes": fixes}))

    assert [len(choices(n, "export")) for n in range(2)] == [2, 1]
    assert [choices(2, "build"), choices(3, "export")] == [
        ["rm -f run/build.lock"],
        ["rm -f run/export.lock"],
    ]
