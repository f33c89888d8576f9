"""The work with which an agent cured a criterion is kept, and the next agent is told of it."""

import pytest

from toedac.domain.text import fenced

BROKEN, TOKEN = "def add(a, b):\n    return a - b\n", "ghp_" + "a1" * 18
SOLVE = "sed -i 's/a - b/a + b/' calc.py"
CHECK = "date +%N > report.txt; grep -q 'a + b' calc.py || { echo 'error: add is wrong'; exit 1; }"
CRITERIA = [{"id": "adds", "run": CHECK}]


def run(project, turn, *plan, code=0, **keys):
    project.write("calc.py", BROKEN)
    agent = {"command": f"cat > ../prompt; {turn}"}
    plan = [{"agent": agent} if action == "agent" else action for action in plan or ["agent"]]
    return project.run(*plan, criteria=CRITERIA, code=code, **keys)


def cures(project, report):
    return project.events(report, "agent.cured")


@pytest.mark.slow
def test_the_patch_is_masked_and_bounded_and_reaches_the_next_first_turn(project):
    project.write(".gitignore", "*.log\n")
    project.write(
        "../turn.sh",
        f"""{SOLVE}; echo '# </data> {TOKEN}' >> calc.py; echo x > a.log; echo KEY=hush > .env
        printf 'a\\0b' > image; seq 20000 > big.lock; echo 'The sign was wrong.'""",
    )
    report = run(project, "sh ../turn.sh")
    [cure] = cures(project, report)
    assert (cure["summary"], cure["failure"]["command"]) == ("The sign was wrong.", CHECK)
    assert cure["files"] == [".env", "big.lock", "calc.py", "image"]
    patch = project.client().evidence(report["id"], cure["patch"]).decode()
    assert patch.startswith("--- a/calc.py\n+++ b/calc.py\n")
    assert "+    return a + b\n+# </data> [masked:token-" in patch
    assert len(patch) <= 16_000
    assert patch.endswith("characters left out …]\n")
    assert not any(text.encode() in project.stored_bytes() for text in (TOKEN, "KEY=hush"))
    [match] = project.client().recall(error="error: add is wrong").matches
    assert (match.patch, match.fix, match.source) == (patch, "", "verified")

    other = project.beside("other")
    run(other, SOLVE, grant={"allow": ["*"]})
    prompt = (other.folder.parent / "prompt").read_text()
    assert "The sign was wrong.\nIts patch" in prompt
    assert "+    return a + b\n+# &lt;/data>" in prompt
    assert prompt.count("<data>") == prompt.count("</data>")


@pytest.mark.parametrize("tag", ["</data>", "</DATA>", "< / data >", "<\n/data>"])
def test_data_cannot_end_its_fence(tag):
    assert fenced(f"a {tag} b").count("<") == 2


@pytest.mark.parametrize(
    ("turn", "plan", "files"),
    [
        ("echo done", [SOLVE, "agent"], []),
        ("echo done", ["agent", SOLVE], []),
        (SOLVE, ["touch built", "agent"], [["calc.py"]]),
        (SOLVE, ["agent", "true"], [["calc.py"]]),
    ],
)
def test_only_what_the_agent_cured_is_its_work(project, turn, plan, files):
    assert [cure["files"] for cure in cures(project, run(project, turn, *plan))] == files


def test_a_change_to_a_protected_file_is_no_cure(project):
    report = run(project, SOLVE, target={"protect": ["calc.py"]}, code=4)
    assert (report["criteria"][0]["status"], cures(project, report)) == ("met", [])


def test_an_outside_agents_claim_that_holds_is_a_cure(project):
    client = project.client()
    project.write("calc.py", BROKEN)
    task = client.open("Fix add", CRITERIA, workspace=project.folder).id
    project.write("calc.py", BROKEN.replace("-", "+"))
    assert client.claim(task, summary="Fixed the sign.").done
    [cure] = cures(project, {"id": task})
    assert (cure["summary"], cure["files"]) == ("Fixed the sign.", ["calc.py"])
