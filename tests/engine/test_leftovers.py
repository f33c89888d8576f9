"""What tasks leave running."""

import json
import subprocess

import pytest

from harness import eventually
from serving import serving
from toedac import NotFound, Refused, leftovers
from toedac.execution.processes import identity

pytestmark = pytest.mark.slow


def service(command):
    up = [{"file": "up", "within": "60s"}]
    return {"id": "web", "run": f"echo ready; touch up; {command}", "service": True, "expect": up}


def run(project, *plan, **keys):
    return project.client().run(project.folder / project.task(*plan, **keys))


@pytest.fixture(autouse=True)
def owned(project, monkeypatch):
    """So that what a task starts in this process is found, and ended after the test."""
    monkeypatch.setenv("TEST_OWNER", project.env["TEST_OWNER"])


def test_an_ending_names_a_childs_service_and_a_stray_and_says_how_to_stop_them(project):
    bare = 'env -i TEST_OWNER="$TEST_OWNER" sleep'  # These carry no mark.
    child = project.task(service(f"exec {bare} 601"), name="child.json")
    told = project.toedac("run", project.task({"task": child}, f"sleep 602 & {bare} 603 &")).stdout
    root, client = project.tasks()[-1]["id"], project.client()
    web, stray = client.services()
    assert f"web (process {web.pid}), sleep (process {stray.pid}, left by b)" in told
    assert f"`toedac services stop {root[:8]}` ends them" in told
    assert (web.declared, stray.declared, stray.task) == (True, False, root)
    assert client.evidence(web.task, web.log[:8]) == b"ready\n"
    assert f"{web.id[:8]}  {web.task[:8]}  web" in project.toedac("services").stdout
    with pytest.raises(NotFound, match='no running service, task or thread "nothing"'):
        client.stop_services(root, "nothing")
    assert len(project.processes("sleep 60")) == 3
    assert [each["id"] for each in project.json("services", "stop", root[:8])] == [web.id, stray.id]
    assert (project.processes("sleep 60"), client.services()) == ([], [])
    assert project.events({"id": web.task}, "act.service_stopped")[0]["step"] == "action:web"


def test_a_service_in_use_is_spared_and_a_stopped_one_starts_again_on_resume(project):
    client = project.client()

    @client.action
    def try_to_stop():
        assert client.stop_services() == []
        with pytest.raises(Refused, match="which is at work"):
            client.stop_services(client.services()[0].id)

    trying = {"call": "registered:try_to_stop"}
    report = run(project, service("exec sleep 600"), trying, {"run": "true", "approval": True})
    [first] = client.stop_services()
    (project.folder / "up").unlink()
    assert client.answer(report.requests[0].id, "approve", go=True).status == "completed"
    [second] = client.services()
    assert second.pid != first.pid
    project.processes("sleep 600")[0].kill()
    eventually(lambda: client.services() == [])


def test_another_hosts_service_is_shown_and_not_signalled_nor_is_a_reused_id(project, monkeypatch):
    client = project.client()
    report = run(project, service("exec sleep 600"))
    with monkeypatch.context() as elsewhere:
        for module in (identity, leftovers):
            elsewhere.setattr(module, "this_host", lambda: "another")
        assert ([each.here for each in client.services()], client.stop_services()) == ([False], [])
        with pytest.raises(Refused, match="stop it there"):
            client.stop_services(report.id)
        assert project.processes("sleep 600")
        assert json.loads(project.toedac("services", "stop", "--json").stdout)
        assert client.services() == []
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as successor:
        gone = identity.describe(successor.pid, "gone").model_copy(update={"started": 0.0})
        assert identity.family(gone.mark, gone) == []


def test_only_the_owner_stops_one_over_http_or_in_the_console(project):
    run(project, service("exec sleep 600 # <b>"))
    with serving(project) as served:
        viewer, owner = served.api("viewer"), served.client(headers={"Origin": served.url})
        [listed] = viewer.get("/services").json()["items"]
        assert viewer.post("/services/stop", json={"ids": []}).status_code == 403
        owner.get(served.link)
        assert "sleep 600 # &lt;b&gt;" in owner.get("/services").text
        assert owner.post(f"/services/{listed['id']}/stop").status_code == 303
        assert viewer.get("/services").json()["items"] == []
