import subprocess
import sys
from urllib.request import urlopen

import pytest

from harness import attempts, eventually, free_port, outcome

pytestmark = pytest.mark.slow
SERVE = "python -m http.server $PORT --bind 127.0.0.1"
UP = {"http": "http://127.0.0.1:${PORT}/", "within": "60s"}
# It answers with the text that page.py had when it started.
SERVER = """
    import os, socket, time
    exec(open("page.py").read())
    time.sleep(float(os.environ.get("LOADING", 0)))
    server = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
    while True:
        with server.accept()[0] as client, open("requests.txt", "a") as log:
            log.write("one\\n")
            client.recv(9999)
            client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + TEXT.encode())
"""
PAGE = {"run": "exec python -S server.py", "service": True, "expect": [UP]}


@pytest.fixture
def site(project):
    project.write("server.py", SERVER)
    project.write("page.py", "TEXT = 'old'")
    project.env["PORT"] = str(free_port())
    return project


def says(text):
    return {"id": "page", "http": UP["http"], "contains": text}


def test_a_service_outlives_a_completed_task_but_not_a_failed_one(project):
    service = {"run": SERVE, "service": True, "expect": [UP]}
    project.run(
        service, "false", inputs={"PORT": free_port()}, recovery={"escalate": "fail"}, code=1
    )
    assert project.processes("http.server") == []
    project.run(service, inputs={"PORT": free_port()}, criteria=[{"id": "up", **UP}])
    assert project.processes("http.server")


def test_a_service_is_not_taken_for_up_because_another_has_its_port(project):
    service, inputs = {"run": SERVE, "service": True, "expect": [UP]}, {"PORT": free_port()}
    project.run(service, inputs=inputs)
    quick = "echo 'Address already in use' >&2; sleep 0.3; exit 1"
    report = project.run(service | {"run": quick}, inputs=inputs, code=3)
    assert report["failures"][0]["failure"]["failure_class"] == "conflict"


def test_a_service_that_never_answers_is_stopped_and_its_log_kept(project):
    expect = [UP | {"within": "0.5s"}]
    service = {"run": "echo warming up; sleep 9995", "service": True, "expect": expect}
    report = project.run(service, inputs={"PORT": free_port()}, budget={"attempts": 2}, code=3)
    assert "warming up" in report["failures"][0]["failure"]["error"]
    assert project.processes("sleep 9995") == []


def test_on_resume_only_a_service_that_is_down_starts_again(project):
    service = {"run": f"echo x >> starts; exec {SERVE}", "service": True, "expect": [UP]}
    criteria = [{"id": "up", **UP}, {"id": "go", "file": "go"}]
    report = project.run(
        service, "echo x >> work", inputs={"PORT": free_port()}, criteria=criteria, code=4
    )
    project.resume(report, code=4)
    assert len(project.lines("starts")) == 1
    for process in project.processes("http.server"):
        process.kill()
    eventually(lambda: not project.processes("http.server"))
    project.write("go")
    project.resume(report)
    assert (len(project.lines("starts")), len(project.lines("work"))) == (2, 1)


def test_a_service_that_exits_at_once_is_not_up(project):
    report = project.run({"run": "echo usage", "service": True}, code=3)
    assert "failed to stay up" in report["requests"][0]["question"]


@pytest.mark.parametrize("expect", [[UP], []], ids=["expect", "criterion"])
def test_an_old_server_does_not_answer_for_one_that_is_slow_to_bind(site, expect):
    old = subprocess.Popen([sys.executable, "-S", "server.py"], cwd=site.folder, env=site.env)
    try:
        site.run(criteria=[{"id": "up", **UP}])
        slow = PAGE | {"run": f"LOADING=600 exec {sys.executable} -S server.py", "timeout": "2s"}
        keys = {"criteria": [says("old")], "budget": {"attempts": 1}}
        report = site.run(slow | {"expect": expect}, code=3, **keys)
        failure = report["failures"][0]["failure"]
        assert failure["failure_class"] == "conflict"
        assert f"process {old.pid} " in failure["error"]
        assert [process.pid for process in site.processes("server.py")] == [old.pid]
        if expect:  # Nor for one in another folder, whose failure a pipe hides.
            site.beside("other").run(PAGE | {"run": "false | tee log"}, code=3, **keys)
    finally:
        old.kill()
        old.wait()


def test_an_agent_hears_that_it_broke_the_service_and_mends_it(site):
    turns = """
        if grep -q SyntaxError {prompt_file}; then echo "TEXT = 'new'"; else echo "TEXT = ("; fi > page.py
    """  # noqa: E501
    keys = {"agent": {"command": turns.strip()}, "budget": {"attempts": 3}}
    report = site.run(PAGE, criteria=[says("new")], **keys)
    restarts = site.events(report, "act.service_down")
    assert [event["edited"][:1] for event in restarts] == [["page.py"], []]
    assert urlopen(f"http://127.0.0.1:{site.env['PORT']}/").read() == b"new"


def test_a_service_starts_again_for_an_edit_and_not_for_results(site):
    results = (
        "python -c 'from urllib.request import urlopen; urlopen(\"http://127.0.0.1:'$PORT'\")'"
    )
    plan = (PAGE, f"{results}; echo 1 > out.json; echo 1 >> server.log")
    report = site.run(*plan, criteria=[says("new")], code=4)
    assert attempts(site.resume(report, code=4)) == [1, 1]
    site.write("page.py", "TEXT = 'new'")
    assert attempts(site.resume(report)) == [2, 1]


def test_a_service_is_alive_at_completion_unless_the_plan_stops_it(project):
    run = "echo $$ > pid; while test ! -e crash; do sleep 0.02; done; rm crash; exit 1"
    service = {"run": run, "service": True, "expect": [{"file": "pid"}]}
    gone = "while kill -0 $(cat pid) && ! grep -q zombie /proc/$(cat pid)/status; do :; done"
    crash = f"touch crash; {gone}"
    assert attempts(project.run(service, crash)) == [2, 1]
    report = project.beside("b").run(service, criteria=[{"id": "c", "run": crash}], code=4)
    assert outcome(report) == ("insufficient_evidence", "criteria_unmet")
    assert "the service a has ended" in report["criteria"][0]["detail"]
    assert attempts(project.beside("c").run(service, f"kill $(cat pid); {gone}")) == [1, 1]


def test_a_copy_that_the_agent_started_gives_way_to_the_service(site):
    site.write("mended.py", "TEXT = 'new'")
    up = "until python -c 'import socket; socket.create_connection((\"127.0.0.1\", '$PORT'))'"
    old = "$(cat pid)"
    turn = f"cp mended.py page.py; kill {old}; sleep 0.3; python -S server.py >/dev/null & {up}"
    turn += " 2>/dev/null"
    serve = PAGE | {"run": "echo $$ > pid; exec python -S server.py"}
    report = site.run(serve, criteria=[says("new")], agent={"command": f"{turn}; do :; done"})
    assert attempts(report) == [2, 1]
    assert [str(process.pid) for process in site.processes("server.py")] == site.lines("pid")
