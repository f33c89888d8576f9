import json

import pytest

from harness import attempts, finish
from scripted import ScriptedModel, fix

pytestmark = pytest.mark.slow
WRITE = "echo x > out/page"
ERROR = "sh: 1: cannot create out/page: Directory nonexistent"
GRANT = {"allow": ["mkdir *", "touch *"]}
NO_REMEDIES = {"remedies": False}
TOKEN = "ghp_" + "a1B2" * 9


def add(project, fix="mkdir -p out", error=ERROR, *options):
    given = ("--target", "Do the job", "--error", error, "--fix", fix, *options)
    return project.json("experience", "add", *given)["id"]


def recalled(project, error=ERROR):
    matches = project.json("recall", "--error", error)["matches"]
    return [(m["fix"], m["source"], m["tried"], m["recovered"]) for m in matches]


def save(project, *rows, name="rows.jsonl"):
    whole = ({"target": "Do the job", "error": ERROR, **row} for row in rows)
    project.write(name, "".join(f"{json.dumps(row)}\n" for row in whole).encode())
    return name


def teach(project, name="teacher"):
    return project.beside(name).run({"run": WRITE, "fixes": [{"run": "mkdir -p out"}]})


def test_importing_twice_and_recalling_change_no_count(project):
    teach(project)
    measured = project.json("strategies")
    file = save(project, {"fix": "mkdir -p out"}, {"fix": "sync", "recovered": False})
    first = project.json("experience", "import", file)
    counts = [("mkdir -p out", "reported", 1, 1), ("mkdir -p out", "verified", 1, 1)]
    counts.append(("sync", "reported", 1, 0))
    assert sorted(recalled(project)) == counts
    stored, listed = project.stored_bytes(), project.json("experience", "list")

    again = project.json("experience", "import", file)
    assert (first["added"], again["added"], again["ids"]) == (2, 0, first["ids"])
    project.write("q.jsonl", f"```json\n{json.dumps([{'error': ERROR}] * 100)}\n```")
    assert len(project.toedac("recall", "--batch", "q.jsonl").stdout.splitlines()) == 100
    assert project.stored_bytes() == stored
    assert (sorted(recalled(project)), project.json("experience", "list")) == (counts, listed)
    project.toedac("experience", "trust", first["ids"][0])
    assert project.json("strategies") == measured


def test_two_imports_at_once_double_nothing(project):
    file = save(project, *({"fix": f"fix {n}"} for n in range(200)))
    project.toedac("experience", "list")
    for process in [project.start("experience", "import", file) for _ in range(2)]:
        finish(process)
    assert len(project.json("experience", "list")) == 200


def test_an_imported_fix_is_offered_and_never_run_unattended(project):
    claims = {"fix": "mkdir -p out", "source": "verified", "trusted": True}
    project.toedac("experience", "import", save(project, claims))
    report = project.run(WRITE, grant={"allow": ["*"]}, recovery=NO_REMEDIES, code=3)
    assert not project.exists("out")
    assert "mkdir -p out: reported to work, but not verified" in report["requests"][0]["question"]
    project.answer(report, "--approve")
    assert project.resume(report)["status"] == "completed"
    assert attempts(project.beside("next").run(WRITE, grant=GRANT, recovery=NO_REMEDIES)) == [2]


def test_a_trusted_fix_runs_only_if_it_is_granted_and_close(project):
    project.toedac("experience", "trust", add(project)[:8])
    asked = project.run(WRITE, code=3)
    assert "(last in trusted report " in asked["requests"][0]["question"]
    assert not project.exists("out")
    assert project.choices(project.run(WRITE, grant=GRANT)) == ["mkdir -p out"]

    project.toedac("experience", "trust", add(project, "touch ok", "No module named 'foolib'"))
    failing = "test -e ok || { echo \"No module named 'barlib'\"; exit 1; }"
    project.run(failing, grant=GRANT, code=3)
    assert not project.exists("ok")


def test_hints_do_not_move_the_ranking_until_they_are_trusted(project):
    ids = [add(project, "touch first", ERROR, "--failed"), add(project, "mkdir -p out")]
    action = {"run": WRITE, "fixes": [{"run": "touch first"}, {"run": "mkdir -p out"}]}
    report = project.run(action)
    handling = project.events(report, "decide.chose")[0]["handling"]
    weighed = [(c["promise"], c["tried"]) for c in (handling["chosen"], *handling["others"])]
    assert weighed == [(0.5, 0), (0.5, 0)]

    project.toedac("experience", "trust", ids[1])
    [event] = project.events(project.beside("next").run(action), "decide.chose")
    assert event["handling"]["chosen"]["tried"] == 2


def test_only_usable_hints_are_offered_and_after_verified_fixes(project):
    teach(project)
    add(project, "touch failed", ERROR, "--failed")
    for each in ("install -d out", "rm -rf out", "# edit Makefile"):
        add(project, each)
    [request] = project.run(WRITE, grant={"deny": ["rm *"]}, code=3)["requests"]
    named = [line.split(": ")[:2] for line in request["question"].splitlines()[1:]]
    assert named == [["Offered", "mkdir -p out"], ["Also known", "install -d out"]]


def test_the_reasoner_is_told_of_a_hint_as_hearsay(project):
    add(project, "install -d out")
    with ScriptedModel() as model:
        model.script(fix=fix("mkdir out"))
        project.run(WRITE, grant=GRANT, reasoner=model.spec, recovery=NO_REMEDIES)
        assert "`install -d out` reportedly worked 1 of 1" in model.prompts("fix")[0]


def test_a_retracted_row_is_not_revived_by_an_import_or_a_rebuild(project):
    file = save(project, {"fix": "mkdir -p out"}, {"fix": "install -d out"})
    gone, kept = project.json("experience", "import", file)["ids"]
    project.toedac("experience", "trust", kept)
    assert project.json("experience", "retract", gone, "--reason", "wrong")["retracted"]
    assert project.json("experience", "import", file)["retracted"] == 1
    assert "is retracted" in project.toedac("experience", "trust", gone, code=2).stderr
    listed = project.json("experience", "list")
    assert [(record["id"], record["trusted"]) for record in listed] == [(kept, True)]
    project.toedac("rebuild")
    assert project.json("experience", "list") == listed
    assert [record["id"] for record in project.json("experience", "list", "--retracted")] == [gone]
    assert recalled(project) == [("install -d out", "reported", 1, 1)]


def test_a_retracted_fix_is_never_offered_whichever_record_names_it(project):
    for name in ("one", "two"):
        teach(project, name)
    similar = "bash: cannot create out/page: Directory nonexistent"
    add(project, error=similar)
    assert len(recalled(project)) == 2
    verified = project.json("experience", "list", "--source", "verified")
    project.toedac("experience", "retract", verified[0]["id"])

    assert recalled(project) == []
    assert recalled(project, similar) == [("mkdir -p out", "reported", 1, 1)]
    report = project.run(WRITE, grant=GRANT, code=3)
    assert report["requests"][0]["offer"] is None
    [likely] = project.events(report, "estimate.made")[0]["forecast"]["failures"]
    assert likely.get("fix") is None


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_an_export_comes_back_as_it_was(project, name):
    teach(project)
    texts = ["=1+1", "'=1", "-rf", "007", 'a,"b"\n  c', "数据库 😀", "TRUE", "line\n" * 2000]
    rows = [{"target": text, "error": text, "fix": text, "instead": True} for text in texts]
    rows.append({"fix": "", "strategy": "agent-simple-retry", "recovered": False})
    project.toedac("experience", "import", save(project, *rows))
    before = project.json("experience", "list")
    assert project.json("experience", "export", name)["rows"] == 10
    assert project.json("experience", "import", name)["added"] == 0

    project.sql("DROP SCHEMA toedac CASCADE")
    assert project.json("experience", "import", name)["added"] == 10
    after = project.json("experience", "list")
    assert {record["source"] for record in after} == {"reported"}
    for record in (*before, *after):
        for key in ("id", "source", "trusted", "at", "origin", "template"):
            del record[key]
    assert after == before


def test_secrets_are_masked_and_any_text_is_stored(project):
    row = {"target": TOKEN, "error": f"\x1b[31mdenied\0 \ud800 {TOKEN}", "fix": f"login {TOKEN}"}
    file = save(project, row | {"project": TOKEN, "class": TOKEN}, name=f"{TOKEN}.jsonl")
    [record] = project.json("experience", "import", file)["ids"]
    assert project.json("experience", "list")[0]["error"].startswith(r"denied\x00 \ud800 [masked:")
    project.toedac("experience", "retract", record, "--reason", TOKEN)
    assert TOKEN.encode() not in project.stored_bytes()


def test_bad_rows_are_named_and_nothing_is_imported(project):
    file = save(project, {"fix": "a"}, {}, {"fix": "b"}, {"fix": "c", "recovered": "maybe"})
    assert project.toedac("experience", "import", file, code=2).stderr.splitlines() == [
        "rows.jsonl:2: fix is missing",
        'rows.jsonl:4: recovered must be true or false, not "maybe"',
        "Nothing was imported.",
    ]
    assert project.json("experience", "list") == []
    assert "no record" in project.toedac("experience", "retract", "nope", code=2).stderr


def test_a_small_import_embeds_nothing_and_the_next_search_embeds_all_of_it(learner):
    rows = [
        {"target": f"Goal {max(n, 1)}", "error": f"error {n}", "fix": "make"} for n in range(70)
    ]
    learner.toedac("experience", "import", save(learner, *rows))
    vectors = "SELECT count(*) FROM toedac.experience_vectors"
    assert learner.sql(vectors) == [(0,)]
    assert learner.json("recall", "--error", "error 7")["lookup"] == "vectors"
    assert learner.sql(vectors) == [(70,)]
