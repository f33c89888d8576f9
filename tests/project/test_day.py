"""A working day, by the everyday commands alone."""

import subprocess
import sys

import pytest

from harness import finish, free_port

pytestmark = pytest.mark.slow
REPORT = "open('out/report.txt', 'w').write('Total')"
TESTS = "import pathlib; assert pathlib.Path('done').exists()"


def tree(place):
    files = (path for path in place.folder.rglob("*") if ".git" not in path.parts)
    return {path: path.read_bytes() for path in files if path.is_file()}


def test_a_day(project):
    a_failure_is_healed(project.beside("report"))
    an_answer_is_not_asked_for_again(project.beside("assets"))
    careless, before = four_agents_are_told_apart(project)
    a_follow_up_may_not_break_the_home_page(project.beside("site"))

    place = project.beside("deletes")
    assert tree(place) != before
    assert "deleted file mode" in project.toedac("diff", careless).stdout
    project.toedac("revert", careless)
    assert tree(place) == before


def a_failure_is_healed(place):
    place.write("report.py", REPORT)
    command = ("sh", "-c", f"{sys.executable} report.py 2>&1")
    healed = place.toedac("exec", "--allow", "mkdir *", "--", *command)
    assert "FileNotFoundError" in healed.stderr
    assert place.lines("out/report.txt") == ["Total"]


def an_answer_is_not_asked_for_again(place):
    asked = place.run("cat logo.svg", code=3)
    place.answer(asked, "--fix", "echo '<svg/>' > logo.svg", "--always", "--go")
    (place.folder / "logo.svg").unlink()
    assert not place.events(place.run("cat logo.svg"), "request.opened")
    assert place.events(asked, "request.opened")
    assert [each["fix"] for each in place.json("permissions")] == ["echo '<svg/>' > logo.svg"]


def four_agents_are_told_apart(project):
    """Returns the task of the one that deletes the tests, and its files before that."""
    agents = {
        "succeeds": "touch done",
        "stalls": "echo Which colour should it be?",
        "deletes": "rm -r tests; echo tidied >> notes.txt; touch done",
        "killed": "kill -9 $PPID",
    }
    started = []
    for name, agent in agents.items():
        place = project.beside(name)
        place.write("tests/check.py", TESTS)
        place.write("notes.txt", "Not committed yet\n")
        subprocess.run("git init -q && git add tests", shell=True, cwd=place.folder, check=True)
        if name == "deletes":
            before = tree(place)
        check = f"! test -e tests || {sys.executable} -S tests/check.py"
        options = ("--check", check, "--protect", "tests/**", "--agent-command", agent)
        started.append(place.start("run", name, *options))
    assert [finish(each, None).returncode for each in started] == [0, 3, 4, -9]

    seen = project.json("status")
    needs = {each["goal"]: each for each in seen["needs_you"]}
    assert needs.keys() == {"stalls", "deletes", "killed"}
    assert "Which colour should it be?" in needs["stalls"]["why"]
    assert "tests/check.py (deleted)" in needs["deletes"]["why"]
    assert "runner is dead" in needs["killed"]["why"]
    assert [needs[name]["next"].split()[1] for name in agents if name in needs] == [
        "answer",
        "revert",
        "resume",
    ]
    assert ("succeeds", "completed") in [(t["goal"], t["status"]) for t in seen["finished"]]
    assert seen["running"] == []
    return needs["deletes"]["task"], before


def a_follow_up_may_not_break_the_home_page(place):
    port = free_port()
    home = {"id": "home", "http": f"http://127.0.0.1:{port}/", "contains": "Welcome"}
    server = f"{sys.executable} -m http.server -b 127.0.0.1 {port}"
    first = place.run(
        "echo Welcome > index.html",
        {"run": server, "service": True, "expect": [{"http": home["http"]}]},
        criteria=[home],
    )
    agent = ("--agent-command", "echo About > about.html; echo Oops > index.html")
    asked = ("Add an about page", "--check", "test -e about.html", *agent)
    refused = place.json("continue", first["thread"], *asked, code=3)
    assert [each["id"] for each in refused["criteria"] if each["status"] != "met"] == ["home"]
    place.toedac("services", "stop")
    assert not place.processes("http.server")
