"""An agent's output, while it works."""

import json
import os
from contextlib import closing

import psycopg
import pytest

from harness import eventually, finish
from toedac.domain.helpers import AgentSpec
from toedac.engine.actions.broadcast import Throttle
from toedac.execution.processes.keeper import PIECE
from toedac.execution.processes.spool import Spool
from toedac.execution.processes.tail import OutputTail, Printed
from toedac.execution.secrets.vault import Vault
from toedac.projections.live import AgentOutput, OutputReader
from toedac.reasoners import driver_for
from toedac.storage.ids import new_id

SECRETS = {"WORD": "quite-confidential", "LINES": "ab\ncd\nef"}
PRIVATE_KEY = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADAN\n-----END PRIVATE KEY-----"


@pytest.fixture
def printing():
    """Writes to a command's log, and gives what a watcher then reads."""
    name = new_id()
    with closing(Spool()) as spool, os.fdopen(spool.open(name), "wb") as pipe:
        tail = OutputTail(spool, name, Vault(list(SECRETS), SECRETS))

        def prints(content, final=False):
            pipe.write(content)
            pipe.flush()
            spool.read(name)
            return tail.read(final)

        yield prints
        spool.discard(name)


def test_secrets_are_masked_though_each_byte_comes_by_itself(printing):
    text = f"1 {SECRETS['WORD']}\n2 {SECRETS['LINES']} é\n3 {PRIVATE_KEY}\nab\nplain\rno end"
    lines = [line for byte in text.encode() for line in printing(bytes([byte])).lines]
    assert lines[:2] == ["1 [masked:WORD]", "2 [masked:LINES] é"]
    assert (lines[2][:16], lines[3:]) == ("3 [masked:token-", ["ab", "plain"])
    assert printing(b"", final=True).lines == ["no end"]


def test_what_the_spool_has_dropped_is_a_gap_and_its_torn_line_is_not_shown(printing):
    assert printing(b"first\n") == (["first"], False)
    assert printing(b"x" * 5 * PIECE + b"\nlast\n") == (["last"], True)


def test_a_flood_is_cut_to_its_latest_lines_and_each_is_made_safe():
    throttle = Throttle(str, str)
    flood = Printed([str(number) for number in range(5000)], False)
    shown = throttle.admit(flood, 100.0)
    assert (shown[:2], len(shown)) == (["[… 4800 lines skipped …]", "4800"], 201)
    assert len(throttle.admit(flood, 101.0)) == 21
    odd = throttle.admit(Printed(["a\x1b[2J\x07", "x" * 900], True), 102.0)
    assert odd == ["[… output skipped …]", r"a\x1b[2J\x07", "x" * 500 + "…"]


def test_a_follower_gets_each_line_once_and_hears_what_it_has_missed():
    reader = OutputReader()

    def news(total, *lines):
        output = AgentOutput(task="t", action="a", turn="1", total=total, lines=lines)
        return [line for _, fresh in reader.news([output]) for line in fresh]

    assert (news(1, "a"), news(1, "a"), news(2, "a", "b")) == (["a"], [], ["b"])
    assert news(5, "d", "e") == ["[… 1 line skipped …]", "d", "e"]


def message(kind, *blocks):
    return {"type": kind, "message": {"content": blocks}}


def item(stage, kind, **fields):
    return {"type": f"item.{stage}", "item": {"type": kind, **fields}}


STREAMS = {
    "claude": [
        {"type": "system", "subtype": "init"},
        message("assistant", {"type": "thinking"}, {"type": "text", "text": "I will use words"}),
        message("assistant", {"type": "tool_use", "name": "Bash", "input": {"command": "make"}}),
        message("user", {"type": "tool_result", "content": "all of a file"}),
        message("user", {"type": "tool_result", "is_error": True, "content": "exit code 2\nand"}),
        message("assistant", {"type": "tool_use", "name": "add", "input": {"file_path": "a.py"}}),
        {"type": "assistant", "message": 7},
    ],
    "codex": [
        item("completed", "agent_message", text="I will use words"),
        item("started", "command_execution", command="make"),
        item("completed", "command_execution", command="make", exit_code=2),
        item("completed", "file_change", changes=[{"kind": "add", "path": "a.py"}]),
        {"type": "turn.completed"},
    ],
    "gemini": [
        {"type": "alive"},
        {"type": "message", "text": "I will use words"},
        {"type": "permission", "title": "make", "allowed": False},
        {"type": "tool", "title": "add a.py"},
    ],
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_known_agents_stream_is_told_in_words(name):
    vault = Vault(["WORD"], {"WORD": "words"})
    lines = [json.dumps(event).replace("words", r"w\u006frds") for event in STREAMS[name]]
    throttle = Throttle(driver_for(AgentSpec(name=name)).tell, vault.scrub)
    ran = ["! not permitted: make"] if name == "gemini" else ["$ make", "! exit code 2"]
    told = throttle.admit(Printed([*lines, "{a warning"], False), 100.0)
    assert told == ["I will use [masked:WORD]", *ran, "> add a.py", "{a warning"]


def waiting(first):
    script = f"{first}; until test -e go; do sleep 0.05; done; printf done"
    return {"id": "work", "agent": {"command": script}, "prompt": "Work"}


def line_with(text, stream):
    return next(line for line in map(bytes.decode, stream) if text in line).strip()


@pytest.mark.slow
def test_a_childs_agent_is_watched_by_its_runner_and_by_others_until_its_turn_ends(project):
    child = project.task(waiting("echo is $WORD"), name="child.json")
    runner = project.start(
        "run", project.task({"task": child}, secrets=["WORD"]), "--json", **SECRETS
    )
    shown = "a/work      | is [masked:WORD]"
    assert line_with("|", runner.stderr) == shown
    task = project.tasks()[-1]["id"]
    follower = project.start("timeline", task, "--follow")
    assert line_with("| is", follower.stdout) == shown
    assert [each.lines for each in project.client().output(task)] == [("is [masked:WORD]",)]
    project.write("go")
    result = finish(runner)
    assert (json.loads(result.stdout)["status"], "| done" in result.stderr) == ("completed", True)
    assert "| is" not in finish(follower).stdout
    eventually(lambda: project.sql("SELECT * FROM toedac.live_output") == [])


@pytest.mark.slow
def test_a_table_that_does_not_answer_holds_up_no_agent_and_quiet_shows_nothing(project):
    with psycopg.connect(project.env["TOEDAC_DATABASE_URL"]) as blocker:
        blocker.execute("LOCK toedac.live_output")
        runner = project.start("run", project.task(waiting("echo working")), "--quiet")
        eventually(lambda: project.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        project.write("go")
        assert "| working" not in finish(runner).stderr
