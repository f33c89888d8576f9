"""What a person teaches is run, credited where it helped, and used by the next task."""

import pytest

from harness import outcome
from toedac import BadInput

UNMET = ("insufficient_evidence", "criteria_unmet")
NEEDS_MODE = 'test "$MODE" = "a b" || { echo "error: MODE is not set" >&2; exit 1; }'


def criteria(**commands):
    return [{"id": name, "run": command} for name, command in commands.items()]


def teach(project, report, fix, code=0):
    return project.json("resume", report["id"], "--fix", fix, code=code)


def lessons(project):
    project.client().strategies()  # The projection catches up.
    return project.sql(
        "SELECT step, fix, outcome, episode FROM toedac.experience "
        "WHERE strategy = 'human-interrupt' AND source = 'verified' ORDER BY position"
    )


@pytest.mark.slow
def test_fixes_for_a_criterion_form_one_episode_and_serve_the_next_task(project):
    task = {"criteria": criteria(both="cat a && ls b"), "grant": {"allow": ["touch *"]}}
    stopped = project.toedac("run", project.task(**task), code=4)
    report = project.latest()
    assert f"toedac resume {report['id'][:8]} --fix CMD" in stopped.stdout
    assert outcome(teach(project, report, "touch a", code=4)) == UNMET
    assert teach(project, report, "touch b")["status"] == "completed"
    first, second = lessons(project)
    assert first[:3] == ("criterion:both", "touch a", "changed")
    assert second == ("criterion:both", "touch b", "recovered", first[3])

    other = project.beside("other")
    other.write("a")
    assert other.choices(other.run(**task)) == ["touch b"]


def test_a_fix_runs_once_and_counts_for_the_criteria_that_it_bore_on(project):
    report = project.run(criteria=criteria(x="cat x", y="ls y", z="wc z"), code=4)
    teach(project, report, "exit 3", code=4)
    teach(project, report, "true", code=4)
    teach(project, report, "echo ran >> y; touch z", code=4)
    assert project.lines("y") == ["ran"]
    assert [lesson[:3] for lesson in lessons(project)] == [
        ("criterion:x", "exit 3", "fix_failed"),
        ("criterion:x", "true", "unchanged"),
        ("criterion:y", "echo ran >> y; touch z", "recovered"),
        ("criterion:z", "echo ran >> y; touch z", "recovered"),
    ]


def test_with_nothing_to_fix_the_refusal_says_why(project):
    client, asking = project.client(), project.run("cat absent", code=3)
    said = project.toedac("resume", asking["id"], "--fix", "true", code=2).stderr
    assert f"waits for request {asking['requests'][0]['id'][:8]}" in said
    fresh = client.create(project.folder / project.task("true"))
    with pytest.raises(BadInput, match="has not stopped on an unmet criterion: it is pending"):
        client.resume(fresh.id, fix="true")
    with pytest.raises(BadInput, match="needs a command"):
        client.resume(fresh.id, fix=" ")
    client.cancel(fresh.id)
    with pytest.raises(BadInput, match="cancelled, which is final"):
        client.resume(fresh.id, fix="true")


def test_a_stand_in_is_remembered_for_its_command(project):
    task = {"grant": {"allow": ["touch *"]}}
    report = project.run("echo x >> ran; cat absent", **task, code=3)
    project.answer(report, "--instead", "touch stood-in")
    project.resume(report)
    assert project.lines("ran") == ["x"]
    other = project.beside("other")
    other.run("echo x >> ran; cat absent", **task)
    assert (other.lines("ran"), other.exists("stood-in")) == (["x"], True)


@pytest.mark.slow
def test_a_variable_lasts_for_the_task_and_is_set_again_as_the_grant_allows(project):
    report = project.run(NEEDS_MODE, 'echo "$MODE" > seen', code=3)
    project.answer(report, "--set", "MODE=a b")
    assert project.resume(report)["variables"] == {"MODE": "a b"}
    assert project.lines("seen") == ["a b"]

    granted = {"grant": {"allow": ["export MODE=*"]}}
    assert project.choices(project.run(NEEDS_MODE, **granted)) == ["export MODE='a b'"]
    # Not granted; and granted, but a criterion would then check something else.
    for task in ({}, {**granted, "criteria": criteria(named='test -n "${MODE}"')}):
        asking = project.run(NEEDS_MODE, **task, code=3)
        assert asking["requests"][0]["offer"] == {"kind": "set", "command": "export MODE='a b'"}
    project.answer(asking, "--approve")
    project.resume(asking)


def test_a_lone_export_sets_a_variable_for_a_criterion(project):
    report = project.run(criteria=criteria(mode="printenv MODE"), code=4)
    assert teach(project, report, 'export MODE="a b"')["variables"] == {"MODE": "a b"}
    assert lessons(project)[0][1:3] == ("export MODE='a b'", "recovered")


def test_what_cannot_be_taught(project, monkeypatch):
    secret, token = "it's-a-secret", "ghp_" + "a1" * 18
    monkeypatch.setenv("HIDDEN", secret)
    task = {"criteria": criteria(broken="no-such-checker"), "secrets": ["HIDDEN"]}
    [request] = project.run(**task, env={"HIDDEN": secret}, code=3)["requests"]
    for given, why in (
        ({"instead": "true"}, "broken is no action"),
        ({"set": "HIDDEN=x"}, "HIDDEN looks like a secret"),
        ({"set": "DB_PASSWORD=x"}, "looks like a secret"),
        ({"set": f"A={secret}"}, "looks like a secret"),
        ({"set": f"A={token}"}, "looks like a secret"),
        ({"fix": "export A='[masked:HIDDEN]'"}, "looks like a secret"),
        ({"set": "TOEDAC_OUTPUT=x"}, "set by toedac itself"),
        ({"set": "A; touch b=1"}, "not a variable name"),
        ({"set": "A"}, "NAME=VALUE"),
        ({"set": "A=1", "fix": "true"}, "only one of"),
    ):
        with pytest.raises(BadInput, match=why):
            project.client().answer(request["id"], "fix", **given)
    assert len(project.inbox()) == 1
