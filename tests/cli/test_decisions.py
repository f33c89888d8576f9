import pytest

from toedac.domain.failures import Candidate, Handling, Remedy
from toedac.projections.narrate.reasons import why_chosen

FLAKY = {"run": "cat ok", "fixes": [{"run": "true"}, {"run": "touch ok"}]}


def decisions(project, report, kind="decide.chose"):
    events = project.json("timeline", report["id"], "--why", "--type", kind)
    return [event["decision"] for event in events]


@pytest.mark.slow
def test_a_choice_shows_what_experience_knew_then_and_leads_to_its_precedents(project):
    first = project.run(FLAKY)
    wrong, right = decisions(project, first)
    assert wrong["why"] == (
        "Chose `true` because the task names it for this failure, "
        "and it came before `touch ok`, which was no more promising."
    )
    assert [(d["place"], d["ending"]["outcome"]) for d in (wrong, right)] == [
        (1, "unchanged"),
        (2, "recovered"),
    ]
    second = project.beside("second").run(FLAKY)
    [learnt] = decisions(project, second)
    assert "because it had worked 1 of 1 time on like failures" in learnt["why"]
    assert (learnt["failure"]["failure_class"], learnt["explored"]) == ("missing-file", False)
    assert (learnt["lookup"], learnt["task_ended"]) == ("words", "completed")
    assert [
        (c["fix"]["command"], c["recovered"], [(p["task"], p["version"]) for p in c["precedents"]])
        for c in learnt["candidates"]
    ] == [
        ("touch ok", 1, [(first["id"], right["version"])]),
        ("true", 0, [(first["id"], wrong["version"])]),
    ]
    [estimate] = decisions(project, second, "estimate")
    assert estimate["why"].startswith("Went ahead: by 1 similar task, a ")
    assert estimate["forecast"]["similar"][0]["task"] == first["id"]
    shown = project.toedac("show", second["id"], "--at", learnt["version"]).stdout
    assert f"toedac show {first['id'][:8]} --at {right['version']}" in shown
    project.beside("third").run(FLAKY)
    assert decisions(project, second) == [learnt]


@pytest.mark.slow
def test_an_escalation_gains_its_ending_while_its_point_never_changes(project):
    waiting = project.run("printf '\\033[2Jerror: \\a'; cat ok", code=3)
    [asked] = decisions(project, waiting)
    assert (asked["kind"], asked["ending"], asked["task_ended"]) == ("escalation", None, None)
    assert asked["request"]["id"] == waiting["requests"][0]["id"]
    point = ("show", waiting["id"], "--at", asked["version"])
    then = project.json(*point)
    assert then["decision"] == asked
    project.answer(waiting, "--fix", "touch ok # \x1b[2J")
    project.resume(waiting)
    assert project.json(*point) == then
    [asked] = decisions(project, waiting)
    assert (asked["ending"]["answer"]["verdict"], asked["ending"]["outcome"]) == (
        "fix",
        "recovered",
    )
    for shown in (project.toedac(*point), project.toedac("timeline", waiting["id"], "--why")):
        assert "the answer was fix; touch ok # \\x1b[2J worked" in shown.stdout
        assert not {"\x1b", "\a"} & set(shown.stdout)

    again = project.beside("again").run("printf '\\033[2Jerror: \\a'; cat ok", code=3)
    project.answer(again, "--reject")
    project.resume(again, code=1)
    [refused] = decisions(project, again)
    assert "and offered `touch ok" in refused["why"]
    assert (refused["ending"]["answer"]["verdict"], refused["task_ended"]) == ("reject", "failed")


@pytest.mark.slow
def test_giving_up_and_failing_without_asking_are_explained(project):
    project.run(FLAKY)
    failed = project.beside("never").run("cat ok", recovery={"escalate": "fail"}, code=1)
    [stop] = decisions(project, failed, "task.stopping")
    assert stop["why"] == (
        "Failed because nothing was left that could be tried unattended, and with "
        "`escalate: fail` nobody is asked; `touch ok` was known, and left untried."
    )
    assert (stop["kind"], stop["failure"]["command"], stop["place"]) == ("stop", "cat ok", 1)
    told = project.toedac("timeline", failed["id"], "--why").stdout
    assert "not tried   touch ok: remembered, worked 1 of 1" in told

    keys = {
        "observe": [{"id": "p", "run": "false", "fixes": [{"run": "true"}]}],
        "criteria": [{"id": "c", "file": "x"}],
    }
    unproven = project.run("true", **keys, code=4)
    whys = [d["why"].split(" because")[0] for d in decisions(project, unproven, "decide.gave_up")]
    assert whys == ["Went on without the optional probe p", "Left c unproven"]
    project.toedac("cancel", unproven["id"], code=None)
    [cancel] = decisions(project, unproven, "task.stopping")
    assert cancel["why"] == "Stopped because the owner cancelled it."


@pytest.mark.slow
def test_a_draw_counts_as_exploring_only_if_it_passed_over_the_favourite(project):
    fixes = [{"run": f"touch $TOEDAC_ACTION # {n}"} for n in range(2)]
    plan = [{"run": "cat $TOEDAC_ACTION", "fixes": fixes}] * 12
    report = project.run(*plan, recovery={"explore": 0.8}, env={"TOEDAC_SEED": "1"})
    assert {
        (d["explored"], round(d["candidates"][0]["probability"], 3), d["why"].split()[0])
        for d in decisions(project, report)
    } == {(True, 0.4, "Drew"), (False, 0.6, "Chose")}


@pytest.mark.parametrize(
    ("chosen", "other", "reason"),
    [
        ({"promise": 0.8}, {"promise": 0.9, "seconds": 90}, "quicker than `b`, which took 1m30s"),
        ({}, {"promise": 0.9}, "`b`, which ranked higher, could not run unattended"),
        ({}, {"origin": "hint"}, "the others were only unverified reports"),
        ({"tried": 2, "promise": 0.2}, {"promise": 0.1}, "despite 2 tries without recovery"),
        ({"class_tried": 4, "class_recovered": 3}, {}, "3 of 4 times on other failures"),
        ({"probability": 1 - 2 / 3}, {"probability": 1 / 3}, "chance of 33%, to explore."),
        ({"probability": 0.1}, {"probability": 0.9}, "the favourite was `b`"),
    ],
)
def test_the_reason_names_what_settled_it(chosen, other, reason):
    def candidate(command, fields):
        return Candidate(strategy="agent-auto-retry", fix=Remedy(command=command), **fields)

    handling = Handling.model_construct(
        chosen=candidate("a", {"probability": 1} | chosen), others=(candidate("b", other),)
    )
    assert reason in why_chosen(handling, None)
