import json

import pytest

from scripted import ScriptedEndpoint
from toedac import BadInput, Client

BOTH = {"run": "cat >> told", "on": ["request", "stop"]}
ASKS = {"run": "true", "approval": True}


@pytest.fixture
def client(project):
    home, url = project.env["TOEDAC_HOME"], project.env["TOEDAC_DATABASE_URL"]
    with Client(home=home, database_url=url, embedding_model="none") as client:
        yield client


def run(client, project, *plan, **keys):
    return client.run(project.folder / project.task(*plan, **keys))


def told(project, *fields):
    return [tuple(json.loads(line)[name] for name in fields) for line in project.lines("told")]


def test_each_ending_is_told_once_and_a_request_is_not_told_again_as_a_stop(client, project):
    done = run(client, project, {"task": project.task("true", name="child.json")}, notify=BOTH)
    client.resume(done.id)
    failed = run(client, project, ASKS, notify=BOTH, recovery={"escalate": "fail"})
    unproven = run(client, project, "true", notify=BOTH, criteria=[{"id": "x", "file": "x"}])
    asking = run(client, project, ASKS, notify=BOTH)
    client.cancel(asking.id)
    assert told(project, "on", "status", "task") == [
        ("stop", "completed", done.id),
        ("stop", "failed", failed.id),
        ("stop", "insufficient_evidence", unproven.id),
        ("request", None, asking.id),
        ("stop", "cancelled", asking.id),
    ]
    assert told(project, "text")[2][0].endswith("is unproven: Do the job (not met: x)")


def test_a_bare_on_takes_the_channel_of_the_settings_whose_default_is_requests(client, project):
    project.beside("home").write("settings.yaml", "notify: {run: cat >> told}")
    run(client, project, "true")
    written = """
        target: {goal: Ask, criteria: [{id: ok, run: "true"}]}
        plan: [{id: a, run: "true", approval: true}]
        notify: {on: [stop]}
    """
    asking = client.run(project.write("task.yaml", written))
    question = asking.requests[0].question
    assert told(project, "on", "status", "question") == [("stop", "needs_input", question)]


def test_a_follow_up_tells_as_its_thread_did_unless_the_script_was_changed(client, project):
    project.write("page.sh", "cat >> told")
    first = run(client, project, "true", notify=BOTH | {"run": "sh page.sh"})
    editing = project.folder / project.task("echo >> page.sh")
    second = client.continue_thread(first.thread, editing)
    third = client.continue_thread(first.thread, project.folder / project.task("true"))
    assert told(project, "task") == [(first.id,), (second.id,)]
    assert "`notify` is not inherited, since page.sh has changed" in third.warning


def test_a_stop_is_posted_and_a_failure_to_is_recorded(client, project):
    target = {"goal": "Post", "criteria": [{"id": "ok", "run": "true"}]}
    with ScriptedEndpoint({}) as hook:
        task = {"target": target, "notify": hook.spec | {True: ["stop"]}}  # As PyYAML reads `on`.
        client.run(task, workspace=project.folder)
    assert [call.body["status"] for call in hook.calls] == ["completed"]
    report = client.run(task, workspace=project.folder)
    assert report.status == "completed"
    assert "refused" in project.events({"id": report.id}, "task.notified")[0]["error"]


def test_what_is_to_be_told_is_checked(client, project):
    for notify, problem in [
        (BOTH | {"on": ["end"]}, r"notify.on\[0\]: must be 'request' or 'stop', not \"end\""),
        (BOTH | {"on": []}, "notify.on: is empty"),
        (BOTH | {"on": "stop"}, "notify.on: must be a list"),
        ({"on": ["stop"]}, "notify: needs exactly one of run and url"),
    ]:
        with pytest.raises(BadInput, match=problem):
            run(client, project, "true", notify=notify)
