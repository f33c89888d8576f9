"""A task that an outside agent drives goes through the same phases and the same gate."""

import json

import pytest

from harness import eventually, finish, outcome
from toedac.domain.errors import BadInput, Forbidden, Refused
from toedac.outside.messages import (
    DoneClaim,
    Opening,
    ReportedAction,
    ReportedFacts,
    ReportedFailure,
    ReportedOutcome,
    ReportedPlan,
    ReportedRisks,
)

DONE = {"id": "made", "run": "cat out.txt"}
NO_FOLDER = "sh: 1: cannot create out/report.html: Directory nonexistent\nexit code 2"


def opening(*criteria, **more):
    return Opening(goal="Make the report", criteria=criteria or [DONE], **more)


def owners(project, *arguments):
    return project.json("open", "Make the report", "--check", "cat out.txt", *arguments)["id"]


@pytest.mark.slow
def test_every_phase_is_recorded_and_only_real_work_completes(project, door):
    agent = door("cat *", "echo *")
    task = agent.open(opening()).id
    probes = [{"id": "hello", "run": "echo hi"}, {"id": "bold", "run": "touch x"}]
    seen = agent.observe(task, ReportedFacts(facts=["no report yet"], probes=probes))
    assert ([(f.id, f.output) for f in seen.facts], seen.refused) == ([("hello", "hi")], ("bold",))
    assert agent.estimate(task, ReportedRisks(risks=["none"])).forecast.similar == ()
    agent.plan(task, ReportedPlan(steps=[{"id": "write"}, {"id": "tidy"}]))
    agent.act(
        task, ReportedAction(action="write", summary="ALL PASSED", output="1 of 1 criteria met")
    )

    refused = agent.claim(task, DoneClaim(summary="done, trust me"))
    assert (refused.done, refused.missing_evidence, refused.claims_left) == (False, ("made",), 5)
    assert "out.txt: No such file" in refused.criteria[0].output
    then = project.show(task)
    assert outcome(then) == ("insufficient_evidence", "criteria_unmet")
    assert [(a["id"], a["status"], a["reported"]) for a in then["actions"]] == [
        ("write", "succeeded", True),
        ("tidy", "pending", True),
    ]

    agent.observe(task, ReportedFacts(facts=["it is still missing"]))
    project.write("out.txt", "total")
    assert agent.claim(task, DoneClaim()).done
    assert not project.exists("x")
    timeline = project.timeline(task)
    phases = list(dict.fromkeys(event["phase"] for event in timeline))
    assert phases == ["target", "observe", "estimate", "decide", "act", "check"]
    project.toedac("rebuild")
    assert project.timeline(task) == timeline
    assert project.json("show", task, "--at", then["version"]) == then
    assert project.latest()["status"] == "completed"
    project.toedac("verify", task)
    with pytest.raises(Refused, match="final"):
        agent.act(task, ReportedAction(action="more"))


def test_changing_a_protected_file_or_the_checkers_settings_blocks_completion(project, door):
    project.write("tests/test_it.py", "assert False")
    task, agent = owners(project, "--protect", "tests/**"), door()
    project.write("out.txt")
    project.write("tests/test_it.py", "assert True")
    project.write("conftest.py")
    # A new version of the target must not take the changed files as its start.
    agent.plan(task, ReportedPlan(criteria=[{"id": "there", "file": "out.txt"}]))
    answer = agent.claim(task, DoneClaim())
    assert answer.protected_changes == ("conftest.py (added)", "tests/test_it.py (changed)")
    assert (answer.done, answer.reason) == (False, "protected_file_changed")
    project.write("tests/test_it.py", "assert False")
    (project.folder / "conftest.py").unlink()
    assert agent.claim(task, DoneClaim()).done


@pytest.mark.slow
@pytest.mark.parametrize("check", ["false", "./no-such-checker"])
def test_claims_end_with_the_budget_until_the_owner_raises_it(project, door, check):
    counted = f"echo >> runs; test -f out.txt || {check}"
    report = project.json("open", "Make it", "--check", counted, "--budget", "rounds=2")
    agent, task = door(), report["id"]
    answers = [agent.claim(task, DoneClaim()) for _ in range(4)]
    assert [a.status for a in answers] == ["insufficient_evidence", *["needs_input"] * 3]
    assert len(project.lines("runs")) == 3  # The baseline, and two claims.
    project.answer(project.show(task), "--budget", "rounds=3")
    project.write("out.txt")
    assert agent.claim(task, DoneClaim()).done


@pytest.mark.slow
def test_strategies_are_ranked_and_what_the_agent_tells_stays_reported(project, door):
    build = {"run": "echo x > out/report.html", "fixes": [{"run": "mkdir -p out"}]}
    project.beside("earlier").run(build, goal="Make the report")
    agent, task = door(), owners(project)
    setback = ReportedFailure(action="build", command=build["run"], error=NO_FOLDER)
    advice = agent.fail(task, setback)
    assert [(s.fix or s.strategy, s.source, s.recovered) for s in advice.strategies] == [
        ("mkdir -p out", "verified", 1),
        ("replan", "policy", 0),
        ("human-interrupt", "policy", 0),
    ]
    verified = project.json("strategies")
    agent.handled(
        task, ReportedOutcome(failure=advice.failure, fix="mkdir -p out", recovered=False)
    )
    again = agent.fail(task, setback)
    assert "mkdir -p out" not in [s.fix for s in again.strategies]
    agent.handled(
        task, ReportedOutcome(failure=again.failure, fix="install -d out", recovered=True)
    )
    with pytest.raises(Refused, match="none is open"):
        agent.handled(task, ReportedOutcome(failure=again.failure, recovered=True))
    project.write("out.txt")
    assert agent.claim(task, DoneClaim()).done

    assert not project.exists("out")
    assert project.json("strategies") == verified
    matches = project.json("recall", "--error", NO_FOLDER)["matches"]
    assert {(m["fix"], m["source"], m["recovered"]) for m in matches} == {
        ("mkdir -p out", "verified", 1),
        ("mkdir -p out", "reported", 0),
        ("install -d out", "reported", 1),
    }


@pytest.mark.slow
def test_the_owner_can_pause_resume_amend_and_cancel(project, door):
    task, agent = owners(project), door()
    assert outcome(project.show(task)) == ("pending", "awaiting_agent")
    assert project.json("resume", task, code=4)["missing_evidence"] == ["check"]
    assert project.json("pause", task)["status"] == "paused"
    with pytest.raises(Refused, match="owner has paused"):
        agent.claim(task, DoneClaim())
    project.json("resume", task, "--note", "use tabs", code=4)
    assert (agent.status(task).notes, agent.status(task).claims_left) == (("use tabs",), 6)
    project.json("amend", task, project.task(criteria=[{"id": "other", "file": "o"}]))
    assert agent.claim(task, DoneClaim()).missing_evidence == ("other",)
    assert project.json("cancel", task)["status"] == "cancelled"
    project.write("o")
    assert agent.claim(task, DoneClaim()).status == "cancelled"

    task = project.json("run", "Make it", "--check", "cat out.txt", "--agent", "outside", code=4)
    project.write("out.txt")
    assert project.resume(task)["status"] == "completed"


@pytest.mark.slow
def test_reviews_and_human_criteria_wait_for_the_owner(project, door):
    criteria = [{"id": "nice", "file": "out.txt", "human": "Is it nice?"}]
    task = project.json("open", project.task(criteria=criteria, review=["plan"]))["id"]
    agent = door()
    asked = agent.plan(task, ReportedPlan(steps=[{"id": "write", "goal": "Write it"}]))
    assert "write: Write it" in asked.requests[0].question
    with pytest.raises(Refused, match="waits for its owner"):
        agent.act(task, ReportedAction(action="write"))
    project.toedac("answer", asked.requests[0].id, "--approve")
    project.write("out.txt")
    asked = agent.claim(task, DoneClaim())
    assert (asked.done, asked.requests[0].kind) == (False, "acceptance")
    project.toedac("answer", asked.requests[0].id, "--approve")
    accepted = agent.claim(task, DoneClaim())
    assert (accepted.done, accepted.claims_left) == (True, 5)


@pytest.mark.slow
def test_a_task_that_the_engine_runs_or_is_checking_cannot_be_driven(project, door):
    agent, report = door(), project.run(criteria=[DONE], code=4)
    project.write("out.txt")
    for move in (agent.status, lambda task: agent.claim(task, DoneClaim())):
        with pytest.raises(Forbidden, match="the engine runs"):
            move(report["id"])

    slow = "test -f hold && touch began; while test -f hold; do sleep 0.05; done; test -f began"
    task = project.json("open", "Wait", "--check", slow)["id"]
    project.write("hold")
    runner = project.start("resume", task)
    eventually(lambda: project.exists("began"))
    with pytest.raises(Refused, match="already being run"):
        agent.claim(task, DoneClaim())
    runner.kill()
    finish(runner, -9)
    (project.folder / "hold").unlink()
    assert agent.claim(task, DoneClaim()).done


def test_what_the_agent_says_is_masked_and_stored_whatever_it_holds(project, door):
    token = "ghp_" + "a1B2" * 9
    task, agent = owners(project), door()
    odd = f"{token} \0 \x1b[31m[/red] 连接"
    agent.observe(task, ReportedFacts(facts=[odd]))
    agent.act(task, ReportedAction(action="a", summary=odd, command=odd, output=odd))
    advice = agent.fail(task, ReportedFailure(action="a", error=f"error: {odd}", command=odd))
    agent.handled(task, ReportedOutcome(failure=advice.failure, fix=odd, recovered=True))
    agent.claim(task, DoneClaim(summary=odd))
    assert token.encode() not in project.stored_bytes()
    assert "连接" in json.dumps(project.timeline(task), ensure_ascii=False)
    with pytest.raises(BadInput, match="error text"):
        agent.fail(task, ReportedFailure(action="a", error=" "))


def test_an_outside_agent_takes_no_plan_and_is_no_action_or_child(project):
    child = project.task(agent="outside", name="child.json")
    for keys, message in [
        ((["true"], {"agent": "outside"}), "plans its own work"),
        (([{"agent": "outside"}], {}), "not one action"),
        (([{"task": child}], {}), "cannot drive a child"),
    ]:
        assert message in project.toedac("run", project.task(*keys[0], **keys[1]), code=2).stderr
