"""The Python API, inside this very process."""

import asyncio
import contextvars
import inspect
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import toedac
from harness import PASSES, ROOT, eventually, finish


def task(*plan, criteria=PASSES, **keys):
    actions = [{"id": chr(97 + place), **action} for place, action in enumerate(plan)]
    return {"target": {"goal": "Do the job", "criteria": criteria}, "plan": actions, **keys}


@pytest.fixture
def where(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    home, url = project.env["TOEDAC_HOME"], project.env["TOEDAC_DATABASE_URL"]
    return {"home": home, "database_url": url, "embedding_model": "none"}


@pytest.fixture
def client(where):
    with toedac.Client(**where) as client:
        yield client


def surroundings():
    handlers = [signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
    return handlers, Path.cwd(), sys.stdout, os.fstat(1).st_ino, dict(os.environ), list(sys.path)


@pytest.mark.slow
def test_functions_run_as_actions_and_the_host_is_left_as_it_was(client, project, capfd):
    seen, user = [], contextvars.ContextVar("user")
    user.set("me")

    @client.action
    def count(up_to, key):
        seen.append((surroundings(), user.get(), key))
        if len(seen) == 1:
            raise ConnectionRefusedError("Connection refused")
        return {"TOTAL": sum(range(up_to))}

    async def double(text):
        return {"TWICE": text * 2}

    client.action(double, "twice")
    other = project.beside("other")
    other.write("local.py", "def write(text):\n print('noise'); open('out', 'w').write(text)")
    plan = (
        {"call": "registered:count", "with": {"up_to": 5, "key": "$TOEDAC_IDEMPOTENCY_KEY"}},
        {"call": "registered:twice", "with": {"text": "${TOTAL}"}, "outputs": ["TWICE"]},
        {"call": "local:write", "with": {"text": "${TWICE}${END}"}},
    )
    plan[0]["outputs"] = ["TOTAL"]
    before = surroundings()
    report = client.run(task(*plan), workspace=other.folder, inputs={"END": "!"})
    assert (report.status, other.lines("out")) == ("completed", ["1010!"])
    assert seen == [(before, "me", f"{report.id}:a:1:1")] * 2 and surroundings() == before
    assert capfd.readouterr() == ("", "")
    assert report.model_dump(mode="json") == project.json("show", report.id)


def test_it_asks_is_answered_replays_and_recalls(client, project):
    asking = client.run(project.task("cat needed"))
    [request] = client.inbox()
    assert b"No such file" in client.evidence(asking.id, request.evidence[0])
    client.answer(request.id, "fix", fix="touch needed")
    assert client.resume(asking.id[:8]).status == "completed"
    lines = client.timeline(asking.id)
    assert client.show(asking.id, at=asking.version) == asking
    assert client.show(asking.id, at=lines[-1].at).version == len(lines)
    error = "cat: needed: No such file or directory"
    client.report_handling(target="Do the job", error=error, fix="echo > needed", recovered=False)
    found = [(match.fix, match.source) for match in client.recall(error=error).matches]
    assert found == [("touch needed", "verified"), ("echo > needed", "reported")]
    assert [(rate.fix, rate.tried) for rate in client.strategies(by="fix")] == [("touch needed", 1)]
    joined = client.create(task(), thread=asking.thread)
    assert [(t.id, t.thread) for t in client.tasks(status="pending")] == [
        (joined.id, asking.thread)
    ]
    assert client.cancel(joined.id).status == "cancelled"


@pytest.mark.slow
def test_a_process_without_the_function_refuses_and_appends_nothing(client, project, where):
    client.action(lambda: None, "send")
    made = client.create(task({"task": task({"call": "registered:send"})}))
    assert '"send" is not registered' in project.toedac("resume", made.id, code=2).stderr
    with toedac.Client(**where) as other, pytest.raises(toedac.Refused, match="not registered"):
        other.resume(made.id)
    assert client.show(made.id) == made
    assert client.resume(made.id).status == "completed"
    with pytest.raises(toedac.Refused, match="outside the sandbox"):
        client.run(task({"call": "registered:send"}, grant={"sandbox": True}))


def test_tasks_run_side_by_side_off_the_main_thread_and_inside_a_loop(client):
    client.action(threading.Barrier(3, timeout=120).wait, "meet")

    async def blocking():
        return client.run(task({"call": "registered:meet"}))

    with ThreadPoolExecutor() as pool:
        others = [pool.submit(client.run, task({"call": "registered:meet"})) for _ in range(2)]
        reports = [asyncio.run(blocking()), *(other.result() for other in others)]
    assert [(r.status, r.spent.attempts) for r in reports] == [("completed", 1)] * 3


@pytest.mark.slow
def test_cancelling_the_coroutine_pauses_and_async_functions_share_its_loop(where):
    async def main():
        began, go, ends = asyncio.Event(), asyncio.Event(), []
        async with toedac.AsyncClient(**where) as client:

            @client.action
            async def wait():
                began.set()
                try:
                    await go.wait()
                finally:
                    ends.append(go.is_set())

            made = await client.create(task({"call": "registered:wait"}))
            running = asyncio.create_task(client.resume(made.id))
            await began.wait()
            running.cancel()
            with pytest.raises(asyncio.CancelledError):
                await running
            assert ((await client.show(made.id)).status, ends) == ("paused", [False])

            brief = task({"call": "registered:wait", "timeout": "50ms"}, budget={"attempts": 1})
            assert "timed out" in (await client.run(brief)).failures[0].failure.error
            go.set()
            assert (await client.resume(made.id)).status == "completed"

            at_once = asyncio.create_task(client.run(task({"run": "sleep 999"})))
            await asyncio.sleep(0)
            at_once.cancel()
            await asyncio.wait([at_once])
            assert (await client.tasks())[0].status == "paused"

    asyncio.run(main())


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    ["toedac.Client().run('task.json')", "asyncio.run(toedac.AsyncClient().run('task.json'))"],
)
def test_ctrl_c_pauses_the_task_and_reaches_the_host(project, call):
    project.task("touch began; sleep 999")
    program = f"import asyncio, toedac\ntry: {call}\nexcept KeyboardInterrupt: print('mine')"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    host = subprocess.Popen(
        [sys.executable, "-c", program], cwd=project.folder, env=project.env, **pipes
    )
    eventually(lambda: project.exists("began"))
    host.send_signal(signal.SIGINT)
    assert finish(host).stdout == "mine\n"
    assert project.latest()["status"] == "paused" and not project.processes("sleep")


def test_closing_pauses_what_runs(client, project):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(client.run, task({"run": "touch began; sleep 999"}))
        eventually(lambda: project.exists("began"))
        client.close()
    assert running.result().status == "paused"
    with pytest.raises(toedac.Refused, match="closed"):
        client.tasks()


def test_driving_from_outside_ends_only_with_evidence(client, project):
    made = client.open("Make it", [{"id": "made", "run": "test -e made"}], protect=["keep"]).id
    assert client.observe(made, probes=[{"id": "f", "file": "made"}]).facts[0].status == "unmet"
    assert client.estimate(made, risks=["None"]).forecast.similar == ()
    client.plan(made, steps=[{"id": "make"}])
    advice = client.fail(made, "make", error="make: command not found", command="make")
    assert advice.failure_class == "missing-dependency"
    client.handled(made, advice.failure, recovered=True, fix="touch made", instead=True)
    client.act(made, "make", summary="Done")
    assert client.claim(made, summary="Really").missing_evidence == ("made",)
    project.write("made")
    assert client.claim(made).done and client.standing(made).status == "completed"


def test_bad_input_raises_an_error_that_names_the_cause(client, where):
    cases = {
        "plan.0..rn: unknown key": lambda: client.run(task({"rn": "true"})),
        "holds a function": lambda: client.run(task({"call": task})),
        "No such file": lambda: client.run("none.yaml"),
        "not a folder": lambda: client.run(task(), workspace="none"),
        'no task "none"': lambda: client.show("none"),
        'did you mean "approve"': lambda: client.answer("x", "aprove"),
        'did you mean "paused"': lambda: client.tasks(status="pause"),
        "limit must be": lambda: client.recall(error="x", limit=0),
        "cannot name a function": lambda: client.action(lambda: None),
        "takes a function": lambda: client.action("send"),
        "protect: must be a list": lambda: client.open("Go", PASSES, protect="tests"),
    }
    for cause, call in cases.items():
        with pytest.raises(toedac.BadInput, match=cause):
            call()
    assert client.tasks() == []
    missing = where["database_url"].replace("/test_", "/none_")
    with pytest.raises(toedac.Unavailable, match="does not exist"):
        toedac.Client(**where | {"database_url": missing}).tasks()


def test_the_surface_is_the_documented_one_and_is_imported_lazily():
    page = (ROOT / "docs/python.md").read_text()
    listed = page.partition("## What is public")[2]
    assert set(re.findall(r"`([A-Z]\w+)`", listed)) == set(toedac.__all__)
    assert all(inspect.isclass(getattr(toedac, name)) for name in toedac.__all__)
    methods = {name for name in dir(toedac.Client) if not name.startswith("_")}
    assert methods == {name for name in vars(toedac.AsyncClient) if not name.startswith("_")}
    assert methods == set(re.findall(r"`(\w+)\(", "".join(re.findall(r"^\| `.*?\|", page, re.M))))
    program = (
        "import sys; known = set(sys.modules); import toedac; print(*set(sys.modules) - known)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "toedac\n"


@pytest.mark.slow
def test_mypy_sees_the_types(tmp_path):
    program = """
        import toedac

        async def main(client: toedac.AsyncClient) -> None:
            @client.action
            def add(a: int) -> int:
                return a

            report: toedac.Report = await client.run("task.yaml", inputs={"N": 1})
            entries: list[toedac.TimelineEntry] = toedac.Client().timeline(report.id)
            add("1")  # arg-type
            await client.answer("id", "maybe")  # arg-type
            client.tasks()  # unused-coroutine
            toedac.Client().recall(eror="x")  # call-arg
            (await client.claim("id")).finished  # attr-defined
            toedac.Clint  # attr-defined
    """
    path = tmp_path / "user.py"
    path.write_text(text := inspect.cleandoc(program))
    if not (ROOT / "build/tree").exists():
        subprocess.run(["make", "tree"], cwd=ROOT, check=True)
    if (ROOT / ".mypy_cache").exists():  # It saves most of a minute.
        shutil.copytree(ROOT / ".mypy_cache", tmp_path / "cache")
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--cache-dir", tmp_path / "cache", path],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    wanted = [(str(n), x.partition("# ")[2]) for n, x in enumerate(text.split("\n"), 1) if "#" in x]
    assert re.findall(r":(\d+): error: .*\[([\w-]+)\]", done.stdout) == wanted


def test_a_decision_is_shown_as_the_command_shows_it_and_its_point_forks(project, client):
    done = client.run(task({"run": "cat a", "fixes": [{"run": "touch a"}]}))
    [at] = [line.version for line in client.timeline(done.id) if line.type == "decide.chose"]
    then = client.show(done.id, at=at)
    assert then.decision.candidates[0].fix.command == "touch a"
    assert then.model_dump(mode="json") == project.json("show", done.id, "--at", at)
    assert "decision" not in client.show(done.id, at=at - 1).model_dump()

    project.write("../taken/file")
    with pytest.raises(toedac.BadInput, match="not empty"):
        client.fork(done.id, at, "../taken")
    fork = client.fork(done.id[:8], at=at, into="../fork")
    assert (fork.status, fork.origin.task, fork.left_out) == ("paused", done.id, {})
    assert not Path("../fork/a").exists()
    assert client.resume(fork.id).status == "completed"
    assert Path("../fork/a").exists()


def test_amending_keeps_the_inputs_that_were_set(project, client):
    asked = client.run(task({"run": "false"}, inputs={"A": "0", "B": "0"}), inputs={"A": 1})
    new = task({"run": "echo $A $B > out"}, inputs={"A": "0", "B": "0"})
    assert client.amend(asked.id, new, inputs={"B": True}).requests == ()
    assert client.resume(asked.id).status == "completed"
    assert project.lines("out") == ["1 true"]
    with pytest.raises(toedac.Refused, match="final"):
        client.amend(asked.id, project.task("true"))


def test_submit_leaves_a_task_to_workers_and_resume_runs_it_here(project, client):
    new = client.submit(task({"run": "echo new >> ran"}), queue="night")
    stored = client.submit(client.create(project.task("echo stored >> ran")).id[:8], queue="night")
    mine = client.submit("task.json")
    assert [(r.status, r.queue) for r in (new, stored, mine)] == [
        *[("pending", "night")] * 2,
        ("pending", "default"),
    ]
    with pytest.raises(toedac.BadInput, match="takes only queue"):
        client.submit(new.id, inputs={"A": "1"})
    with pytest.raises(toedac.BadInput, match="cannot name a queue"):
        client.submit(new.id, queue="")
    client.action(print)
    with pytest.raises(toedac.Refused, match="not registered"):
        client.amend(new.id, task({"call": "registered:print"}))
    assert not project.exists("ran")
    assert client.resume(mine.id).status == "completed"
    assert project.json("worker", "--queue", "night", "--until-idle")["sessions"] == {
        "completed": 2
    }
    assert sorted(project.lines("ran")) == ["new", "stored", "stored"]
