import pytest

from harness import attempts, outcome, statuses

REFUSED = "echo 'connection refused' >&2; exit 1"


def test_the_order_without_experience(project):
    fixes = [
        {"run": "echo not for this", "when": {"class": "permission"}},
        {"run": "echo one", "when": {"class": "network", "contains": "REFUSED"}},
        {"run": "echo nor this", "when": {"contains": "quota"}},
        {"run": "echo two"},
    ]
    report = project.run({"run": REFUSED, "fixes": fixes}, budget={"attempts": 9}, code=3)
    retry = "agent-simple-retry"
    assert project.choices(report) == [retry, "echo one", "echo two", retry, "human-interrupt"]
    assert outcome(report) == ("needs_input", "stalled")
    assert "echo two, which did not help" in report["requests"][0]["question"]


def test_a_failure_that_is_not_transient_is_not_retried(project):
    report = project.run("cat absent", code=3)
    assert (outcome(report), attempts(report)) == (("needs_input", "no_recovery"), [1])


def test_when_contains_sees_the_whole_output(project):
    noisy = "test -e ok || { echo needle; seq 5000; exit 1; }"
    report = project.run(
        {"run": noisy, "fixes": [{"run": "touch ok", "when": {"contains": "needle"}}]}
    )
    assert attempts(report) == [2]


def test_a_fix_that_fails_uses_an_attempt_and_instead_stands_in_once(project):
    fixes = [{"run": "exit 9"}, {"instead": "cat other"}, {"instead": "echo x >> stood-in"}]
    report = project.run({"run": "echo x >> ran; cat absent", "fixes": fixes})
    assert attempts(report) == [4]
    assert (project.lines("ran"), project.lines("stood-in")) == (["x"], ["x"])


@pytest.mark.slow
def test_a_spent_attempt_budget_asks_and_can_be_raised(project):
    fixes = [{"run": "true"}, {"run": "touch ok"}]
    report = project.run({"run": "cat ok", "fixes": fixes}, budget={"attempts": 2}, code=3)
    assert outcome(report) == ("needs_input", "budget_exhausted")
    assert "is a total" in project.answer(report, "--budget", "attempts=2", code=2).stderr
    project.answer(report, "--budget", "attempts=3")
    assert attempts(project.resume(report)) == [3]


@pytest.mark.slow
def test_the_time_budget_stops_an_action_and_can_be_raised(project):
    report = project.run("test -e go || sleep 9996", budget={"time": "2s"}, code=3)
    assert (outcome(report), statuses(report)) == (
        ("needs_input", "budget_exhausted"),
        {"a": "unknown"},
    )
    assert project.processes("sleep 9996") == []
    project.write("go")
    project.answer(report, "--budget", "time=1h")
    assert project.resume(report)["status"] == "completed"


@pytest.mark.slow
def test_waiting_appends_nothing_and_answering_runs_nothing(project):
    report = project.run("echo x >> ran; cat ok", code=3)
    assert project.resume(report, code=3) == report
    [request] = project.inbox()
    assert (request["id"], request["task"]) == (report["requests"][0]["id"], report["id"])
    project.answer(report, "--fix", "touch ok", "--text", "it needs the file")
    assert (project.exists("ok"), project.inbox()) == (False, [])
    assert "closed" in project.answer(report, "--approve", code=2).stderr
    done = project.resume(report)
    assert project.resume(report) == done
    [handling] = project.events(report, "handling.finished")
    assert (handling["strategy"], handling["outcome"]) == ("human-interrupt", "recovered")


@pytest.mark.slow
def test_approving_tries_exactly_once_more(project):
    report = project.run("cat absent", budget={"attempts": 1}, code=3)
    project.answer(report, "--approve")
    again = project.resume(report, code=3)
    assert attempts(again) == [2]
    assert again["requests"][0]["id"] != report["requests"][0]["id"]


@pytest.mark.slow
def test_independent_actions_go_on_and_each_answer_reaches_its_own(project):
    plan = [{"run": f"cat {name}.ok && touch {name}.done", "needs": []} for name in "abc"]
    report = project.run(*plan, {"run": "touch free", "needs": []}, code=3)
    assert project.exists("free")
    requests = {request["step"]: request["id"] for request in report["requests"]}
    project.toedac("answer", requests["action:c"], "--fix", "touch c.ok")
    project.toedac("answer", requests["action:b"], "--reject")
    project.toedac("answer", requests["action:a"], "--skip")
    ended = project.resume(report, code=1)
    assert outcome(ended) == ("failed", "rejected")
    assert statuses(ended) == {"a": "skipped", "b": "failed", "c": "succeeded", "d": "succeeded"}


@pytest.mark.slow
def test_a_rejection_with_nothing_to_undo_ends_the_task_at_once(project):
    report = project.run("false", code=3)
    project.answer(report, "--reject")
    assert outcome(project.show(report["id"])) == ("failed", "rejected")


def test_undo_runs_in_reverse_for_started_actions_and_is_no_recovery(project):
    plan = [
        {"run": "true", "undo": "echo a >> undone"},
        {"run": "true", "undo": "echo b >> undone; exit 1"},
        {"run": "false", "undo": "echo c >> undone"},
        {"run": "true", "undo": "echo d >> undone"},
    ]
    report = project.run(*plan, recovery={"escalate": "fail"}, code=1)
    assert project.lines("undone") == ["c", "b", "a"]
    assert (outcome(report), statuses(report)["d"]) == (("failed", "no_recovery"), "skipped")
    assert project.json("strategies") == []
    assert project.resume(report, code=1) == report


@pytest.mark.slow
def test_cancelling_a_waiting_task_undoes_it_and_empties_the_inbox(project):
    report = project.run({"run": "true", "undo": "echo x >> undone"}, "false", code=3)
    for _ in range(2):
        assert project.json("cancel", report["id"])["status"] == "cancelled"
    assert (project.lines("undone"), project.inbox()) == (["x"], [])
    project.answer(report, "--approve", code=2)
    project.resume(report, code=1)


@pytest.mark.slow
def test_a_once_action_is_not_retried_without_a_word(project):
    action = {"run": f"echo x >> ran; test -e ok || {{ {REFUSED}; }}", "once": True}
    report = project.run(action | {"fixes": [{"run": "touch ok"}]}, code=3)
    assert project.lines("ran") == ["x"]
    assert report["requests"][0]["offer"]["command"] == "touch ok"
    project.answer(report, "--approve")
    assert attempts(project.resume(report)) == [2]


@pytest.mark.slow
def test_probes_record_facts_and_take_fixes(project):
    probes = [
        {"id": "absent", "run": "exit 3"},
        {"id": "hopeless", "file": "never", "fixes": [{"run": "true"}]},
        {"id": "tool", "run": "cat tool", "required": True, "fixes": [{"run": "echo v2 > tool"}]},
    ]
    report = project.run("true", observe=probes)
    assert project.events(report, "observe.probed")[-1]["result"]["detail"] == "v2"
    assert "probe absent did not pass" in project.events(report, "estimate.made")[0]["risks"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "phase", "reason"),
    [
        ({"observe": [{"id": "p", "file": "x", "required": True}]}, "observe-fail", "infeasible"),
        ({"target": {"references": ["x"]}}, "target-fail", "no_recovery"),
    ],
)
def test_early_phases_fail_along_the_same_path(project, keys, phase, reason):
    report = project.run("touch ran", code=3, **keys)
    assert (report["failures"][0]["failure"]["phase"], report["reason"]) == (phase, reason)
    assert not project.exists("ran")
    project.answer(report, "--fix", "touch x")
    assert project.resume(report)["status"] == "completed"
