"""What is taught once, through the real engine."""

import subprocess

import pytest

pytestmark = pytest.mark.slow
TOUCH = {"grant": {"allow": ["touch *"]}}


def teach(project, command, *fixes, code=0, **keys):
    report = project.run(command, code=3, **keys)
    for fix in fixes:
        project.answer(report, "--fix", fix)
        report = project.resume(report, code=code if fix == fixes[-1] else 3)
    return report


def test_a_sequence_is_learnt_whole_and_each_step_is_counted(project):
    teach(project.beside("first"), "cat a && ls b", "touch a", "touch b", **TOUCH)
    rows = project.json("strategies", "--by", "fix")
    assert [(r["fix"], r["cleared"], r["recovered"], r["error"][:4]) for r in rows] == [
        ("touch a", 1, 0, "cat:"),
        ("touch b", 1, 1, "ls: "),
    ]
    report = project.run("cat a && ls b", **TOUCH)
    assert project.choices(report) == ["touch a", "touch b"]
    told = [
        line["summary"] for line in project.timeline(report["id"]) if line["type"] == "decide.chose"
    ]
    assert "cleared the error 1 of 1 time, recovered 0 on this failure" in told[0]


def test_a_fix_that_only_cleared_its_error_runs_once_people_have_given_it_twice(project):
    failing = "cat a && grep -q x a"
    teach(project.beside("first"), failing, "touch a", code=3, **TOUCH)
    second = project.beside("second")
    asked = second.run(failing, code=3, **TOUCH)
    assert asked["requests"][0]["offer"]["command"] == "touch a"
    second.answer(asked, "--approve")
    second.resume(asked, code=3)
    project.run(failing, code=3, **TOUCH)
    assert project.exists("a")


def test_a_fix_whose_error_came_back_gets_no_credit(project):
    failing = "test ! -e harm || { echo 'error: harmed'; exit 2; }; cat a"
    teach(project, failing, "touch harm", "rm harm", "touch a")
    records = project.json("experience", "list")
    assert {r["fix"]: r["cleared"] for r in records}["touch harm"] is False


def test_a_template_is_listed_survives_a_rebuild_and_can_be_retracted(project):
    teach(project.beside("first"), "cat alpha", "touch alpha", **TOUCH)
    assert project.choices(project.run("cat beta", **TOUCH)) == ["touch beta"]
    [template] = project.json("experience", "list", "--templates")
    assert (template["template"], template["values"]) == ("touch {path}", 2)
    assert "touch {path}" in project.toedac("experience", "list").stdout

    # It might only fake what a criterion looks for.
    (project.folder / "beta").unlink()
    checks = project.task(
        criteria=[{"id": n, "run": f"cat {n}"} for n in ("report", "beta")], **TOUCH
    )
    assert "--fix 'touch report'" in project.toedac("run", checks, code=4).stdout
    assert not project.exists("beta")
    (project.folder / "link").symlink_to(project.beside("outside").folder)
    project.run("cat link/x", code=3, **TOUCH)
    assert not (project.exists("report") or project.exists("link/x"))

    project.toedac("experience", "retract", template["id"][:8])
    project.toedac("rebuild")
    assert project.json("experience", "list", "--templates") == []
    assert project.json("experience", "list", "--templates", "--retracted") == [
        template | {"retracted": True}
    ]
    assert project.run("cat gamma", code=3, **TOUCH)["requests"][0]["offer"] is None
    assert project.choices(project.beside("last").run("cat alpha", **TOUCH)) == ["touch alpha"]


def test_a_lesson_with_a_full_path_acts_where_it_is_applied(project):
    first, keys = project.beside("first"), {"recovery": {"remedies": False}}
    for each in (first, project):
        subprocess.run(["git", "init", "-q"], cwd=each.folder, check=True)
        each.write(".git/index.lock")
    teach(first, "git add .", f"rm {first.folder}/.git/index.lock", **keys)
    first.write(".git/index.lock")
    project.run("git add .", grant={"allow": ["rm *"]}, **keys)
    assert first.exists(".git/index.lock") and not project.exists(".git/index.lock")


def test_a_name_from_an_error_reaches_an_installer_only_if_something_vouches_for_it(project):
    def importing(work, name):
        work.write("pip", '#!/bin/sh\ntouch "$2.py"\n').chmod(0o755)
        return f"python3 -c 'import {name}'"

    keys = {"grant": {"allow": ["*"]}, "recovery": {"remedies": False}}
    teach(project, importing(project, "alpha"), "./pip install alpha", **keys)
    asked = project.run(importing(project, "beta"), code=3, **keys)
    assert asked["requests"][0]["offer"]["command"] == "./pip install beta" and not project.exists(
        "beta.py"
    )
    project.answer(asked, "--approve")
    project.resume(asked)

    other = project.beside("other")
    other.run(importing(other, "beta"), **keys)
    other.write("requirements.txt", "gamma>=1\n")
    assert other.choices(other.run(importing(other, "gamma"), **keys)) == ["./pip install gamma"]


@pytest.mark.parametrize(
    ("answer", "own"), [(["--approve"], False), (["--fix", "mkdir -p out"], True)]
)
def test_an_offered_remedy_is_a_lesson_of_its_own_only_if_it_is_written_out(project, answer, own):
    asked = project.run("echo x > out/page", code=3)
    project.answer(asked, *answer)
    project.resume(asked)
    used = [(r["id"], r["recovered"]) for r in project.json("experience", "remedies") if r["tried"]]
    assert used == ([] if own else [("folders.output", 1)])
    keys = {"grant": {"allow": ["mkdir *"]}, "recovery": {"remedies": False}}
    project.beside("next").run("echo x > out/page", code=0 if own else 3, **keys)


def test_a_first_try_that_a_later_fix_had_to_redo_is_only_offered_for_another_name(project):
    teach(project, "cat a && grep -q x a", "touch a", "echo x > a", **TOUCH)
    asked = project.run("cat b", code=3, **TOUCH)
    assert asked["requests"][0]["offer"]["command"] == "touch b"


def test_a_lesson_that_spells_its_workspace_through_a_link_stays_there(project):
    first, link = project.beside("first"), project.folder.with_name("link")
    link.symlink_to(first.folder)
    failing = "test ! -e held || { echo 'error: no key for alpha'; exit 1; }"
    for each in (first, project):
        each.write("held")
    teach(first, failing, f"rm {link}/held; touch alpha.key")
    first.write("held")
    project.run(failing, grant={"allow": ["*"]}, code=3)
    assert first.exists("held")
