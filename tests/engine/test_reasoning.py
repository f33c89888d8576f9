import json

import pytest

from harness import attempts, eventually, finish, outcome, statuses
from scripted import (
    Delay,
    HttpError,
    Refusal,
    ScriptedEndpoint,
    ScriptedModel,
    action,
    check,
    estimate,
    fix,
    judge,
    observe,
    plan,
    target,
)
from toedac.storage.ids import new_id

pytestmark = pytest.mark.slow
MADE = [{"id": "made", "file": "out", "contains": "hello"}]
ANYTHING = {"allow": ["*"]}
WRITE = "echo hello > out"


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


def think(project, model, *written, **keys):
    return project.run(
        *written, **{"criteria": MADE, "grant": ANYTHING, "reasoner": model.spec} | keys
    )


def test_a_model_observes_estimates_and_plans_and_every_call_is_recorded(project, model):
    project.write("brief.md", "Say it warmly")
    looks = observe(check("files", run="echo seen-by-probe"), check("no", run="touch probed"))
    model.script(observe=looks, plan=plan(WRITE), estimate=estimate(risks=["ink may run out"]))
    reasoner = model.spec | {"price": {"input": 1000, "output": 5000}}
    keys = {"target": {"references": ["brief.md"]}, "grant": {"allow": ["echo *"]}}
    report = think(project, model, reasoner=reasoner, **keys)
    assert not project.exists("probed")
    [prompt] = model.prompts("plan")
    assert all(part in prompt for part in ("seen-by-probe", "Say it warmly", "ink may run out"))
    calls = project.events(report, "reasoner.called")
    assert [call["purpose"] for call in calls] == ["observe", "estimate", "plan"]
    assert (report["spent"]["tokens"], report["spent"]["usd"]) == (360, pytest.approx(0.6))
    assert b"seen-by-probe" in project.evidence(report, "plan: prompt")
    assert WRITE.encode() in project.evidence(report, "plan: reply")
    project.toedac("rebuild")
    assert project.show(report["id"]) == report
    assert len(model.calls) == 3


def test_a_proposed_target_counts_only_once_the_owner_confirms_it(project, model):
    model.script(
        target=target("Write hello to out", check("said", run="touch ran; grep hello out"))
    )
    model.script(plan=plan(WRITE))
    options = ("--model", "scripted", "--base-url", model.spec["base_url"], "--allow", "echo *")
    report = project.json("run", "Greet", *options, code=3)
    assert (report["reason"], report["criteria"], project.exists("ran")) == ("approval", [], False)
    assert "grep hello out" in report["requests"][0]["question"]
    project.answer(report, "--approve")
    done = project.resume(report)
    assert (done["goal"], done["criteria"][0]["id"]) == ("Write hello to out", "said")


def test_estimate_may_look_once_more_and_may_ask(project, model):
    model.script(estimate=[estimate("observe", "what is there?"), estimate("ask", "which word?")])
    model.script(plan=plan(WRITE))
    report = think(project, model, code=3)
    assert (report["reason"], len(model.prompts("observe"))) == ("infeasible", 2)
    calls = len(model.calls)
    assert project.resume(report, code=3) == report
    assert len(model.calls) == calls
    project.answer(report, "--approve", "--text", "the word is hello")
    project.json("resume", "--note", "and be quick")
    assert all(note in model.prompts("plan")[0] for note in ("the word is hello", "and be quick"))


@pytest.mark.parametrize(
    ("answer", "failure_class", "calls"),
    [
        ("not json", "invalid-output", 3),
        (plan(action("a", "x", needs=["b"]), action("b", "y", needs=["a"])), "invalid-output", 3),
        (plan("sudo x"), "invalid-output", 3),
        (plan(action("a", use="os:system")), "invalid-output", 3),
        (Refusal(), "refusal", 3),
        (HttpError(501), "network", 3),
        (HttpError(429, body={"error": {"code": "insufficient_quota"}}), "resource", 1),
        (Delay(), "timeout", 3),
        (HttpError(401), "permission", 1),
    ],
)
def test_a_bad_answer_is_a_classified_failure_with_bounded_retries(
    project, model, answer, failure_class, calls
):
    model.script(plan=answer)
    reasoner = model.spec | {"timeout": 2 if failure_class == "timeout" else 60}
    report = think(project, model, reasoner=reasoner, grant=ANYTHING | {"deny": ["sudo *"]}, code=3)
    failure = report["failures"][0]["failure"]
    assert (failure["phase"], failure["failure_class"]) == ("decide-fail", failure_class)
    assert len(model.prompts("plan")) == calls
    model.script(plan=plan(WRITE))
    project.answer(report, "--approve")
    assert project.resume(report)["status"] == "completed"


def test_the_reason_for_a_refusal_is_fed_back(project, model):
    model.script(plan=[plan(action("a", "x", needs=["a"])), plan(WRITE)])
    think(project, model)
    assert "cycle" in model.prompts("plan")[1]


def test_waiting_for_the_provider_spends_no_attempt_and_no_time(project, model):
    model.script(plan=[HttpError(529), HttpError(503, {"Retry-After": "1"}), plan(WRITE)])
    report = think(project, model, budget={"attempts": 1})
    slept = [e["version"] for e in project.timeline(report["id"]) if e["type"] == "task.slept"]
    asleep, awake = (project.json("show", report["id"], "--at", slept[1] + n) for n in (0, 1))
    assert (asleep["status"], awake["status"]) == ("sleeping", "running")
    assert asleep["spent"]["seconds"] == awake["spent"]["seconds"]


def test_a_command_can_sleep_through_a_rate_limit_and_be_cancelled_in_its_sleep(project):
    limited = "test -e ok || {{ touch ok; echo 'HTTP 429, retry after {}'; exit 1; }}"
    assert attempts(project.run(limited.format("1s"), budget={"attempts": 1})) == [1]
    other = project.beside("other")
    runner = other.start("run", other.task(limited.format("2 hours")))
    eventually(lambda: other.latest()["status"] == "sleeping")
    assert other.json("cancel", other.latest()["id"])["status"] == "cancelled"
    finish(runner, 1)


def test_the_reasoner_repairs_after_written_fixes_and_is_told_of_experience(project, model):
    failing = {"run": "echo hello > made/x && cp made/x out"}
    project.beside("teacher").run(failing | {"fixes": [{"run": "install -d made"}]})
    model.script(fix=[fix("touch wrong"), fix("touch wrong"), fix("mkdir made")])
    keys = {"grant": {"allow": ["mkdir *", "touch *"]}, "recovery": {"remedies": False}}
    report = think(project, model, failing | {"fixes": [{"run": "true"}]}, **keys)
    assert project.choices(report) == ["true", "touch wrong", "mkdir made"]
    assert "install -d made" in model.prompts("fix")[0]
    assert {call.purpose for call in model.calls} == {"fix"}


def test_what_the_grant_does_not_cover_needs_an_approval(project, model):
    model.script(plan=plan("echo hello > made/x && cp made/x out"), fix=fix("mkdir made"))
    report = think(project, model, grant={}, code=3)
    for command in ("cp made/x out", "mkdir made"):
        assert (report["reason"], command in report["requests"][0]["question"]) == (
            "approval",
            True,
        )
        assert not project.exists("made")
        project.answer(report, "--approve")
        report = project.resume(report, code=0 if "mkdir" in command else 3)


def test_a_replan_keeps_finished_work_and_undo(project, model):
    model.script(fix=fix(None), plan=plan(action("a", "echo x >> first"), action("b", WRITE)))
    report = think(project, model, "echo x >> first", "false", "touch dropped")
    assert statuses(report) == {"a": "succeeded", "b": "skipped", "b-2": "succeeded"}
    assert (project.lines("first"), project.exists("dropped")) == (["x"], False)
    [handling] = project.events(report, "handling.finished")
    assert (handling["strategy"], handling["outcome"]) == ("replan", "recovered")


def test_missing_evidence_is_replanned_within_the_budget(project, model):
    model.script(plan=lambda call: plan(f"echo {new_id()} > out"))
    report = think(project, model, budget={"replans": 6, "attempts": 9}, code=4)
    assert (report["missing_evidence"], report["spent"]["replans"]) == (["made"], 6)
    assert "does not contain" in model.prompts("plan")[1]


def test_prompts_do_not_grow_with_the_task(project, model):
    model.script(fix=fix(None), plan=plan(WRITE))
    sizes = []
    for steps in (30, 300):
        written = [{"id": f"n{n:03}", "call": "os:getpid"} for n in range(steps)]
        think(project.beside(f"w{steps}"), model, *written, {"id": "z", "run": "seq 9999; false"})
        sizes.append(len(model.prompts("fix")[-1]))
    assert sizes[1] < sizes[0] * 1.2 < 10_000


def test_a_once_action_is_not_smuggled_back_in_by_a_replan(project, model):
    once = {"run": "echo x >> paid", "once": True}
    model.script(fix=fix(None), plan=plan(action("again", once["run"]), WRITE))
    report = think(project, model, once, "false", code=3)
    assert (report["reason"], project.lines("paid")) == ("approval", ["x"])


def test_tokens_are_budgeted_and_an_unmeasurable_limit_is_refused(project, model):
    model.script(plan=plan(WRITE))
    report = think(project, model, budget={"tokens": 200}, code=3)
    assert (report["reason"], len(model.calls)) == ("budget_exhausted", 2)
    assert "is a total" in project.answer(report, "--budget", "tokens=220", code=2).stderr
    project.answer(report, "--budget", "tokens=1000")
    assert project.resume(report)["spent"]["tokens"] == 360
    task = project.task(reasoner=model.spec, budget={"usd": 1})
    assert "reasoner.price" in project.toedac("run", task, code=2).stderr


def test_a_server_that_hides_its_usage_cannot_outrun_a_budget(project):
    with ScriptedModel(tokens=None, plan=plan(WRITE)) as model:
        report = think(project, model, budget={"tokens": 1000}, code=3)
    assert ("reports no usage" in report["requests"][0]["question"], len(model.calls)) == (True, 1)


def test_secrets_are_not_sent_to_the_model(project, model):
    model.script(fix=fix(None), plan=plan(WRITE))
    think(project, model, "echo error: $KEY; false", secrets=["KEY"], env={"KEY": "hunter2-xyz"})
    assert "[masked:KEY]" in model.prompts("fix")[0]
    assert "hunter2" not in json.dumps([call.body for call in model.calls])


def test_a_judge_reads_the_diff_only_after_machine_checks_pass_and_cannot_overrule(project, model):
    model.script(judge=[judge(False, "too terse"), judge(True)])
    criteria = [{"id": "kind", "diff": "out", "judge": "It is polite"}, {"id": "go", "file": "go"}]
    report = think(project, model, WRITE, criteria=criteria, budget={"replans": 0}, code=4)
    assert ([c["status"] for c in report["criteria"]], model.calls) == (["unchecked", "unmet"], [])
    project.write("go")
    assert "too terse" in project.resume(report, code=4)["criteria"][0]["detail"]
    assert "+hello" in model.prompts("judge")[0]
    project.resume(report, code=4)  # The same evidence is not judged twice.
    project.write("out", "hello, please")
    assert project.resume(report)["status"] == "completed"


def test_a_judge_that_cannot_be_reached_proves_nothing(project, model):
    model.script(judge=HttpError(501))
    report = think(project, model, WRITE, criteria=[{"id": "j", "judge": "Good"}], code=3)
    assert (report["criteria"][0]["status"], len(model.calls)) == ("unchecked", 3)


def test_a_model_cannot_pass_by_changing_checker_configuration(project, model):
    model.script(plan=plan("touch conftest.py", WRITE))
    assert outcome(think(project, model, code=4))[1] == "protected_file_changed"


def test_a_decide_endpoint_plans_and_may_add_criteria_but_not_drop_one(project):
    actions = [{"id": "w", "run": WRITE}, {"id": "x", "run": "touch extra"}]
    extra = {"id": "extra", "file": "extra"}
    weaker = [{"id": "made", "file": "out"}]
    answers = [{"actions": actions, "criteria": c} for c in ([extra], weaker, [*MADE, extra])]
    with ScriptedEndpoint(*answers) as endpoint:
        report = think(project, endpoint)
    assert {"target", "observations", "estimate", "experience"} <= set(endpoint.calls[0].body)
    assert "dropped or changed" in endpoint.calls[2].body["feedback"]
    assert [(c["id"], c["status"]) for c in report["criteria"]] == [
        ("made", "met"),
        ("extra", "met"),
    ]


def test_a_plan_may_use_only_what_the_owner_offered(project):
    project.write("hooks.py", "def greet(word): open('out', 'w').write(word)")
    calls = [
        [{"id": "g", "call": name, "with": {"word": "hello"}}]
        for name in ("os:abort", "hooks:greet")
    ]
    offer = [{"id": "greet", "call": "hooks:greet", "with": {"word": "any"}}]
    with ScriptedEndpoint(*({"actions": actions} for actions in calls)) as endpoint:
        think(project, endpoint, offer=offer, grant={})
    assert "not among the offers" in endpoint.calls[1].body["feedback"]


def test_a_proposed_check_cannot_read_the_environment(project, model):
    looks = [
        check("a", file="task.json", contains="${HIDDEN}"),
        check("b", http="http://127.0.0.1:9/$HIDDEN"),
    ]
    model.script(observe=observe(*looks), plan=plan(WRITE))
    think(project, model, env={"HIDDEN": "swordfish"})
    assert b"swordfish" not in project.stored_bytes()


def test_a_replan_cannot_run_a_written_command_without_what_it_needs(project, model):
    model.script(fix=fix(None), plan=plan(WRITE))
    report = think(project, model, "false", WRITE, grant={}, code=3)
    assert (report["reason"], project.exists("out")) == ("approval", False)


def test_a_call_that_is_cut_short_is_recorded(project, model):
    model.script(observe=Delay())
    report = think(project, model, budget={"time": "3s"}, code=3)
    assert "time budget" in project.events(report, "reasoner.called")[0]["error"]
