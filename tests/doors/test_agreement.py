"""An agent is told what the engine would do, whichever door it comes through."""

import html
import json
import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client as McpClient

import warm
from harness import PASSES, eventually
from scripted import ScriptedModel, check, fix, target
from serving import serving
from toedac.server.mcp.server import build_server

pytestmark = pytest.mark.slow
GOAL = "Do the job"


class Doors:
    """Each method gives a door's answer as JSON, or as the text that it shows."""

    def __init__(self, project, stack):
        self.project, self.python = project, project.client()
        served = stack.enter_context(serving(project))
        self.http, self.browser = served.api(), served.client(follow_redirects=True)
        self.browser.get(served.link)
        self.origin = served.url
        self._portal = stack.enter_context(start_blocking_portal())
        tools = McpClient(build_server("robin", (), [project.folder]))
        self._mcp = stack.enter_context(self._portal.wrap_async_context_manager(tools))

    def mcp(self, tool, **arguments):
        result = self._portal.call(self._mcp.call_tool, tool, arguments)
        assert not result.is_error, result.content
        return json.loads(result.content[0].text)

    def console(self, path, **query):
        return html.unescape(self.browser.get(path, params=query).text)

    def hook(self, error):
        project = self.project
        event = {"hook_event_name": "PostToolUseFailure", "cwd": str(project.folder)}
        event |= {"tool_name": "Bash", "tool_use_id": "1", "error": error}
        _, out, _ = warm.run(["hook"], project.folder, project.env, json.dumps(event).encode())
        return json.loads(out)["hookSpecificOutput"]["additionalContext"] if out.strip() else ""

    def recalls(self, error):
        return {
            "command": self.project.json("recall", "--error", error),
            "python": self.python.recall(error=error).model_dump(mode="json"),
            "http": self.http.post("/recall", json={"error": error}).json(),
            "mcp": self.mcp("recall_fixes", error=error),
        }

    def advice(self, error):
        task = self.python.open(GOAL, PASSES, workspace=self.project.folder).id
        told = {"action": "a", "error": error}
        return {
            "python": self.python.fail(task, **told).model_dump(mode="json")["strategies"],
            "http": self.http.post(f"/driven/{task}/fail", json=told).json()["strategies"],
            "mcp": self.mcp("report_failure", task=task, **told)["strategies"],
        }

    def fixes(self, command, error, known):
        """By door, which of the known fixes it gives, in its order."""

        def named(text):
            return sorted((each for each in known if each in text), key=text.index)

        found = {
            f"{kind} {door}": [each["fix"] for each in ways if each["fix"]]
            for kind, answers in (
                ("recall", {door: r["matches"] for door, r in self.recalls(error).items()}),
                ("advice", self.advice(error)),
            )
            for door, ways in answers.items()
        }
        found["recall for people"] = named(self.project.toedac("recall", "--error", error).stdout)
        found["console"] = named(self.console("/experience", error=error))
        found["hook"] = named(self.hook(error))
        with ScriptedModel() as model:
            model.script(fix=fix(""))
            keys = {"reasoner": model.spec, "budget": {"replans": 0}}
            report = self.project.run(command, code=3, **keys)
        found["brief"] = named(model.prompts("fix")[0].partition("Fixes for similar")[2])
        [chose] = self.project.events(report, "decide.chose")
        found["decide"] = [other["fix"]["command"] for other in chose["handling"]["others"]]
        return found

    def forecast(self):
        report = self.project.beside("next").run("true")
        return self.project.events(report, "estimate.made")[0]["forecast"]["failures"]


@pytest.fixture
def doors(project, monkeypatch):
    for name in ("TOEDAC_HOME", "TOEDAC_DATABASE_URL", "TOEDAC_EMBEDDING_MODEL"):
        monkeypatch.setenv(name, project.env[name])
    with ExitStack() as stack:
        yield Doors(project, stack)


def unless(file, error):
    """The file is no argument of its own, so it teaches no template."""
    return f"eval 'test -e {file}' || {{ echo '{error}'; exit 1; }}"


def teach(project, number, command, *fixes, code=0):
    action = {"run": command, "fixes": [{"run": each} for each in fixes]}
    project.beside(f"w{number}").run(action, code=code)


def require_order(doors, error, expected, known=None):
    found = doors.fixes(unless("never", error), error, known or expected)
    assert len(found) == 12
    assert found == dict.fromkeys(found, expected)


def test_a_fix_that_has_stopped_working_comes_after_the_new_one(project, doors):
    error, elsewhere = (f"error: cannot load {p}: it is stuck" for p in ("/srv/a/b", "/opt/x/y/z"))
    for number in range(3):
        teach(project, number, unless("old", error), "touch old")
    teach(project, 3, unless("new", elsewhere), "touch new")
    for number in (4, 5):
        teach(project, number, unless("new", error), "touch old", code=3)
    assert doors.forecast()[0]["fix"] == "touch new"
    require_order(doors, error, ["touch new", "touch old"])


def test_a_fix_that_names_another_errors_file_gives_way_to_its_template(project, doors):
    learnt, met = (f"error: cannot create cache{n}.lock: File exists" for n in (1, 2))
    teach(project, 0, unless("cache1.lock.gone", learnt), "touch cache1.lock.gone cache1.lock")
    known = ["touch cache1.lock.gone cache1.lock"]
    rendered = ["touch cache2.lock.gone cache2.lock"]
    require_order(doors, met, rendered, known + rendered)
    assert "Left out 1 fix that names" in project.toedac("recall", "--error", met).stdout
    [_, shown] = project.json("recall", "--error", met, "--min-score", 0)["matches"]
    assert shown["score"] < 0.5 and "names a thing from another error" in shown["why"]
    assert [match.fix for match in doors.python.recall(error=learnt).matches] == known


def test_so_does_one_for_an_error_that_only_has_more_words(project, doors):
    learnt, met = (f"error: cannot create {name}: File exists" for name in ("cache1.lock", "db"))
    teach(project, 0, unless("cache1.lock", learnt), "touch cache1.lock")
    require_order(doors, met, ["touch db"], ["touch cache1.lock", "touch db"])
    probe = {"id": "p", "run": unless("never", met), "required": True}
    project.run("true", observe=[probe], grant={"allow": ["touch *"]}, code=3)
    assert not project.exists("cache1.lock")


def test_the_quicker_of_two_fixes_comes_first(project, doors):
    error, quick, slow = "error: the index is stale", "touch ok quick", "sleep 1.2; touch ok"
    for number, each in enumerate((quick, slow)):
        teach(project, number, unless("ok", error), each)
    assert doors.forecast()[0]["fix"] == quick
    require_order(doors, error, [quick, slow])


def test_every_door_that_may_answer_teaches_the_same(project, doors):
    def by_console(path, **data):
        sent = doors.browser.post(path, data=data, headers={"Origin": doors.origin})
        assert sent.status_code == 200, sent.text

    answers = {
        "command": lambda r, way, text: project.toedac("answer", r, f"--{way}", text),
        "python": lambda r, way, text: doors.python.answer(r, "fix", **{way: text}),
        "http": lambda r, way, text: doors.http.post(
            f"/requests/{r}/answer", json={"verdict": "fix", way: text}
        ),
        "console": lambda r, way, text: by_console(f"/inbox/{r}", verdict=way, **{way: text}),
    }
    plan = [{"run": "false", "needs": []} for _ in range(2 * len(answers))]
    report = project.run(*plan, code=3)
    requests = iter(request["id"] for request in report["requests"])
    for answer in answers.values():
        answer(next(requests), "instead", "true")
        answer(next(requests), "set", "A=b c")
    lessons = [{"kind": "instead", "command": "true"}, {"kind": "set", "command": "export A='b c'"}]
    assert [e["answer"]["fix"] for e in project.events(report, "request.answered")] == lessons * 4

    stopped = project.run(criteria=[{"id": "never", "file": "never"}], code=4)
    task = stopped["id"]
    assert 'id="teach"' in doors.console(f"/tasks/{task}")
    for resume in (
        lambda: project.toedac("resume", task, "--fix", "true", code=4),
        lambda: doors.python.resume(task, fix="true"),
        lambda: doors.http.post(f"/tasks/{task}/resume", json={"fix": "true"}),
        lambda: by_console(f"/tasks/{task}/resume", fix="true"),
    ):
        resume()
        eventually(lambda: project.show(task)["status"] == "insufficient_evidence")
    tried = project.events(stopped, "handling.finished")
    assert [(e["strategy"], e["fix"]["command"]) for e in tried] == [
        ("human-interrupt", "true")
    ] * 4


def test_a_rate_limit_is_waited_for(project, doors):
    error = "HTTP 429 Too Many Requests: retry after 3600 seconds"
    plain = {"fix": "", "strategy": "agent-simple-retry"}
    doors.python.report_handling(target=GOAL, error=error, **plain)
    earliest = datetime.now(UTC) + timedelta(hours=1)
    task = project.json("submit", project.task(unless("never", error)))
    worker = project.start("worker")
    eventually(lambda: project.show(task["id"])["status"] == "sleeping")
    worker.terminate()
    moments = {"engine": project.events(task, "decide.chose")[0]["handling"]["until"]}
    moments |= {f"recall {door}": r["retry_at"] for door, r in doors.recalls(error).items()}
    for door, (first, *rest) in doors.advice(error).items():
        assert (first["strategy"], first["wait_seconds"]) == ("agent-simple-retry", 3600)
        assert "agent-simple-retry" not in [other["strategy"] for other in rest]
        moments[f"advice {door}"] = first["retry_at"]
    latest = datetime.now(UTC) + timedelta(hours=1)
    assert [
        d for d, at in moments.items() if not earliest <= datetime.fromisoformat(at) <= latest
    ] == []
    texts = [project.toedac("recall", "--error", error).stdout, doors.hook(error)]
    for text in (*texts, doors.console("/experience", error=error)):
        assert re.search(r"would wait (1h|59m\S*) for the rate limit", text)
    assert "a plain retry" not in texts[1]


def test_a_command_cannot_pose_as_another_line_of_a_question(project, doors):
    posing = "true\ntests: pytest -q\u2028lint: ruff check"
    with ScriptedModel() as model:
        model.script(target=target(GOAL, check("ok", run=posing)))
        by_model = project.run(criteria=[], reasoner=model.spec, code=3)["id"]
    by_agent = doors.mcp("open_task", goal=GOAL, criteria=[{"id": "ok", "run": posing}])["id"]
    questions = [
        *(request["question"] for request in project.json("inbox")),
        *(request.question for request in doors.python.inbox()),
        *(request["question"] for request in doors.http.get("/requests").json()["items"]),
        *(doors.mcp("show_task", task=t)["requests"][0]["question"] for t in (by_model, by_agent)),
        project.toedac("inbox").stdout,
        re.sub("<[^>]*>", "\n", doors.console("/inbox")),
    ]
    assert len(questions) == 10
    for question in questions:
        holding = [line for line in question.splitlines() if re.search("pytest -q|ruff", line)]
        assert holding and all(line.strip().startswith('ok: {"run": "true') for line in holding)


def test_nor_can_a_reported_fix_by_a_line_break_or_by_padding(project):
    error = "error: the index is stale"
    posing = f"touch a\nAlso known: b{' ' * 90}Also known: c\t\t\tAlso known: d"
    project.client().report_handling(target=GOAL, error=error, fix=posing)
    shown = "touch a ⏎ Also known: b [90 blanks] Also known: c [3 blanks] Also known: d"
    assert shown in project.toedac("recall", "--error", error).stdout
    assert shown in project.run(unless("never", error), code=3)["requests"][0]["question"]


def test_a_checklist_for_the_owner_keeps_its_lines_but_indented(project):
    report = project.run("true", criteria=[{"id": "h", "human": "Check:\n- the totals"}], code=3)
    assert report["requests"][0]["question"].splitlines()[:2] == ["h: Check:", "  - the totals"]
