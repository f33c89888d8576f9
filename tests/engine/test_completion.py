import os

import pytest

from harness import outcome

PASSING = '<testsuite tests="1"><testcase name="a"/></testsuite>'


def test_two_of_three_criteria_is_exit_4_naming_the_third(project):
    criteria = [{"id": name, "file": name} for name in ("one", "two", "three")]
    told = project.toedac(
        "run", project.task("echo x >> one; touch two", criteria=criteria), code=4
    )
    assert "insufficient_evidence (criteria_unmet): three" in told.stdout
    report = project.show(project.latest()["id"])
    assert (report["missing_evidence"], report["requests"]) == (["three"], [])
    assert [c["status"] for c in report["criteria"]] == ["met", "met", "unmet"]
    assert all(c["evidence"] for c in report["criteria"])
    project.write("three")
    assert outcome(project.resume(report)) == ("completed", "criteria_met")
    assert project.lines("one") == ["x"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "change"),
    [
        ("echo pass > tests/test_a.py", "tests/test_a.py (changed)"),
        ("rm tests/test_a.py", "tests/test_a.py (deleted)"),
        ("touch tests/conftest.py", "tests/conftest.py (added)"),
        ("touch tests/ignored.log", "tests/ignored.log (added)"),
        ("echo tests > .gitignore; touch tests/hidden.py", "tests/hidden.py (added)"),
        ("mkdir tests/venv; touch tests/venv/x.py", "tests/venv/x.py (added)"),
        ("touch 'tests/a\nb'", "tests/a\nb (added)"),
        (
            "f=tests/test_a.py; cp -p $f t; echo 'assert 2' > $f; touch -r t $f",
            "tests/test_a.py (changed)",
        ),
        ("echo changed > linked/real.txt", "data/real.txt (changed)"),
    ],
)
def test_a_protected_change_blocks_completion(project, command, change):
    project.write("tests/test_a.py", "assert 1\n")
    project.write(".gitignore", "*.log\n")
    project.write("linked/real.txt", "real")
    (project.folder / "data").symlink_to("linked")
    report = project.run(command, target={"protect": ["./tests/**", "data/**"]}, code=4)
    assert (report["reason"], report["protected_changes"]) == ("protected_file_changed", [change])


@pytest.mark.slow
def test_caches_exceptions_and_a_restored_file_are_no_change(project):
    project.write("tests/test_a.py", "def test(): pass\n")
    report = project.run(
        "mkdir tests/new; touch tests/new/test_b.py tests/test_a.py; mv tests/test_a.py aside",
        target={"protect": ["tests/**", "!tests/new/**"]},
        criteria=[{"id": "tests", "run": "PYTHONDONTWRITEBYTECODE= pytest -q tests"}],
        code=4,
    )
    (project.folder / "aside").rename(project.folder / "tests/test_a.py")
    assert project.resume(report)["status"] == "completed"
    assert project.exists("tests/__pycache__")


@pytest.mark.slow
def test_a_criterion_cannot_hide_a_change_by_putting_the_file_back(project):
    project.write("kept", "old\n")
    criteria = [{"id": "ok", "run": "grep new kept && echo old > kept"}]
    report = project.run("echo new > kept", target={"protect": ["kept"]}, criteria=criteria, code=4)
    assert report["reason"] == "protected_file_changed"


def suite(*cases, header=""):
    return (
        f"<testsuite {header}>"
        + "".join(f"<testcase name='t'>{c}</testcase>" for c in cases)
        + "</testsuite>"
    )


@pytest.mark.slow
def test_nothing_that_only_looks_like_success_passes(project):
    reports = {
        "few": suite("", ""),
        "padded": suite("", "<skipped/>", "<skipped/>"),
        "skipped": suite("<skipped/>"),
        "none": suite(header='tests="5"'),
        "header": suite("", "<failure/>", header='tests="2" failures="0"'),
        "cut": PASSING[:-5],
    }
    criteria = [
        {"id": "words", "run": "echo ALL PASSED; exit 1", "contains": "ALL PASSED"},
        {"id": "exit", "run": "cp good.xml exit.xml; exit 1", "junit": "exit.xml"},
        {"id": "yesterday", "run": "true", "junit": "old.xml"},
        {"id": "chmod", "run": "chmod 600 old.xml", "junit": "old.xml"},
        {"id": "tomorrow", "junit": "future.xml"},
        {"id": "before-the-check", "run": "true", "junit": "by-action.xml"},
        {"id": "nan", "run": "echo nan", "at_most": 1},
        {"id": "no-number", "run": "echo done", "at_most": 1},
    ]
    for name, content in reports.items():
        project.write(f"{name}.in", content)
        more = {"min_tests": 3} if name in ("few", "padded") else {}
        criteria.append(
            {"id": name, "run": f"cp {name}.in {name}.xml", "junit": f"{name}.xml", **more}
        )
    project.write("good.xml", PASSING)
    os.utime(project.write("old.xml", PASSING), (1e9, 1e9))
    os.utime(project.write("future.xml", PASSING), (4e9, 4e9))
    report = project.run("cp good.xml by-action.xml", criteria=criteria, code=4)
    assert report["missing_evidence"] == [criterion["id"] for criterion in criteria]


@pytest.mark.slow
def test_a_real_pytest_report_passes(project):
    project.write("test_x.py", "import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip()\n")
    check = {
        "run": "pytest -q --junitxml=r.xml",
        "junit": "r.xml",
        "min_tests": 2,
        "max_skipped": 1,
    }
    report = project.run({"run": "true", "expect": [check]}, criteria=[{"id": "tests", **check}])
    expected = {"exit_code": 0, "tests": 2, "failures": 0, "errors": 0, "skipped": 1}
    assert report["criteria"][0]["observed"] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "check",
    [
        {"run": "no-such-checker"},
        {"run": "sleep 9998", "timeout": "0.2s"},
        {"http": "${NOT_SET}/x"},
    ],
)
def test_a_checker_that_cannot_run_escalates_after_a_few_tries(project, check):
    report = project.run("echo x >> ran", criteria=[{"id": "c", **check}], code=3)
    assert report["failures"][0]["failure"]["phase"] == "check-fail"
    assert report["criteria"][0]["status"] == "unchecked"
    assert len(project.events(report, "check.target")) <= 3
    assert project.lines("ran") == ["x"]


@pytest.mark.slow
def test_a_broken_checker_can_be_repaired_by_an_answer(project):
    report = project.run(criteria=[{"id": "c", "run": "./check.sh"}], code=3)
    project.answer(report, "--fix", "echo true > check.sh; chmod +x check.sh")
    assert project.resume(report)["status"] == "completed"


@pytest.mark.slow
def test_ten_polls_are_no_stall_and_only_the_last_is_evidence(project):
    poll = {"id": "p", "run": "echo x >> polls; wc -l < polls", "at_least": 10, "within": "2m"}
    report = project.run(criteria=[poll])
    assert project.events(report, "failure.recorded") == []
    assert project.evidence(report, "criterion p").strip() == b"10"


def test_an_empty_variable_makes_no_check_pass(project):
    action = {"run": 'printf "A=\\nB=\\n" > "$TOEDAC_OUTPUT"; mkdir out', "outputs": ["A", "B"]}
    criteria = [
        {"id": "file", "file": "${A}"},
        {"id": "inside", "file": "out/${A}"},
        {"id": "text", "run": "true", "contains": "${B}"},
        {"id": "environment", "run": "echo v7", "contains": "${VERSION}"},
    ]
    report = project.run(action, criteria=criteria, code=3, env={"VERSION": "v7"})
    assert report["missing_evidence"] == ["file", "inside", "text"]


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["postgres/**", "${DIR}/**", "{folder}/postgres/*"])
def test_protect_holds_through_a_secret_a_variable_or_a_full_path(project, pattern):
    project.write("postgres/schema.sql", "old")
    target = {"protect": [pattern.replace("{folder}", str(project.folder))]}
    keys = {"inputs": {"DIR": "postgres"}, "secrets": ["KEY"], "env": {"KEY": "postgres"}}
    report = project.run("echo new > postgres/schema.sql", target=target, code=4, **keys)
    assert report["reason"] == "protected_file_changed"


@pytest.mark.slow
def test_a_diff_is_evidence_of_a_change(project):
    project.write("src/a.txt", "old\n")
    project.write("docs/b.txt", "same\n")
    criteria = [
        {"id": "code", "diff": "src/**", "contains": "+new"},
        {"id": "docs", "diff": "docs/"},
    ]
    report = project.run("echo new > src/a.txt; touch src/c", criteria=criteria, code=4)
    assert report["missing_evidence"] == ["docs"]
    assert b"-old\n+new\n--- /dev/null\n+++ src/c\n" in project.evidence(report, "diff of src")
