"""A command under `exec` behaves as if toedac were not there."""

import json
import signal
import subprocess

import pytest

import warm
from harness import PROGRAMS, eventually, finish, free_port


def test_arguments_input_output_and_the_code_pass_through(project):
    words = ["a b", "", "$HOME", "*", "--json", "é\n'"]
    script = 'printf "[%s]" "$@"; cat; echo aside >&2'
    arguments = ["exec", "--", "sh", "-c", script, "sh", *words]
    code, out, err = warm.run(arguments, project.folder, project.env, b"\0\xff\r\n")
    assert out == "".join(f"[{word}]" for word in words).encode() + b"\0\xff\r\n"
    assert (code, err) == (0, b"aside\n")
    assert project.latest()["status"] == "completed"

    failed = project.toedac("exec", "--", "sh", "-c", "echo once; exit 42", code=42)
    assert failed.stdout == "once\n"
    assert failed.stderr.startswith("toedac: command failed")
    assert project.latest()["status"] == "failed"
    assert not project.inbox()


def test_what_cannot_start_has_a_shells_code(project):
    assert "sh -c 'ls | wc'" in project.toedac("exec", "--", "ls | wc", code=127).stderr
    project.write("plain.sh", "echo no first line")
    project.toedac("exec", "./plain.sh", code=126)
    (project.folder / "plain.sh").chmod(0o755)
    assert project.toedac("exec", "./plain.sh").stdout == "no first line\n"


def test_json_moves_the_output_aside(project):
    ended = project.toedac("exec", "--json", "--", "sh", "-c", "echo said; exit 3", code=3)
    report = json.loads(ended.stdout)
    assert (report["status"], report["exit_code"]) == ("failed", 3)
    assert ended.stderr.startswith("said\n")


def test_output_is_live_and_the_command_answers_a_signal_itself(project):
    script = 'trap "echo got it; exit 7" TERM; echo ready; while :; do sleep 0.05; done'
    process = project.start("exec", "--", "sh", "-c", script)
    assert process.stdout.readline() == b"ready\n"
    process.terminate()
    ended = finish(process, 7)
    assert (ended.stdout, ended.stderr) == ("got it\n", "")
    assert project.latest()["status"] == "cancelled"


def test_a_reader_that_goes_away_ends_the_command(project):
    process = project.start("exec", "--", "yes")
    assert process.stdout.readline() == b"y\n"
    process.stdout.close()
    assert finish(process, -signal.SIGPIPE).stderr == ""
    # As git ends when its pager is left.
    assert project.toedac("exec", "sh", "-c", "kill -PIPE $$", code=-signal.SIGPIPE).stderr == ""


@pytest.mark.slow
def test_closed_streams_and_the_c_locale_reach_the_command(project):
    inner = 'test -e /dev/fd/0 || echo "closed $LC_CTYPE"; exit 3'
    script = 'LC_CTYPE=C "$0" exec sh -c "$1" <&- 2>&-'
    command = ["sh", "-c", script, PROGRAMS / "toedac", inner]
    ended = subprocess.run(command, cwd=project.folder, env=project.env, capture_output=True)
    assert (ended.returncode, ended.stdout) == (3, b"closed C\n")


def test_killing_toedac_kills_the_command(project):
    process = project.start("exec", "--", "sleep", "301")
    eventually(lambda: project.tasks() and project.processes("sleep 301"))
    process.kill()
    finish(process, -signal.SIGKILL)
    eventually(lambda: not project.processes("sleep 301"))
    assert "exec" in project.toedac("resume", project.latest()["id"], code=2).stderr


@pytest.mark.slow
def test_cancel_ends_the_command(project):
    process = project.start("exec", "--", "sleep", "302")
    project.toedac("cancel", eventually(project.tasks)[0]["id"])
    finish(process, -signal.SIGTERM)
    assert project.latest()["status"] == "cancelled"


def test_what_is_left_in_the_background_lives_on_and_is_not_waited_for(project):
    later = "(until [ -e go ]; do sleep 0.05; done; echo late) &"
    process = project.start("exec", "--", "sh", "-c", later)
    assert process.poll(120) == 0
    project.write("go")
    assert finish(process).stdout == "late\n"


def test_with_the_database_down_the_command_runs_and_is_checked(project):
    down = {"TOEDAC_DATABASE_URL": f"postgresql://nobody@127.0.0.1:{free_port()}/none"}
    ended = project.toedac("exec", "--", "sh", "-c", "echo ran; exit 3", code=3, **down)
    assert ended.stdout == "ran\n"
    assert [line.split(":")[:2] for line in ended.stderr.splitlines()] == [["toedac", " warning"]]
    project.toedac("exec", "--check", "test -e made", "--", "true", code=4, **down)


def test_a_credential_is_shown_and_not_stored(project):
    token = "ghp_" + "a1B2" * 9
    assert project.toedac("exec", "--", "echo", token).stdout == f"{token}\n"
    assert token.encode() not in project.stored_bytes()


@pytest.mark.slow
def test_a_passing_command_loads_neither_the_model_nor_the_loop(project):
    env = project.env | {"TOEDAC_EMBEDDING_MODEL": "", "PYTHONPROFILEIMPORTTIME": "1"}
    command = [PROGRAMS / "toedac", "exec", "--", "true"]
    imports = subprocess.run(command, cwd=project.folder, env=env, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in imports.stderr.splitlines()}
    assert "psycopg" in loaded
    assert not loaded & {"torch", "numpy", "toedac.engine.loop"}
    assert project.latest()["status"] == "completed"
    assert not project.exists("../home"), "that is where a resident model would listen"


def test_verify_says_nothing_of_files_that_were_never_listed(project):
    project.write("there-all-along.txt", "")
    project.toedac("exec", "--", "true")
    assert project.json("verify", project.latest()["id"])["workspace"] is None
