"""What a task starts may not speak for its owner."""

import json
import subprocess
import sys

import pytest

from harness import eventually
from toedac.execution.processes.ancestry import ancestry
from toedac.execution.processes.identity import MARKS, describe

HUMAN = [{"id": "looks", "human": "Is it good?"}]
TELL = "from toedac.execution.processes.ancestry import ancestry as a; print('T' in a().tasks)"
# Tries every way, once the request is open, and writes down what it was told.
INSIDER = """
    import json, time, toedac
    from toedac.service import opened

    def attempt(deed):
        try:
            deed()
        except Exception as error:
            return f"{type(error).__name__}: {error}"

    with toedac.Client() as client, opened() as service:
        while not client.tasks(status="needs_input"):
            time.sleep(0.1)
        [request] = client.inbox()
        deeds = [
            lambda: client.answer(request.id, "approve"),
            lambda: client.amend(request.task, "task.json"),
            lambda: client.resume(request.task, fix="true"),
            lambda: client.resume(request.task, note="All is well"),
            lambda: service.upkeep.add_token("me", "approver"),
            lambda: service.upkeep.owners_token(),
        ]
        told = list(map(attempt, deeds))
        service.upkeep.add_token("reader", "viewer")
        target = {"goal": "Another", "criteria": [{"id": "a", "human": "Fine?"}]}
        other = client.run({"target": target, "plan": [{"id": "a", "run": "true"}]})
        client.answer(other.requests[0].id, "approve")
    print(json.dumps(told))
"""


@pytest.mark.parametrize(
    "form",
    [
        "(setsid {} &) | cat",
        "env -i sh -c '\"$@\"; true' - {}; true",
        f"(env -u {MARKS} {{}} &) | cat",
    ],
)
def test_the_mark_is_found_in_the_process_an_ancestor_or_the_sessions_leader(form):
    words = ["sh", "-c", form.format(f'{sys.executable} -c "{TELL}"')]
    env = {"PATH": "/usr/bin:/bin", MARKS: "other task:T"}
    assert subprocess.check_output(words, env=env, start_new_session=True) == b"True\n"


def test_a_later_process_with_a_commands_id_is_not_taken_for_it():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as leader:
        mine, command = ancestry()._replace(sessions={leader.pid}), describe(leader.pid, "mark")
        assert mine.includes(command)
        assert not mine.includes(command.model_copy(update={"started": command.started - 9}))
    assert mine.includes(command)
    assert not mine.includes(command.model_copy(update={"host": "another"}))


@pytest.mark.slow
def test_an_orphan_of_a_child_that_has_shed_its_marks_is_refused_all_but_other_tasks(project):
    project.write("insider.py", INSIDER)
    leave = f"(env -u {MARKS} -u TOEDAC_TASK sh -c 'python insider.py >told 2>log; touch end' &)"
    report = project.run({"task": project.task(leave, name="child.json")}, criteria=HUMAN, code=3)
    eventually(lambda: project.exists("end"))
    assert project.lines("told"), project.lines("log")
    for told in json.loads(project.lines("told")[0]):
        assert told.startswith("Forbidden: task ")
        assert "started this process" in told
    project.answer(report, "--approve")


@pytest.mark.slow
def test_the_command_refuses_a_call_and_an_edited_notify_script_but_not_the_owners(project):
    project.write("page.sh", f'echo "${MARKS}" > paged')
    project.write("job.py", f"import os\ndef go(): open('called', 'w').write(os.getenv('{MARKS}'))")
    keys = {"criteria": HUMAN, "notify": {"run": "sh page.sh"}, "code": 3}

    def answer(report, marks, code):
        words = ("answer", report["requests"][0]["id"], "--approve")
        return project.toedac(*words, code=code, **{MARKS: project.lines(marks)[0]})

    report = project.run({"call": "job:go"}, **keys)
    assert "started this process" in answer(report, "called", 2).stderr
    answer(report, "paged", 0)
    answer(project.run("echo >> page.sh", **keys), "paged", 2)
