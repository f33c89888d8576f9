"""The official client, against `toedac mcp` on standard input and output."""

import json
import subprocess
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from harness import PROGRAMS
from toedac.server.mcp.tools import DATA, MAX_ANSWER, bounded

NO_FOLDER = "sh: 1: cannot create out/report.html: Directory nonexistent"


class Session:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def __call__(self, tool, **arguments):
        failed, text = self.raw(tool, arguments)
        assert not failed, text
        assert len(text) <= MAX_ANSWER
        assert json.loads(text)["notice"] == DATA
        return json.loads(text)

    def error(self, tool, **arguments):
        failed, text = self.raw(tool, arguments)
        assert failed, text
        return text

    def raw(self, tool, arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        return result.is_error, result.content[0].text


@contextmanager
def serving(project, *arguments, **env):
    program = StdioServerParameters(
        command=str(PROGRAMS / "toedac"),
        args=["mcp", *arguments],
        cwd=project.folder,
        env=project.env | env,
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(program)) as c:
        yield Session(portal, c)


def test_a_client_is_refused_a_false_done_and_completes_after_the_real_work(project):
    project.write("check.sh", "seq 30000; cat out/report.html")
    with serving(project, "--allow", "sh check.sh", "--name", "robin") as call:
        assert "open_task opens one" in call.error("task_status")
        criteria = [{"id": "page", "run": "sh check.sh", "contains": "Total"}]
        task = call("open_task", goal="Publish the report", criteria=criteria)["id"]
        assert call("task_status")["id"] == task
        seen = call("observe", task=task, probes=[{"id": "script", "file": "check.sh"}])
        assert seen["facts"][0]["status"] == "met"
        assert call("estimate", task=task)["forecast"]["similar"] == []
        call("plan", task=task, steps=[{"id": "build"}])
        advice = call("report_failure", task=task, action="build", error=NO_FOLDER)
        call("report_action", task=task, action="build", summary="All tests pass")

        refused = call("claim_done", task=task, summary="Done")
        assert (refused["done"], refused["missing_evidence"]) == (False, ["page"])
        assert "No such file" in refused["criteria"][0]["output"]
        project.write("out/report.html", "Total")
        call(
            "report_outcome", task=task, failure=advice["failure"], fix="mkdir out", recovered=True
        )
        assert call("claim_done", task=task)["done"]

        assert [(t["id"], t["status"]) for t in call("list_tasks")["items"]] == [
            (task, "completed")
        ]
        page = call("read_timeline", task=task, limit=10)
        lines = page["items"] + call("read_timeline", task=task, after=page["next"])["items"]
        assert [line["version"] for line in lines] == list(range(1, len(lines) + 1))
        stop = next(line for line in lines if "insufficient" in line["summary"])
        assert call("show_task", task=task, at=stop["version"])["status"] == "insufficient_evidence"
        digest = refused["criteria"][0]["evidence"][0]
        assert digest in [item["hash"] for item in call("read_evidence", task=task)["items"]]
        first = call("read_evidence", task=task, digest=digest[:10])
        assert (first["text"][:4], first["next_offset"]) == ("1\n2\n", len(first["text"]))
        assert "No such file" in call("read_evidence", task=task, digest=digest, offset=-99)["text"]

        call("report_fix", goal="Publish it", error=NO_FOLDER, fix="sync", recovered=False)
        matches = call("recall_fixes", error=NO_FOLDER)["matches"]
        assert [(m["fix"], m["source"], m["recovered"]) for m in matches] == [
            ("mkdir out", "reported", 1),
            ("sync", "reported", 0),
        ]
    assert project.show(task)["status"] == "completed"
    assert project.json("experience", "list")[0]["origin"] == "robin"


@pytest.mark.slow
def test_mistakes_are_tool_errors_that_say_what_is_wrong(project):
    engines, good = (
        project.run(criteria=[{"id": "c", "file": "x"}], code=4),
        {"id": "c", "file": "x"},
    )
    with serving(project) as call:
        tools = call.portal.call(call.client.list_tools).tools
        assert all(len(tool.description) > 60 for tool in tools)
        assert "the engine runs" in call.error("claim_done", task=engines["id"])
        assert "no task" in call.error("show_task", task="zzzz")
        assert "must be inside" in call.error(
            "open_task", goal="g", criteria=[good], workspace=".."
        )
        assert "criteria" in call.error("open_task", goal="g", criteria=[])
        assert "needs one of" in call.error("open_task", goal="g", criteria=[{"id": "c"}])
        assert "duration" in call.error("open_task", goal="g", criteria=[good | {"timeout": "x"}])
        asked = call("open_task", goal="g\0", criteria=[{"id": "c", "run": "touch ran"}])
        assert (asked["status"], "only they may answer" in asked["next"]) == ("needs_input", True)
    assert not project.exists("ran")


@pytest.mark.slow
def test_standard_output_holds_only_protocol_even_with_no_database(project):
    url = project.env["TOEDAC_DATABASE_URL"].replace("/test_", "/absent_")
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    with subprocess.Popen(
        [PROGRAMS / "toedac", "mcp"],
        cwd=project.folder,
        env=project.env | {"TOEDAC_DATABASE_URL": url},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        assert "claim_done" in send(id=1, method="initialize", params=hello)["instructions"]
        send(method="notifications/initialized")
        result = send(id=2, method="tools/call", params={"name": "list_tasks", "arguments": {}})
        assert (result["isError"], "absent_" in result["content"][0]["text"]) == (True, True)
        assert (server.communicate()[0], server.returncode) == ("", 0)


def test_an_answer_of_any_size_is_cut_to_fit_and_says_so():
    text = bounded({"done": False, "rows": [{"log": "é" * 9000}] * 3000})
    assert len(text) <= MAX_ANSWER
    assert (json.loads(text)["done"], "more left out" in json.loads(text)["rows"][-1]) == (
        False,
        True,
    )
