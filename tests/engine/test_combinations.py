"""Random tasks, answered and killed at random. COMBINATIONS sets how many seeds are tried."""

import json
import os
import random

import pytest

from scripted import ScriptedModel, fix, judge, plan

pytestmark = pytest.mark.slow
WORDS = [["--approve"]] * 5 + [["--fix", "touch ok"]] * 2 + [["--skip"], ["--reject"]]
WORDS += [["--budget", "attempts=9"]]
STOP = {"metric": {"run": "echo 1"}, "plateau": {"rounds": 1, "min_gain": 1}}


def some(draw, chance, **keys):
    return {key: value for key, value in keys.items() if draw.random() < chance}


def random_action(draw, name, depth):
    commands = ["true", "true", "cat ok", "touch made", "false"]
    action = {"id": name, "run": f"echo $TOEDAC_TASK {name} >> ran; {draw.choice(commands)}"}
    if depth and draw.random() < 0.35:
        action = {"id": name, "task": random_task(draw, depth - 1)}
    elif draw.random() < 0.12:
        action = {"id": name, "agent": {"command": draw.choice(commands)}}
    fixes = draw.sample(
        [{"run": "true"}, {"run": "touch ok"}, {"run": "false"}, {"instead": "true"}], 2
    )
    action |= some(draw, 0.35, needs=[], fixes=fixes, undo="true")
    action |= some(draw, 0.12, approval=True, expect=[{"run": "cat ok"}])
    return action | some(draw, 0.2, **draw.choice([{"once": True}, {"stop": STOP}]))


def random_task(draw, depth, reasoner=None):
    kinds = [{"run": "true"}] * 3 + [{"file": "made"}, {"run": "true", "human": "Good?"}]
    kinds += [{"judge": "Good"}] * bool(reasoner)
    criteria = [{"id": f"c{n}", **draw.choice(kinds)} for n in range(draw.randint(1, 2))]
    task = {
        "target": {"goal": "Anything", "criteria": criteria},
        "plan": [random_action(draw, f"n{n}", depth) for n in range(draw.randint(1, 3))],
        "budget": {"attempts": draw.randint(1, 4), "rounds": draw.randint(1, 4)},
    }
    task |= some(draw, 0.12, review=["plan", "result"], stop=STOP, recovery={"escalate": "fail"})
    task |= some(draw, 0.3, parallel=2)
    return task | ({"reasoner": reasoner, "grant": {"allow": ["touch *"]}} if reasoner else {})


@pytest.mark.parametrize("seed", range(int(os.environ.get("COMBINATIONS", 6))))
def test_a_task_always_ends_or_can_be_taken_further(project, seed):
    draw = random.Random(seed)
    answers = {"fix": [fix("true"), fix(None)], "plan": plan("touch made"), "judge": judge(True)}
    with ScriptedModel(**answers) as model:
        task = random_task(draw, 2, model.spec if draw.random() < 0.3 else None)
        project.write("task.json", json.dumps(task).encode())
        command, root = ["run", "task.json"], None
        for _ in range(12):
            point = (
                f"{draw.choice(['committed', 'effect-over', 'before-commit'])}:{draw.randint(1, 9)}"
            )
            fault = {"TOEDAC_FAULT": point} if draw.random() < 0.4 else {}
            ended = project.toedac(*command, "--json", code=None, **fault)
            assert ended.returncode in (0, 1, 3, 4, -9), ended.stderr
            root = root or project.tasks()[-1]["id"]
            command = ["resume", root]
            if ended.returncode in (0, 1):
                break
            if ended.returncode == 3:
                requests = json.loads(ended.stdout)["requests"]
                assert requests, "it waits, and nobody is asked"
                for request in draw.sample(requests, draw.randint(1, len(requests))):
                    if project.toedac(
                        "answer", request["id"], *draw.choice(WORDS), code=None
                    ).returncode:
                        project.toedac("answer", request["id"], "--approve")
            if ended.returncode == 4 or draw.random() < 0.1:
                project.write("made")
                amended = project.toedac("amend", root, "task.json", code=None)
                assert (
                    not amended.returncode
                    or "final" in amended.stderr
                    or "stopping" in amended.stderr
                )
        else:
            project.toedac("cancel", root, code=None)
    report = project.show(root)
    assert report["status"] in ("completed", "failed", "cancelled")
    assert report["status"] != "completed" or not report["missing_evidence"]
    assert project.inbox() == []
    for each in project.tasks():
        assert_every_guarded_start_had_a_word(project.timeline(each["id"]))


def assert_every_guarded_start_had_a_word(events):
    for action in events[0]["data"]["spec"]["plan"]:
        if action["run"] and (action["once"] or action["approval"]):
            allowed = 0 if action["approval"] else 1
            for event in events:
                data = event["data"]
                if event["type"] == "request.answered" and event["actor"]["role"] == "owner":
                    allowed += data["step"] == f"action:{action['id']}"
                elif event["type"] == "act.started":
                    allowed -= data["key"]["action"] == action["id"]
                assert allowed >= 0, event
