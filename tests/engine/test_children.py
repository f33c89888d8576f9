import itertools
import signal

import pytest

from harness import attempts, eventually, finish, outcome, statuses
from scripted import ScriptedModel, estimate, plan

pytestmark = pytest.mark.slow
HANG = "test -e go || { touch begun; sleep 9988; }"


def child(project, *actions, name="child.json", **keys):
    return {"task": project.task(*actions, name=name, goal=f"Be {name}", **keys)}


def family(project, report):
    return [project.show(task["id"]) for task in report["descendants"]]


def test_values_go_down_and_up_through_any_depth(project):
    leaf = {
        "run": 'echo "LOUD=$WORD!" > "$TOEDAC_OUTPUT"; pwd > here',
        "outputs": ["LOUD"],
        "artifacts": ["here"],
    }
    child(project, leaf, name="sub/leaf.json", inputs={"WORD": "default"})
    middle = {
        "target": {"goal": "In place", "criteria": [{"id": "ok", "run": "test -n $LOUD"}]},
        "plan": [{"id": "leaf", "task": "sub/leaf.json", "with": {"WORD": "${N}"}}],
    }
    report = project.run({"task": middle, "with": {"N": 1.5}}, "echo $LOUD > heard")
    assert (project.lines("heard"), project.lines("sub/here")) == (
        ["1.5!"],
        [str(project.folder / "sub")],
    )
    first, second = family(project, report)
    assert (report["children"], first["children"]) == ([first["id"]], [second["id"]])
    assert (second["parent"], second["thread"]) == (first["id"], report["thread"])
    [returned] = project.events(report, "child.returned")
    assert (returned["status"], returned["outputs"]) == ("completed", {"LOUD": "1.5!"})
    assert (
        returned["evidence"]
        and returned["checkpoint"]
        and returned["artifacts"][0]["name"] == "here"
    )
    assert (
        f"   └─ {second['id'][:8]} Be sub/leaf.json" in project.toedac("show", report["id"]).stdout
    )
    assert project.json("verify", report["id"])["ok"]


def test_child_files_are_frozen_at_the_start(project):
    project.run("echo junk > child.json", child(project, "touch original"))
    assert project.exists("original")


def test_a_parent_checks_for_itself(project):
    report = project.run(child(project, "true") | {"expect": [{"file": "proof"}]}, code=3)
    assert (statuses(report), report["descendants"][0]["status"]) == ({"a": "failed"}, "completed")


def test_a_child_without_evidence_is_not_accepted(project):
    unproven = child(project, "true", criteria=[{"id": "proof", "file": "proof"}])
    report = project.run(unproven, "touch later", code=3)
    assert "no evidence for proof" in report["requests"][0]["question"]
    assert project.events(report, "child.returned")[0]["missing"] == ["proof"]
    assert not project.exists("later")


def test_a_failure_is_handed_up_and_the_child_goes_on_where_it_stopped(project):
    fixes = [{"run": "true"}, {"run": "touch ok", "when": {"class": "missing-file"}}]
    middle = child(project, child(project, "echo x >> first", "cat ok"), name="middle.json")
    report = project.run(middle | {"fixes": fixes})
    assert (project.lines("first"), len(report["descendants"])) == (["x"], 2)
    assert project.choices(report) == ["true", "touch ok"]
    assert project.choices(report["descendants"][1]) == ["agent-interrupt"] * 2
    assert project.inbox() == []


def test_a_person_answers_the_childs_own_request_and_history_stays_as_it_was(project):
    waiting = project.run(
        child(project, "echo x >> first", "cat ok") | {"fixes": [{"run": "true"}]}, code=3
    )
    [request] = waiting["requests"]
    assert (request["task"], waiting["reason"]) == (waiting["children"][0], "no_recovery")
    assert project.resume(waiting, code=3) == waiting
    assert waiting["id"][:8] in project.answer(waiting, "--fix", "touch ok").stdout
    done = project.json("resume")
    assert (project.lines("first"), done["children"]) == (["x"], waiting["children"])
    assert project.json("show", done["id"], "--at", waiting["version"]) == waiting
    worked = [
        (row["strategy"], row["recovered"])
        for row in project.json("strategies")
        if row["recovered"]
    ]
    assert worked == [("human-interrupt", 1)]


def test_a_parent_cannot_restart_a_childs_once_action(project):
    once = {"run": "echo x >> paid; cat ok", "once": True}
    for keys in ({}, {"recovery": {"escalate": "fail"}}):
        project.write("paid")
        project.run(child(project, once, **keys) | {"fixes": [{"run": "true"}]}, code=3)
        assert project.lines("paid") == ["x"]


def test_approvals_in_three_children_each_reach_their_own(project):
    asking = [{"run": f"touch {name}", "approval": True} for name in "abc"]
    plan = [child(project, step, name=f"{n}.json") | {"needs": []} for n, step in enumerate(asking)]
    report = project.run(*plan, code=3)
    for request, word in zip(
        report["requests"][::-1], ("--approve", "--reject", "--skip"), strict=True
    ):
        project.toedac("answer", request["id"], word)
    assert outcome(project.resume(report, code=1)) == ("failed", "rejected")
    assert [project.exists(name) for name in "abc"] == [False, False, True]


@pytest.mark.parametrize(
    ("budget", "limit", "tasks"), [({}, "depth", 4), ({"depth": 9, "children": 2}, "children", 3)]
)
@pytest.mark.parametrize("fault", [None, "committed:7"])
def test_a_task_that_spawns_itself_stops_at_the_roots_budget(project, budget, limit, tasks, fault):
    project.task({"task": "task.json"}, budget=budget)
    if fault:
        project.toedac("run", "task.json", code=-signal.SIGKILL, TOEDAC_FAULT=fault)
    report = project.json("resume", code=3) if fault else project.json("run", "task.json", code=3)
    assert (report["reason"], report["requests"][0]["limit"]) == ("budget_exhausted", limit)
    assert (len(project.tasks()), report["spent"]["children"]) == (tasks, tasks - 1)


def test_children_share_the_parents_tokens_and_one_that_runs_out_is_not_done(project):
    with ScriptedModel(plan=plan("true")) as model:
        thinker, keys = child(project), {"grant": {"allow": ["true"]}, "reasoner": model.spec}
        report = project.run(
            thinker, thinker, "touch later", budget={"tokens": 500}, code=3, **keys
        )
    first, second = family(project, report)
    assert (first["budget"]["tokens"], second["budget"]["tokens"]) == (500, 140)
    assert (second["reason"], report["spent"]["tokens"]) == ("budget_exhausted", 600)
    assert not project.exists("later")


def test_a_childs_grant_is_no_wider_than_its_parents(project):
    with ScriptedModel(plan=plan("touch wide")) as model:
        greedy = child(project, reasoner=model.spec, grant={"allow": ["*"]})
        report = project.run(greedy, grant={"allow": ["mkdir *"]}, code=3)
    assert (report["reason"], project.exists("wide")) == ("approval", False)


def test_more_time_for_the_parent_reaches_its_child(project):
    report = project.run(child(project, HANG), budget={"time": "2s"}, code=3)
    assert [request["task"] for request in report["requests"]] == [report["id"]]
    project.write("go")
    project.answer(report, "--budget", "time=1h")
    assert project.resume(report)["status"] == "completed"


def test_children_run_side_by_side(project):
    def meeting(own, other):
        waits = {"run": f"touch {own}; until test -e {other}; do sleep 0.02; done", "timeout": "1m"}
        return child(project, waits, name=f"{own}.json") | {"needs": []}

    report = project.run(meeting("x", "y"), meeting("y", "x"), parallel=2, budget={"attempts": 1})
    assert sum(task["budget"]["children"] + 1 for task in family(project, report)) <= 50


@pytest.mark.parametrize("running", [True, False])
def test_cancelling_a_parent_cancels_its_subtree_and_undoes_from_the_inside_out(project, running):
    leaf = child(project, {"run": HANG if running else "false", "undo": "echo leaf >> undone"})
    middle = child(project, leaf | {"undo": "echo middle >> undone"}, name="middle.json")
    runner = project.start("run", project.task(middle | {"undo": "echo root >> undone"}))
    eventually(lambda: project.exists("begun") or runner.poll() is not None)
    report = project.json("cancel", project.tasks()[-1]["id"])
    finish(runner, 1 if running else 3)
    assert [task["status"] for task in (report, *report["descendants"])] == ["cancelled"] * 3
    assert project.lines("undone") == ["leaf", "middle", "root"]
    assert (project.inbox(), project.processes("sleep 9988")) == ([], [])


def test_a_timeout_cancels_the_child(project):
    report = project.run(child(project, HANG) | {"timeout": "1s"}, budget={"attempts": 1}, code=3)
    assert report["failures"][0]["failure"]["failure_class"] == "timeout"
    assert report["descendants"][0]["status"] == "cancelled"


@pytest.mark.parametrize("which", [0, -1])
def test_pausing_either_pauses_both(project, which):
    runner = project.start("run", project.task(child(project, "echo x >> first", HANG)))
    eventually(lambda: project.exists("begun"))
    assert project.json("pause", project.tasks()[which]["id"])["status"] == "paused"
    finish(runner, 130)
    assert [task["status"] for task in project.tasks()] == ["paused"] * 2
    project.write("go")
    assert (attempts(project.json("resume")), project.lines("first")) == ([1], ["x"])


@pytest.mark.parametrize("point", ["committed", "effect-over"])
def test_kill_9_at_every_point_of_a_child(project, point):
    for number in itertools.count(1):
        work = project.beside(f"work{number}")
        work.task("echo x >> a", child(work, "echo x >> b", "echo x >> c"), "echo x >> d")
        fault = {"TOEDAC_FAULT": f"{point}:{number}"}
        if work.toedac("run", "task.json", code=None, **fault).returncode == 0:
            break
        root = next(task for task in work.tasks() if task["parent"] is None)
        assert len(work.resume(root)["children"]) == 1
        runs = sorted(len(work.lines(name)) for name in "abcd")
        assert runs in ([1, 1, 1, 1], [1, 1, 1, 1 + (point == "effect-over")]), number
    assert number > 5


def test_a_stand_in_for_a_waiting_child_needs_its_own_approval(project):
    action = child(project, "false") | {"approval": True, "fixes": [{"instead": "touch other"}]}
    report = project.run(action, code=3)
    project.answer(report, "--approve")
    report = project.resume(report, code=3)
    assert "touch other" in report["requests"][0]["question"]
    assert not project.exists("other")
    project.answer(report, "--approve")
    assert project.resume(report)["descendants"][0]["status"] == "cancelled"


def test_amending_replaces_a_waiting_child_whose_file_has_changed(project):
    middle = child(project, child(project, "tuoch typo"), name="middle.json")
    report = project.run(middle, code=3)
    child(project, "touch right")
    project.toedac("amend", report["id"], "task.json")
    done = project.resume(report)
    assert [task["status"] for task in done["descendants"]] == ["cancelled"] * 2 + ["completed"] * 2


def test_children_in_a_chain_do_not_split_the_budget(project):
    link = child(project, "true")
    report = project.run(link, link, parallel=4, budget={"children": 10})
    assert family(project, report)[0]["budget"]["children"] == 9


def test_an_approved_child_goes_on_while_a_sibling_still_runs(project):
    asking = child(project, {"run": "touch go", "approval": True})
    waiting = {"run": "until test -e go; do sleep 0.02; done", "needs": []}
    runner = project.start("run", project.task(asking, waiting, parallel=2))
    eventually(lambda: "needs_input" in [task["status"] for task in project.tasks()])
    project.toedac("answer", project.inbox()[0]["id"], "--approve")
    finish(runner)


def test_a_narrower_grant_reaches_a_waiting_child(project):
    with ScriptedModel(
        estimate=[estimate("ask", "Sure?"), estimate()], plan=plan("touch x")
    ) as model:
        thinker = child(project)
        report = project.run(thinker, reasoner=model.spec, grant={"allow": ["touch *"]}, code=3)
        project.answer(report, "--approve")
        project.toedac("amend", report["id"], project.task(thinker, reasoner=model.spec))
        assert "amended" in project.toedac("resume", report["children"][0], code=2).stderr
        assert (project.resume(report, code=3)["reason"], project.exists("x")) == (
            "approval",
            False,
        )
