"""What `exec` does about a failure, and what it learns."""

import os
from tempfile import TemporaryFile

import warm

WRITE = ("sh", "-c", 'read -r line; echo "$line" > out/a')
READY = ("sh", "-c", "test -e ready || { echo 'the gadget is not primed' >&2; exit 9; }")


def test_a_fix_is_named_until_it_is_permitted_and_a_file_is_given_again(project):
    refused = project.toedac("exec", "--", *WRITE, code=2)
    assert "--allow 'mkdir -p out'" in refused.stderr
    assert not project.exists("out")

    arguments = ["exec", "--allow", "mkdir *", "--", *WRITE]
    code, out, err = warm.run(arguments, project.folder, project.env, b"one\ntwo\n")
    assert (code, out, project.lines("out/a")) == (0, b"", ["one"])
    assert err.endswith(b"toedac: passed after the fix\n")
    assert project.choices(project.latest()) == ["mkdir -p out"]


def piped(project, *words):
    source, sink = os.pipe()
    os.write(sink, b"one\n")
    os.close(sink)
    with os.fdopen(source) as given, TemporaryFile() as said:
        arguments = ["exec", "--allow", "mkdir *", "--", *words]
        code = warm.Forked(arguments, project.folder, project.env, [given, said, said]).poll(120)
        return code, os.pread(said.fileno(), 9999, 0).decode()


def test_a_pipe_allows_a_retry_only_if_none_of_it_was_read(project):
    code, said = piped(project, *WRITE)
    assert (code, project.exists("out")) == (2, False)
    assert "input cannot be given again" in said
    assert piped(project, "sh", "-c", "cat > out/a")[0] == 0
    assert project.lines("out/a") == ["one"]


def test_a_passing_failure_is_not_tried_again_without_a_fix(project):
    script = "echo ran >> runs; echo 'curl: (56) Connection reset by peer' >&2; exit 56"
    project.toedac("exec", "--", "sh", "-c", script, code=56)
    assert project.lines("runs") == ["ran"]


def test_deny_beats_allow(project):
    project.beside("home").write("settings.yaml", "grant: {deny: ['mkdir *']}")
    project.toedac("exec", "--allow", "*", "--", *WRITE, code=2)
    assert not project.exists("out")


def test_no_allow_is_advised_where_it_would_not_help(project):
    project.beside("home").write("settings.yaml", "grant: {ask: ['mkdir *']}")
    said = project.toedac("exec", "--", *WRITE, code=2).stderr
    assert said.endswith("toedac: not run, since the grant has it under `ask`\n")


def test_neither_a_spinner_nor_an_inner_exec_is_taken_for_the_error(project):
    shown = r"⠙\033[1G\033[0Kit jammed\n\033[31mtoedac: command failed: it jammed\033[0m\n"
    said = project.toedac("exec", "--", "sh", "-c", f"printf '{shown}'; exit 3", code=3).stderr
    assert said == "toedac: command failed: it jammed [unknown]\n"


def test_a_check_that_fails_gives_exit_code_4(project):
    project.toedac("exec", "--check", "test -e made", "--", "true", code=4)
    assert project.latest()["status"] == "failed"
    assert project.toedac("exec", "--check", "test -e made", "--", "touch", "made").stderr == ""


def test_commands_between_a_failure_and_its_pass_become_its_fix(project):
    project.toedac("exec", "--", *READY, code=9)
    project.toedac("exec", "--", "ls")
    project.toedac("exec", "--", "cp", "none", "ready", code=1)
    project.beside("other").toedac("exec", "--", "touch", "unrelated")
    project.write("part/other")
    (project.folder / ".git").mkdir()
    assert not warm.run(["exec", "touch", "../ready"], project.folder / "part", project.env)[0]
    project.toedac("exec", "--", *READY)
    lessons = project.events(project.latest(), "fix.learnt")
    assert [lesson["fix"]["command"] for lesson in lessons] == ["cd ./part && touch ../ready"]

    (project.folder / "ready").unlink()
    project.toedac("rebuild")
    project.toedac("exec", "--allow", "touch *", "--allow", "cd *", "--", *READY)
    assert project.choices(project.latest()) == ["cd ./part && touch ../ready"]


def test_a_makefiles_earlier_line_is_not_taken_for_the_fix(project):
    for code in (9, 0):
        project.toedac("exec", "--", "touch", "built")
        project.toedac("exec", "--", *READY, code=code)
        project.write("ready")
    assert not project.events(project.latest(), "fix.learnt")
