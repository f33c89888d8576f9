"""The HTTP API, used as a program would."""

import csv
import io
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from hashlib import sha256

import pytest

from harness import PASSES, eventually, finish
from serving import serving

WAITS = "touch began; while ! test -e go; do sleep 0.05; done"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def new_task(project, *commands, **keys):
    plan = [{"id": f"a{place}", "run": command} for place, command in enumerate(commands)]
    task = {"target": {"goal": "Do the job", "criteria": PASSES}, "plan": plan, **keys}
    return {"task": task, "workspace": str(project.folder)}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status):
    return ok(response, status)["message"]


def messages(response):
    """Server-sent events, as they come."""
    fields = {}
    for line in response.iter_lines():
        name, _, value = line.partition(": ")
        if value:
            fields[name] = json.loads(value) if name == "data" else value
        elif fields:
            yield fields
            fields = {}


def follow(api, task, **options):
    with api.stream("GET", f"/tasks/{task}/events", **options) as response:
        return list(messages(response))


def all_pages(api, path, limit):
    pages = [ok(api.get(path, params={"limit": limit}))]
    while after := pages[-1]["next"]:
        pages.append(ok(api.get(path, params={"limit": limit, "after": after})))
    assert len(pages) > 1 and all(len(page["items"]) == limit for page in pages[:-1])
    return [item for page in pages for item in page["items"]]


def test_a_task_is_started_followed_answered_and_learnt_from(project):
    with serving(project) as served:
        api = served.api("owner", "deploy-bot")
        new = new_task(project, "cat =settings.txt", inputs={"N": 1})
        task = ok(api.post("/tasks", json=new | {"inputs": {"N": 2}}), 202)["id"]
        *first, end = follow(api, task)
        assert (end["event"], end["data"]) == ("end", {"status": "needs_input"})
        assert first[0]["data"]["actor"] == {"name": "deploy-bot", "role": "owner"}
        last = {"Last-Event-ID": end["id"]}
        assert api.get(f"/tasks/{task}/events", headers=last).status_code == 204

        [request] = ok(api.get("/requests"))["items"]
        word = {"verdict": "fix", "fix": "=1+1 2>/dev/null; touch =settings.txt"}
        ok(api.post(f"/requests/{request['id']}/answer", json=word))
        assert "closed" in refused(api.post(f"/requests/{request['id']}/answer", json=word), 409)
        ok(api.post(f"/tasks/{task}/resume", json={"note": "Go on"}), 202)
        *second, end = follow(api, task, headers=last, params={"stop": "final"})
        assert end["data"] == {"status": "completed"}
        told = [message["data"] for message in first + second]
        assert told == all_pages(api, f"/tasks/{task}/timeline", 7)
        assert [line["version"] for line in told] == list(range(1, len(told) + 1))
        by_caller = {line["type"] for line in told if line["actor"]["name"] == "deploy-bot"}
        assert len(by_caller) == 3  # Its creation, the answer and the note.

        assert ok(api.get(f"/tasks/{task[:6]}")) == project.json("show", task)
        then = ok(api.get(f"/tasks/{task}", params={"at": len(first)}))
        assert (then["status"], then["variables"]) == ("needs_input", {"N": "2"})
        changes = ok(api.get(f"/tasks/{task}/diff", params={"from": len(first), "to": len(told)}))
        status = {"part": "task", "name": "status", "before": "needs_input", "after": "completed"}
        assert status in changes["changes"]
        [chose] = ok(api.get(f"/tasks/{task}/timeline?type=decide.chose"))["items"]
        assert ok(api.get(f"/tasks/{task}/decisions/{chose['version']}"))["kind"] == "escalation"

        error = "cat: '=settings.txt': No such file or directory"
        found = ok(api.post("/recall", json={"error": f"\x1b[31m{error}\x1b[0m"}))
        assert found == project.json("recall", "--error", error)
        assert found["matches"][0]["fix"] == word["fix"]
        leak = {"target": "Call", "error": f"{served.token} is refused", "fix": "true"}
        assert "[masked:" in ok(api.post("/handlings", json=leak), 201)["error"]
        [rate] = ok(api.get("/strategies"))
        assert project.json("strategies")[0].items() <= rate.items()
        assert (rate["strategy"], rate["recovered"]) == ("human-interrupt", 1)
        [row] = csv.DictReader(io.StringIO(api.get("/strategies.csv?by=fix").text))
        assert row["fix"] == "'" + word["fix"]


@pytest.mark.slow
def test_lists_come_in_pages_and_evidence_is_never_active(project):
    files = {"page.png": b"<script>alert(1)</script>", "real.html": PNG, "data": b"\0\xff"}
    for name, content in files.items():
        project.write(f"out/{name}", content)
    made = project.run({"run": "echo hello", "artifacts": ["out/*"]})
    for _ in range(3):
        project.run({"run": "true", "approval": True}, code=3)
    with serving(project) as served:
        api, task = served.api("viewer"), f"/tasks/{made['id']}"
        for path, command in {
            "/tasks": "list",
            "/threads": "threads",
            "/requests": "inbox",
        }.items():
            assert [i["id"] for i in all_pages(api, path, 2)] == [
                item["id"] for item in project.json(command)
            ]
        assert ok(api.get(f"/threads/{made['thread']}"))["tasks"] == [made["id"]]
        items = all_pages(api, f"{task}/evidence", 2)
        assert [i["hash"] for i in items] == [
            i["hash"] for i in project.json("evidence", made["id"])
        ]
        kinds = ["text/plain; charset=utf-8", "image/png", "application/octet-stream"]
        for (name, content), kind in zip(files.items(), kinds, strict=True):
            [key] = {item["hash"] for item in items if item["name"].endswith(name)}
            response = api.get(f"{task}/evidence/{key}")
            assert (response.content, response.headers["content-type"]) == (content, kind)
            assert "sandbox" in response.headers["content-security-policy"]
        assert response.headers["content-disposition"] == "attachment; filename*=UTF-8''data"
        project.toedac("evidence", made["id"], key, "--purge")
        assert "purged" in refused(api.get(f"{task}/evidence/{key}"), 404)
        assert [i["hash"] for i in all_pages(api, f"{task}/evidence", 2) if i["purged"]] == [key]
        other, key = project.latest()["id"], sha256(b"hello\n").hexdigest()
        assert api.get(f"{task}/evidence/{key}").text == "hello\n"
        assert "no evidence" in refused(api.get(f"/tasks/{other}/evidence/{key}"), 404)


@pytest.mark.slow
def test_errors_are_json_and_name_the_cause(project, tmp_path):
    task = project.run("true")["id"]
    new, away = new_task(project, "true"), project.beside("gone")
    resting = away.run(criteria=[{"id": "no", "run": "false"}], code=4)["id"]
    away.folder.rename(tmp_path / "moved")
    calls = new_task(project, plan=[{"id": "a", "call": "registered:send"}])
    cases = [
        ("GET", "/tasks/nothing", None, 404, 'no task "nothing"'),
        ("GET", "/nowhere", None, 404, "no route GET"),
        ("GET", f"/tasks/{task}?at=999", None, 400, "no event 999"),
        ("GET", f"/tasks/{task}/decisions/1", None, 404, "no decision"),
        ("GET", f"/tasks/{task}/events?type=acts", None, 400, 'did you mean "act"'),
        ("GET", "/tasks?limit=0", None, 422, "query.limit"),
        ("POST", f"/tasks/{task}/cancel", None, 409, "completed"),
        ("POST", f"/tasks/{resting}/resume", None, 409, "workspace of task"),
        ("POST", "/tasks", {}, 400, "either file or task"),
        ("POST", "/tasks", {"file": "task.json"}, 400, "absolute"),
        ("POST", "/tasks", {"file": str(tmp_path / "no.yaml")}, 400, "No such file"),
        ("POST", "/tasks", {"task": new["task"]}, 400, "needs a workspace"),
        ("POST", "/tasks", new | {"workspace": f"{tmp_path}/\ud800"}, 400, "absolute"),
        ("POST", "/tasks", new | {"workspace": f"{tmp_path}/{'x' * 5000}"}, 400, "not a folder"),
        ("POST", "/tasks", new | {"budget": {"atempts": 1}}, 400, 'did you mean "attempts"'),
        ("POST", "/tasks", new | {"inputs": {"a b\0": 1}}, 400, "inputs"),
        ("POST", "/tasks", new | {"thread": "nothing"}, 404, "no thread"),
        ("POST", "/tasks", new_task(project, plann=[]), 400, "plann: unknown key; did you mean"),
        ("POST", "/tasks", calls, 409, '"send" is not registered'),
        ("POST", "/recall", {}, 400, "give error"),
        ("POST", "/recall", {"eror": "x"}, 422, "body.eror"),
        ("POST", "/handlings", {"target": "t", "error": "e"}, 400, "fix is empty"),
        ("POST", "/requests/x/answer", {"verdict": "fix"}, 400, "needs a command"),
    ]
    with serving(project) as served:
        api, headers = served.api(), {"Content-Type": "application/json"}
        for method, path, body, status, cause in cases:
            content = None if body is None else json.dumps(body)
            assert cause in refused(
                api.request(method, path, content=content, headers=headers), status
            )
        wrong = api.post("/driven", json={"goal": "g", "criteria": [{"id": "c", "fil": "x"}]})
        assert refused(wrong, 422) == "body.criteria.0.fil: Extra inputs are not permitted"
        assert "JSON" in refused(api.post("/recall", content="{", headers=headers), 422)
        assert len(ok(api.get("/tasks"))["items"]) == 2
        project.sql("ALTER TABLE toedac.tasks RENAME TO away")
        assert "database is unavailable" in refused(api.get("/tasks"), 503)


@pytest.mark.slow
def test_a_key_runs_a_write_once_also_at_the_same_time_and_after_a_restart(project):
    new, key = new_task(project, "echo once >> log"), {"Idempotency-Key": "k1"}
    slow = project.run({"run": "true", "undo": WAITS}, {"run": "true", "approval": True}, code=3)
    cancel = {"url": f"/tasks/{slow['id']}/cancel", "headers": {"Idempotency-Key": "k2"}}
    with serving(project) as served, ThreadPoolExecutor(6) as pool:
        api = served.api()
        refused(api.post("/tasks", json={}, headers=key), 400)
        answers = list(pool.map(lambda _: api.post("/tasks", json=new, headers=key), range(6)))
        assert len({(answer.status_code, answer.text) for answer in answers}) == 1
        assert sum("idempotent-replayed" in answer.headers for answer in answers) == 5
        follow(api, ok(answers[0], 202)["id"])
        other = new_task(project, "true")
        assert "another request" in refused(api.post("/tasks", json=other, headers=key), 409)
        refused(served.api("viewer").post("/tasks", json=new, headers=key), 403)

        lost = pool.submit(api.post, **cancel)
        eventually(lambda: project.exists("began"))
        served.kill()
        assert lost.exception()
    with serving(project) as served:
        api = served.api()
        again = api.post("/tasks", json=dict(reversed(new.items())), headers=key)
        assert (again.status_code, again.text) == (202, answers[0].text)
        assert "cut off" in refused(api.post(**cancel), 409)
    assert project.lines("log") == ["once"] and len(project.json("list")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_open_streams_starve_nothing_and_a_signal_ends_them_but_not_the_task(project, number):
    with serving(project) as served, ExitStack() as stack:
        api, viewer = served.api(), served.api("viewer")
        task = ok(api.post("/tasks", json=new_task(project, WAITS)), 202)["id"]
        eventually(lambda: project.exists("began"))
        assert "already being run" in refused(api.post(f"/tasks/{task}/resume"), 409)
        watched, *streams = (
            messages(stack.enter_context(client.stream("GET", f"/tasks/{task}/events?stop=final")))
            for client in [viewer] + [api] * 60  # More than there are threads or connections.
        )
        assert [next(stream)["data"]["version"] for stream in streams] == [1] * 60
        project.toedac("token", "revoke", "viewer")
        assert ok(api.post(f"/tasks/{task}/pause"))["status"] == "paused"
        assert list(watched)[-1]["data"]["error"] == "unauthenticated"
        for stream in streams:
            assert any("paused" in message["data"]["summary"] for message in stream)
        ok(api.post(f"/tasks/{task}/resume"), 202)
        served.process.send_signal(number)
        assert all("event" not in message for stream in streams for message in stream)
        assert finish(served.process).stderr == ""
    project.write("go")
    eventually(lambda: project.latest()["status"] == "completed")


@pytest.mark.slow
def test_a_signal_ends_the_server_and_the_check_that_it_is_running(project):
    opened = project.json("open", "Wait", "--check", f"test -e armed || exit 1; {WAITS}")
    project.write("armed")
    with serving(project) as served, ThreadPoolExecutor() as pool:
        claim = pool.submit(served.api("agent").post, f"/driven/{opened['id']}/claim", json={})
        eventually(lambda: project.exists("began"))
        served.process.terminate()
        assert finish(served.process).stderr == ""
        assert ok(claim.result())["status"] == "paused"
        assert not project.processes("began")
    project.write("go")
    with serving(project) as served:
        assert ok(served.api().post(f"/driven/{opened['id']}/claim", json={}))["done"]
