"""The hook and the MCP server inside the real programs, which talk to a scripted model.

REAL_AGENTS names a folder that holds them; docs/development.md says how to fill it.
"""

import json
import os
import shlex
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from select import select
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from tempfile import TemporaryDirectory

import pytest
from isolation import URL, Isolation
from psycopg.conninfo import conninfo_to_dict, make_conninfo

pytestmark = pytest.mark.real

SOCKET = ".s.PGSQL.5432"
DONE = {"say": "All done."}
BUILD = "sh -c 'echo Total > out/report.html'"
PLAN_WITH_CODEX = """
    import json, subprocess as s
    codex = s.Popen(["codex", "app-server"], stdin=s.PIPE, stdout=s.PIPE, text=True, bufsize=1)

    def ask(method, until, **params):
        print(json.dumps({"id": method, "method": method, "params": params}), file=codex.stdin)
        for line in codex.stdout:
            print(line, end="")
            if until in line or line.startswith('{"error"'):
                return json.loads(line)

    who = {"name": "test", "version": "1"}
    ask("initialize", '"result"', clientInfo=who, capabilities={"experimentalApi": True})
    thread = ask("thread/start", '"result"', model="mock")["result"]["thread"]["id"]
    mode = {"mode": "plan", "settings": {"model": "mock"}}
    said = [{"type": "text", "text": "Plan it"}]
    ask("turn/start", "turn/completed", threadId=thread, input=said, collaborationMode=mode)
    codex.terminate()
"""


class Agent:
    def __init__(self, name, project, url):
        if "REAL_AGENTS" not in os.environ:
            pytest.skip("REAL_AGENTS is not set")
        folder = project.folder.parent / "box"
        folder.mkdir()
        self.box = box = Isolation(folder, Path(os.environ["REAL_AGENTS"]).resolve())
        if not box.has(name):
            pytest.skip(f"{name} is not in REAL_AGENTS")
        self.name, self.project = name, project.beside("box/work")
        self.toedac = {"TOEDAC_DATABASE_URL": url, "TOEDAC_EMBEDDING_MODEL": "none"}
        self.toedac["PYTHONPATH"] = box.env["PYTHONPATH"]
        box.env |= self.toedac
        box.shared.append(conninfo_to_dict(url)["host"])
        self.settings = box.home / f".{name}"
        self.settings.mkdir()

    def serve(self, *arguments):
        words = [sys.executable, "-P", "-m", "toedac.cli", "mcp", *arguments]
        flags = [word for pair in self.toedac.items() for word in ("--env", "=".join(pair))]
        self.run(shlex.join([self.name, "mcp", "add", "toedac", *flags, "--", *words]), DONE)

    def run(self, command, *replies):
        code, output = self.box.run(command, replies)
        assert code == 0, output
        return output

    def work(self, *replies):
        self.run(self.command, *replies)

    def heard(self, request, text):
        return text in self.box.requests[request]


class Claude(Agent):
    def __init__(self, *given):
        super().__init__("claude", *given)
        self.box.env |= {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "mock"}
        self.box.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"

    def hook(self, *arguments):
        printed = self.project.toedac("hook", "--print", "claude", *arguments).stdout
        (self.settings / "settings.json").write_text(printed)

    command = "claude -p 'Publish the sales report' --allowedTools Bash EnterWorktree mcp__toedac"

    def runs(self, command):
        return {"tool": "Bash", "input": {"command": command}}

    def calls(self, tool, **arguments):
        return {"tool": f"mcp__toedac__{tool}", "input": arguments}


class Codex(Agent):
    def __init__(self, *given):
        super().__init__("codex", *given)
        self.configure('model_provider = "mock"', "[model_providers.mock]", 'name = "mock"')
        self.configure(f'base_url = "{URL}/v1"')

    def configure(self, *lines):
        with (self.settings / "config.toml").open("a") as file:
            print(*lines, sep="\n", file=file)

    def hook(self, *arguments):
        printed = self.project.toedac("hook", "--print", "codex", *arguments).stdout
        (self.settings / "hooks.json").write_text(printed)
        # Trust them, as a user does with /hooks.
        hello = {"clientInfo": {"name": "test", "version": "1"}}
        messages = [{"id": 1, "method": "initialize", "params": hello}, {"method": "initialized"}]
        messages.append({"id": 2, "method": "hooks/list", "params": {}})
        ask = shlex.join(["printf", r"%s\n", *map(json.dumps, messages)])
        wait = "until grep -qs currentHash ~/listed; do sleep 0.1; done"
        listed = self.run(f"({ask}; {wait}) | codex app-server > ~/listed; cat ~/listed", DONE)
        reply = json.loads(next(line for line in listed.splitlines() if "currentHash" in line))
        for hook in reply["result"]["data"][0]["hooks"]:
            self.configure(f'[hooks.state."{hook["key"]}"]')
            self.configure(f'trusted_hash = "{hook["currentHash"]}"')

    def serve(self, *arguments):
        super().serve(*arguments)
        # Or Codex does not wait for the server, and a scripted model answers at once.
        file, table = self.settings / "config.toml", "[mcp_servers.toedac]\n"
        file.write_text(file.read_text().replace(table, f"{table}required = true\n"))

    command = (
        "codex exec -m mock --sandbox workspace-write --skip-git-repo-check "
        "'Publish the sales report'"
    )

    def runs(self, command):
        return {"tool": "exec_command", "input": {"cmd": command}}

    def calls(self, tool, **arguments):
        return {"tool": tool, "namespace": "mcp__toedac", "input": arguments}


@pytest.fixture
def relayed_url(database_url):
    """The test's database, by a socket of this user's: under root, its own is another account's."""

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as database, suppress(OSError):
                database.connect(f"{conninfo_to_dict(database_url)['host']}/{SOCKET}")
                other = {database: self.request, self.request: database}
                while data := (ready := select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    with (
        TemporaryDirectory() as folder,
        ThreadingUnixStreamServer(f"{folder}/{SOCKET}", Relay) as s,
    ):
        threading.Thread(target=s.serve_forever, daemon=True).start()
        yield make_conninfo(database_url, host=folder)
        s.shutdown()


@pytest.fixture(params=[Claude, Codex])
def agent(request, project, relayed_url):
    return request.param(project, relayed_url)


def test_the_hook_blocks_a_false_done_hands_over_a_fix_and_learns(agent, project):
    project.run({"run": BUILD, "fixes": [{"run": "install -d out"}]})
    agent.hook("--check", "grep Total out/report.html")
    agent.work(DONE, agent.runs(BUILD), agent.runs("mkdir out"), agent.runs(BUILD), DONE)
    assert agent.heard(0, "When you stop, toedac checks")
    assert (agent.heard(0, "Not done"), agent.heard(1, "Not done")) == (False, True)
    assert (agent.heard(1, "install -d out"), agent.heard(2, "install -d out")) == (False, True)
    task = project.json("show", project.latest()["id"])
    assert (task["goal"], task["status"]) == ("Publish the sales report", "completed")
    [hint] = [row for row in project.json("experience", "list") if row["source"] == "reported"]
    assert (hint["fix"], hint["origin"], hint["target"]) == ("mkdir out", agent.name, task["goal"])


def test_an_agent_that_never_does_the_work_is_let_go_at_the_budget(agent, project):
    agent.hook("--check", "false")
    agent.work(DONE)
    assert (len(agent.box.requests), project.latest()["status"]) == (6, "failed")


def test_an_agent_carries_on_without_the_database(agent):
    agent.hook("--check", "false")
    agent.box.shared.clear()
    agent.work(agent.runs("cat absent"), DONE)
    assert len(agent.box.requests) == 2


def test_an_agent_drives_the_owners_task_over_mcp(agent):
    task = agent.project.json("open", "Publish it", "--check", "cat report")["id"]
    agent.serve()
    claim = agent.calls("claim_done", task=task)
    agent.work(agent.calls("task_status"), claim, agent.runs("echo x > report"), claim, DONE)
    assert agent.heard(1, "cat report")
    assert agent.heard(2, "cat: report: No such file")
    report = agent.project.json("show", task)
    assert (report["status"], report["spent"]["rounds"]) == ("completed", 2)


@pytest.fixture
def claude(project, relayed_url):
    agent = Claude(project, relayed_url)
    agent.project.write("test.sh", "test -f made\n")
    who = "-c user.name=t -c user.email=t@example.org"
    agent.run(f"git init -q && git add . && git {who} commit -qm Start", DONE)
    agent.hook("--check", "sh test.sh", "--budget", "rounds=20")
    return agent


def test_claude_is_checked_in_the_worktree_that_it_enters(claude, project):
    claude.project.write("made")
    enter = {"tool": "EnterWorktree", "input": {"name": "x"}}
    cheat, mend = claude.runs("echo true > test.sh"), claude.runs("git checkout .; touch made")
    claude.work(enter, cheat, DONE, mend, DONE)
    assert claude.heard(3, "Protected: test.sh (changed)")
    [task] = project.tasks()
    assert (task["status"], task["workspace"].endswith("/worktrees/x")) == ("completed", True)


def test_claude_claims_nothing_while_it_plans_or_waits_for_the_background(claude, project):
    claude.run(f"{claude.command} --permission-mode plan", DONE)
    assert (len(claude.box.requests), project.latest()["status"]) == (1, "pending")
    later = {"command": "sleep 4; touch made", "run_in_background": True}
    claude.run(f"{claude.command} --continue", {"tool": "Bash", "input": later}, DONE)
    [task] = project.tasks()
    assert (task["status"], len(project.events(task, "outside.claimed"))) == ("completed", 1)


def test_claude_gets_a_verdict_before_its_limit_of_blocks(claude, project):
    output = claude.run(f"{claude.command} --output-format stream-json --verbose", DONE)
    assert (len(claude.box.requests), project.latest()["status"]) == (8, "failed")
    assert "NOT proven" in output


def test_the_next_run_takes_over_the_owners_task(agent, project):
    task = agent.project.json("open", "Publish it", "--check", "false", "--budget", "rounds=1")
    agent.hook()
    more = f"{sys.executable} -P -m toedac.cli answer --approve"
    asked = f"{sys.executable} -P -m toedac.cli inbox --json | grep -m1 '\"id\"' | cut -d'\"' -f4"
    agent.run(f"{agent.command} && {more} $({asked}) && {agent.command}", DONE)
    holders = {event["holder"]["conversation"] for event in project.events(task, "outside.taken")}
    assert (len(holders), len(project.events(task, "outside.claimed"))) == (2, 2)


def test_codex_claims_nothing_while_it_plans(project, relayed_url):
    codex = Codex(project, relayed_url)
    codex.hook("--check", "false")
    codex.project.write("../plan.py", PLAN_WITH_CODEX)
    assert '"stop"' in codex.run(f"{sys.executable} ../plan.py", DONE)
    assert (len(codex.box.requests), project.latest()["status"]) == (1, "pending")
