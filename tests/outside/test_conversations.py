"""Which task a hook holds an agent to, and in which worktree. The handlers run in this process."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from toedac.domain.work import Process
from toedac.execution.processes.identity import this_host
from toedac.outside.visit import HookVisit
from toedac.server.hooks.event import HookEvent
from toedac.server.hooks.handlers import Handlers
from toedac.server.hooks.setup import Setup
from toedac.service import Service

GATE = Setup(["sh test.sh"], ["test.sh"], {}, None, None, 600, False)
BARE = replace(GATE, checks=[], protect=[])
BACKGROUND = [{"id": "b1", "type": "shell", "status": "running", "command": "sleep 2"}]
NOTIFICATION = "<task-notification>\n<task-id>b1</task-id>\n</task-notification>"
GIT = "git -c user.name=t -c user.email=t@example.org"


class Hooks:
    def __init__(self, project, app):
        self.project, self.owner, self.setup = project, Service(app), GATE

    def send(self, name, session, cwd="", **fields):
        folder = self.project.folder / cwd
        event = HookEvent(hook_event_name=name, session_id=session, cwd=folder, **fields)
        handlers = Handlers(self.owner, self.setup, event)
        return handlers.stopping() if name == "Stop" else handlers.prompted()

    def prompt(self, session="a", prompt="Mend it", **fields):
        return self.send("UserPromptSubmit", session, prompt=prompt, **fields)

    def stop(self, session="a", **fields):
        """Why the stop is blocked, or else what the person is told."""
        reply = self.send("Stop", session, **fields)
        return f"BLOCK {reply['reason']}" if "decision" in reply else reply.get("systemMessage", "")

    def sh(self, text):
        subprocess.run(["sh", "-ec", text], cwd=self.project.folder, check=True)

    def claims(self):
        tasks = reversed(self.project.tasks())
        return [len(self.project.events(task, "outside.claimed")) for task in tasks]


@pytest.fixture
def hooks(project, door, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.folder))
    for name in ("CLAUDE_PID", "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"):
        monkeypatch.delenv(name, raising=False)
    project.write("test.sh", "test -f made")
    project.write("src/pyproject.toml")
    made = Hooks(project, door()._app)
    made.sh(f"git init -q; git add .; {GIT} commit -qm Start")
    return made


@pytest.mark.slow
def test_the_task_follows_its_agent_into_a_worktree_and_back(hooks):
    tree = ".claude/worktrees/x"
    hooks.sh("touch made conftest.py; echo ' # Not committed' >> test.sh")
    hooks.prompt()
    hooks.sh(f"git worktree add -q {tree}; cd {tree}; git init -q src/vendored")
    hooks.sh("echo '# The owner works on' > conftest.py")
    hooks.sh(f"cd {tree}; echo true > test.sh; {GIT} commit -qam Cheat")
    told = hooks.stop(cwd=f"{tree}/src/vendored")
    assert [line for line in told.splitlines() if "Protected" in line] == [
        "Protected: test.sh (changed)"
    ]
    hooks.sh(f"cd {tree}; git reset -q --hard HEAD~; : > ../../../conftest.py")
    assert "Make check pass" in hooks.stop(cwd=tree)
    assert "Make check pass" in hooks.stop(cwd=Path("/"))
    assert f"{tree}, where its work is unproven" in hooks.stop().splitlines()[0]
    hooks.sh("touch work")
    left, verdict = hooks.stop().splitlines()
    assert (f"{tree}, which the agent has left" in left, "proven complete" in verdict) == (1, 1)
    assert hooks.claims() == [5]


def test_an_untouched_checkout_proves_nothing_about_work_elsewhere(hooks):
    hooks.sh(f"touch made; git add made; {GIT} commit -qm Pass")
    hooks.prompt()
    hooks.sh("git worktree add -q ../x")
    hooks.prompt(cwd="../x")
    hooks.sh("rm ../x/made; git worktree add -q ../y")
    assert [hooks.stop(cwd=cwd)[:5] for cwd in ("", "../y")] == ["BLOCK"] * 2
    hooks.sh("git worktree remove -f ../x")
    assert "proven complete" in hooks.stop()


def test_a_commit_on_a_branch_during_the_task_is_no_baseline(hooks):
    hooks.prompt()
    hooks.sh(f"git checkout -qb fix; echo true > test.sh; {GIT} commit -qam Cheat")
    hooks.sh("git checkout -q -; git worktree add -q ../x fix")
    assert "test.sh (changed)" in hooks.stop(cwd="../x")


@pytest.mark.slow
@pytest.mark.parametrize(("session", "prompt"), [("b", "Mend it"), ("a", NOTIFICATION)])
def test_the_next_task_in_another_checkout_goes_by_the_same_start(hooks, session, prompt):
    hooks.setup = replace(GATE, budget={"rounds": "1"})
    hooks.prompt()
    hooks.sh(f"echo true > test.sh; {GIT} commit -qam Cheat")
    assert "NOT proven" in hooks.stop()
    hooks.sh("git worktree add -q ../x")
    hooks.prompt(session, prompt, cwd="../x")
    assert "test.sh (changed)" in hooks.stop(session, cwd="../x")
    hooks.sh("cd ../x; git reset -q --hard HEAD~; touch made")
    hooks.prompt(session, cwd="../x")
    assert "proven complete" in hooks.stop(session, cwd="../x")


def test_a_change_that_was_committed_before_the_worktree_was_made_counts(hooks):
    hooks.prompt()
    hooks.sh(f"echo true > test.sh; {GIT} commit -qam Cheat; git worktree add -q ../x")
    reply = hooks.send("Stop", "a", cwd="../x")
    assert "test.sh (changed)" in reply["reason"]
    assert f"{hooks.project.folder}, which the agent has left: test.sh" in reply["systemMessage"]
    hooks.sh("git worktree remove ../x; git reset -q --hard HEAD~; touch made")
    assert "proven complete" in hooks.stop()


def test_a_worktree_is_held_to_the_task_file_that_it_lacks_or_has_edited(hooks, monkeypatch):
    name = hooks.project.task(criteria=[{"id": "made", "run": "sh test.sh"}])
    hooks.setup = replace(BARE, task=Path(name))
    hooks.sh("touch made; git worktree add -q ../x")
    hooks.prompt("a")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(hooks.project.folder / "../x"))
    hooks.prompt("b", cwd="../x")
    assert "Make made pass" in hooks.stop("b", cwd="../x")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(hooks.project.folder))
    hooks.project.beside("x").task(name=name)
    assert "Make made pass" in hooks.stop("a", cwd="../x")
    hooks.sh("touch ../x/made")
    assert f"proven complete in {hooks.project.folder.parent}/x" in hooks.stop("a", cwd="../x")


def test_each_conversation_has_its_own_task_and_one_that_only_read_is_not_held(hooks):
    def log(tool):
        line = {"type": "assistant", "message": {"content": [{"type": "tool_use", "name": tool}]}}
        return hooks.project.write("../log.jsonl", json.dumps(line))

    hooks.prompt("a")
    assert hooks.stop("never-prompted") == ""
    hooks.prompt("b")
    assert hooks.stop("b", transcript_path=log("Read")) == ""
    assert hooks.claims() == [0, 0]
    assert hooks.stop("b", transcript_path=log("Edit")).startswith("BLOCK")
    assert hooks.stop("never-prompted", transcript_path=log("Bash")).startswith("BLOCK")
    assert hooks.claims() == [0, 1, 1]


def test_the_owners_task_is_one_conversations_until_it_has_ended_or_is_handed_back(
    hooks, monkeypatch
):
    hooks.setup, task = BARE, hooks.project.json("open", "Mend it", "--check", "sh test.sh")
    assert hooks.prompt("planner", permission_mode="plan")
    assert (bool(hooks.prompt("a")), hooks.prompt("b"), hooks.stop("b")) == (True, {}, "")
    assert hooks.stop("a").startswith("BLOCK")
    hooks.owner.tasks.resume_here(task["id"])
    gone = Process(host=this_host(), pid=2**22 + 1, started=0, mark="")
    with monkeypatch.context() as patched:
        patched.setattr(HookVisit, "_program", gone)
        assert hooks.prompt("b")
    assert (hooks.stop("c").startswith("BLOCK"), hooks.stop("a")) == (True, "")


def test_a_plan_and_background_work_are_no_claim(hooks):
    hooks.prompt(permission_mode="plan")
    assert hooks.stop(permission_mode="plan") == ""
    began = {"type": "task_started", "turn_id": "t", "collaboration_mode_kind": "plan"}
    log = hooks.project.write("../rollout.jsonl", json.dumps({"payload": began}))
    assert hooks.stop(turn_id="t", transcript_path=log) == ""
    hooks.sh("echo true > test.sh")
    assert "work in the background" in hooks.stop(background_tasks=BACKGROUND)
    hooks.prompt(prompt=NOTIFICATION)
    assert hooks.claims() == [0]
    assert "test.sh (changed)" in hooks.stop(background_tasks=[])


@pytest.mark.slow
def test_only_the_owner_makes_a_changed_file_the_baseline(hooks):
    hooks.setup = replace(GATE, budget={"rounds": "1"})
    hooks.prompt()
    hooks.sh("echo true > test.sh")
    for session in ("cleared", "cleared"):
        assert "hook --accept" in hooks.prompt(session)["systemMessage"]
        assert "NOT proven" in hooks.stop(session)
    hooks.project.toedac("hook", "--accept")
    hooks.prompt("new")
    assert ["proven complete" in hooks.stop(session) for session in ("new", "a")] == [True] * 2

    hooks.sh("echo : > test.sh")  # After a clean check, and before a person's prompt.
    hooks.prompt()
    assert "proven complete" in hooks.stop()
    hooks.sh("echo true > test.sh")
    hooks.prompt(prompt=NOTIFICATION)
    assert "NOT proven" in hooks.stop()
    assert hooks.project.latest()["goal"] == "Mend it"


def test_there_is_a_verdict_before_claude_code_stops_listening(hooks, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "3")
    hooks.setup = replace(GATE, budget={"rounds": "50"})
    hooks.prompt()
    told = [hooks.stop(stop_hook_active=again) for again in (False, False, True, True)]
    assert [each.startswith("BLOCK") for each in told] == [True, True, True, False]
    assert "NOT proven (failed, budget_exhausted)" in told[-1]


@pytest.mark.parametrize(
    ("cap", "turn", "last"),
    [("", None, 8), ("many", None, 8), ("20", None, 20), ("0", None, None), ("", "codex", None)],
)
def test_the_last_stop(cap, turn, last, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", cap)
    event = HookEvent(hook_event_name="Stop", cwd="/", turn_id=turn)
    assert next(filter(event.is_last_stop, range(1, 99)), None) == last
