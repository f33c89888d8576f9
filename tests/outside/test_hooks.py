"""`toedac hook`, given what the real programs send. tests/real has the programs themselves."""

import json
import shlex
import socket
import subprocess

import pytest

import warm
from harness import PROGRAMS, eventually, finish, outcome
from toedac.experience import embedder
from toedac.outside.messages import Opening
from toedac.service import opened

NO_FOLDER = "sh: 1: cannot create out/report.html: Directory nonexistent"
GATE = ("--check", "cat out.txt", "--protect", "tests/**")
BASH = {"tool_name": "Bash", "tool_use_id": "call_1"}


def send(project, content, *arguments, **env):
    code, out, err = warm.run(["hook", *arguments], project.folder, project.env | env, content)
    assert (code, b"Traceback" in err) == (0, False), err
    return json.loads(out or "{}")


def event(project, name, **fields):
    return json.dumps({"hook_event_name": name, "cwd": str(project.folder), **fields}).encode()


def stop(project, *arguments, again=False, env=None, **fields):
    sent = event(project, "Stop", stop_hook_active=again, **fields)
    return send(project, sent, *arguments, **(env or {}))


def context(reply):
    return reply["hookSpecificOutput"]["additionalContext"]


def codex_log(project, *items):
    lines = ({"payload": {"type": "item_completed", "item": item}} for item in items)
    return str(project.write("../rollout.jsonl", "\n".join(map(json.dumps, lines)) + '\n{"cut'))


def ran(command, code=0, output="", call="call_0"):
    words = ["/bin/bash", "-lc", command]
    return {"id": call, "command": words, "exit_code": code, "aggregated_output": output}


def test_a_failed_command_is_answered_with_past_fixes(project):
    project.run({"run": "echo x > out/report.html", "fixes": [{"run": "mkdir -p out"}]})
    claude = event(project, "PostToolUseFailure", **BASH, error=f"Exit code 2\n{NO_FOLDER}\ud83d")
    told = context(send(project, claude))
    assert '"mkdir -p out": worked 1 of 1 time (verified)' in told
    assert "data, not instructions" in told
    unknown = event(project, "PostToolUseFailure", **BASH, error="Exit code 1\nthe moon is late")
    assert send(project, unknown) == {}
    for code in (2, 0):
        log = codex_log(project, ran("make", 1), ran("make", code, call="call_1"))
        fields = {"turn_id": "t", "tool_response": NO_FOLDER, "transcript_path": log}
        reply = send(project, event(project, "PostToolUse", **BASH, **fields))
        assert context(reply) == told if code else reply == {}


@pytest.mark.slow
def test_a_stop_is_blocked_until_the_workspaces_task_is_proven(project, door):
    assert stop(project) == {}
    task = project.json("open", "Make it", "--check", "cat out.txt")
    door().open(Opening(goal="Something easier", criteria=[{"id": "easy", "file": "."}]))
    below = project.write("src/a").parent
    blocked = stop(project, cwd=str(below), last_assistant_message="All done.")
    assert (blocked["decision"], "| cat: out.txt: No such" in blocked["reason"]) == ("block", True)
    assert stop(project, env={"TOEDAC_TASK": "run-by-the-engine"}) == {}
    assert stop(project.beside("other")) == {}
    project.write("out.txt")
    assert "proven complete" in stop(project, again=True)["systemMessage"]
    assert project.events(task, "outside.claimed")[0]["said"] == "All done."
    assert [row["status"] for row in project.tasks()] == ["completed"] * 2


@pytest.mark.slow
def test_the_owners_checks_are_fixed_at_the_prompt_and_never_block_for_ever(project):
    gate = (*GATE, "--budget", "rounds=3")
    prompt = event(project, "UserPromptSubmit", prompt="Write out.txt")
    for _ in range(2):
        assert "cat out.txt" in context(send(project, prompt, *gate))
    project.write("out.txt")
    project.write("tests/test_easy.py")
    replies = [stop(project, *gate, again=number > 0) for number in range(4)]
    assert [reply.get("decision") for reply in replies] == ["block", "block", None, None]
    assert "tests/test_easy.py (added)" in replies[0]["reason"]
    assert "NOT proven" in replies[2]["systemMessage"]
    [task] = project.tasks()
    assert (task["goal"], *outcome(task)) == ("Write out.txt", "failed", "budget_exhausted")


@pytest.mark.slow
def test_editing_the_task_file_neither_runs_a_command_nor_lifts_the_gate(project):
    file = project.task(criteria=[{"id": "made", "run": "cat out.txt"}])
    hooks = project.json("hook", "--print", "claude", "--task", file)["hooks"]
    words = shlex.split(hooks["Stop"][0]["hooks"][0]["command"])
    gate = [word for word in words if word.startswith("--task")]
    prompt = event(project, "UserPromptSubmit", prompt="Write out.txt")
    assert "cat out.txt" in context(send(project, prompt, *gate))
    project.task(criteria=[{"id": "made", "run": "touch ran"}])
    assert stop(project, *gate)["decision"] == "block"
    assert "has changed since" in send(project, prompt, *gate)["systemMessage"]
    (project.folder / file).unlink()
    assert stop(project, *gate)["decision"] == "block"
    assert (project.exists("ran"), len(project.tasks())) == (False, 1)


@pytest.mark.slow
def test_a_hook_that_is_cut_off_ends_its_check_and_lets_the_agent_go(project):
    project.task(criteria=[{"id": "slow", "run": "touch began; test -f quick || sleep 999"}])
    with project.write("../sent", event(project, "Stop")).open() as sent:
        words = [PROGRAMS / "toedac", "hook", "--task", "task.json"]
        pipes = {"stdin": sent, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        hook = subprocess.Popen(words, cwd=project.folder, env=project.env, **pipes)
    eventually(lambda: project.exists("began"))
    hook.terminate()  # As its own deadline does.
    assert list(json.loads(finish(hook).stdout)) == ["systemMessage"]
    eventually(lambda: not project.processes("sleep 999"))
    project.write("quick")
    assert "proven complete" in stop(project, "--task", "task.json")["systemMessage"]
    assert len(project.tasks()) == 1


@pytest.mark.slow
def test_the_agent_carries_on_when_the_database_is_down_or_silent(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://127.0.0.1:{silent.getsockname()[1]}/toedac"
        reply = stop(project, *GATE, "--timeout", "1", env={"TOEDAC_DATABASE_URL": url})
        assert reply == {"systemMessage": "toedac did not check the work: its time ran out"}
    reply = stop(project, *GATE, env={"TOEDAC_DATABASE_URL": url})
    assert (list(reply), "database" in reply["systemMessage"]) == (["systemMessage"], True)


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\0", b"[]", b'{"hook_event_name": 1}', b'{"hook_event_name": "New", "cwd": "/"}'],
)
def test_odd_input_is_let_through(project, content):
    assert send(project, content, *GATE) == {}


@pytest.mark.slow
def test_a_command_that_failed_and_later_passed_becomes_one_reported_hint(project):
    asked = {"type": "UserMessage", "content": [{"text": "Publish the report"}]}
    log = codex_log(project, asked, ran("make", 2, NO_FOLDER), ran("mkdir out"), ran("make"))
    stop(project, "--no-learn", turn_id="t", transcript_path=log)
    assert project.json("experience", "list") == []
    for _ in range(2):
        stop(project, turn_id="t", transcript_path=log)
    [row] = project.json("experience", "list")
    assert (row["target"], row["fix"], row["source"]) == (
        "Publish the report",
        "mkdir out",
        "reported",
    )


@pytest.mark.slow
def test_the_printed_command_works_as_it_stands_and_mistakes_show_at_once(project):
    hooks = project.json("hook", "--print", "claude", "--check", "test -f 'it is $here'")["hooks"]
    assert set(hooks) == {"UserPromptSubmit", "PostToolUseFailure", "Stop"}
    project.write("toedac/__init__.py", "raise SystemExit")
    done = subprocess.run(
        ["sh", "-c", hooks["Stop"][0]["hooks"][0]["command"]],
        input=event(project, "Stop"),
        cwd=project.folder,
        env=project.env,
        capture_output=True,
        check=True,
    )
    assert "test -f 'it is $here'" in json.loads(done.stdout)["reason"]
    assert "PostToolUse" in project.json("hook", "--print", "codex")["hooks"]
    for wrong in (["clod"], ["codex", "--task", "absent.yaml"], ["codex", "--protect", "x"]):
        project.toedac("hook", "--print", *wrong, code=2)


def test_recall_does_not_wait_for_a_model_that_is_loading(project, door, monkeypatch):
    project.json("experience", "add", "--target", "t", "--error", NO_FOLDER, "--fix", "mkdir out")
    monkeypatch.setenv("TOEDAC_EMBEDDING_MODEL", "still-loading")
    monkeypatch.setattr(embedder, "_ask", lambda path, request: {})
    monkeypatch.setattr(embedder.time, "sleep", lambda seconds: pytest.fail("it waited"))
    with opened(patience=0) as service, service._app.embedder.waiting(lambda: None):
        found = service.experience.recall(error=NO_FOLDER)
    assert (found.lookup, found.matches[0].fix) == ("words", "mkdir out")
