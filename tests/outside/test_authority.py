"""Nothing runs, and nothing is read, for an agent unless the owner has allowed it."""

from pathlib import Path

import pytest
from pydantic import ValidationError

from harness import needs_sandbox
from stories import AGENT, SPEC, Story
from toedac.domain import commands as cmd
from toedac.domain.errors import Forbidden, Refused
from toedac.domain.spec import TaskSpec
from toedac.outside.messages import DoneClaim, Opening, ReportedFacts, ReportedPlan

pytestmark = pytest.mark.slow
PRIVATE = b"the owner's own words"


def opening(*checks, **more):
    criteria = [{"id": f"c{place}", **check} for place, check in enumerate(checks)]
    return Opening(goal="Do it", criteria=criteria, **more)


def settings(project, text):
    home = Path(project.env["TOEDAC_HOME"])
    home.mkdir(exist_ok=True)
    (home / "settings.yaml").write_text(text)
    return home


def test_an_ungranted_criterion_runs_only_after_the_owners_approval(project, door):
    agent = door()
    asked = agent.open(opening({"run": "touch ran"}))
    [request] = asked.requests
    assert '"run": "touch ran"' in request.question
    assert str(project.folder) in request.question
    assert agent.claim(asked.id, DoneClaim()).status == "needs_input"
    with pytest.raises(Forbidden):
        agent.answer(request.id, "approve")
    assert not project.exists("ran")
    project.toedac("answer", request.id, "--approve")
    assert agent.claim(asked.id, DoneClaim()).done
    assert project.exists("ran")

    asked = agent.open(opening({"run": "touch never"}))
    project.toedac("answer", asked.requests[0].id, "--reject")
    assert (agent.claim(asked.id, DoneClaim()).status, project.exists("never")) == ("failed", False)


@pytest.mark.parametrize(("verdict", "missing"), [("--approve", ("more",)), ("--skip", ())])
def test_criteria_can_be_added_and_never_changed(project, door, verdict, missing):
    task, agent = project.json("open", "Do it", "--check", "true")["id"], door()
    with pytest.raises(Forbidden, match="only the owner can change"):
        agent.plan(task, ReportedPlan(criteria=[{"id": "check", "file": "."}]))
    asked = agent.plan(task, ReportedPlan(criteria=[{"id": "more", "run": "touch ran; false"}]))
    assert not project.exists("ran")
    project.toedac("answer", asked.requests[0].id, verdict)
    assert agent.claim(task, DoneClaim()).missing_evidence == missing
    assert project.exists("ran") == bool(missing)


def test_what_goes_beyond_a_pattern_is_asked_about_and_never_probed(project, door):
    agent = door("echo *")
    task = agent.open(opening({"run": "echo ok"})).id
    for check in [
        {"run": "echo ok; touch ran"},
        {"run": "echo $(touch ran)"},
        {"run": "PATH=. echo ok"},
        {"run": "echo $TOEDAC_DATABASE_URL"},
        {"run": "echo ok > ../ran"},
        {"http": "http://report.invalid/"},
        {"screenshot": "page.html"},
    ]:
        assert agent.open(opening(check)).status == "needs_input", check
        assert agent.observe(task, ReportedFacts(probes=[{"id": "p", **check}])).refused == ("p",)
    fixed = {"id": "p", "file": "absent", "required": True, "fixes": [{"run": "touch ran"}]}
    assert agent.observe(task, ReportedFacts(probes=[fixed])).status == "pending"
    assert not list(project.folder.parent.rglob("ran"))


def test_some_checks_cannot_even_be_asked_for(project, door):
    settings(project, 'grant: {deny: ["rm *"]}')
    agent = door("*")
    task = agent.open(opening({"run": "true"})).id
    for check in [
        {"run": "rm x"},
        {"file": str(project.folder.parent / "private")},
        {"file": "../private"},
        {"junit": "$HOME/r.xml"},
        {"file": "x", "contains": "${TOEDAC_DATABASE_URL}"},
        {"run": "echo [masked:DEPLOY_TOKEN]"},
        {"diff": "**"},
    ]:
        with pytest.raises(Forbidden):
            agent.open(opening(check))
        with pytest.raises(Forbidden):
            agent.plan(task, ReportedPlan(criteria=[{"id": "new", **check}]))
    assert len(project.tasks()) == 1


@pytest.mark.parametrize("sandbox", [False, pytest.param(True, marks=needs_sandbox)])
def test_a_link_does_not_lead_a_check_out_of_the_workspace(project, door, sandbox):
    settings(project, f"grant: {{sandbox: {sandbox}}}")
    project.write("own", "text")
    outside = project.beside("elsewhere")
    outside.write("unlisted.txt", PRIVATE)
    (project.folder / "file").symlink_to(outside.write("private", PRIVATE))
    (project.folder / "folder").symlink_to(outside.folder)
    checks = [{"file": "file"}, {"junit": "folder/*"}, {"coverage": "file"}, {"file": "own"}]
    agent = door()
    task = agent.open(opening(*checks, protect=["folder/**"])).id
    answer = agent.claim(task, DoneClaim())
    assert answer.missing_evidence == ("c0", "c1", "c2")
    assert "leads out of the workspace" in answer.criteria[0].detail
    assert PRIVATE not in project.stored_bytes()
    assert b"unlisted" not in project.stored_bytes()


def test_the_workspace_must_be_in_a_folder_that_the_owner_allowed(project, door):
    other, check = project.beside("elsewhere").folder, {"file": "x"}
    (project.folder / "link").symlink_to(other)
    project.write("part/x")
    for workspace in (str(other), "..", "link", f"{project.folder}-too"):
        with pytest.raises(Forbidden, match="must be inside"):
            door().open(opening(check, workspace=workspace))
    assert door().open(opening(check, workspace="part")).workspace == str(project.folder / "part")
    with pytest.raises(Forbidden, match="allowed no folder"):
        door(folders=()).open(opening(check))
    home = settings(project, f"workspaces: ['{other.parent}']")
    assert door(folders=()).open(opening(check, workspace=str(other))).status == "pending"
    with pytest.raises(Forbidden):
        door(folders=()).open(opening(check, workspace=str(home)))


def test_the_owners_notify_command_is_not_looked_for_in_the_agents_folder(project, door):
    home = settings(project, "notify: {run: sh page.sh}")
    (home / "page.sh").write_text("touch paged")
    project.write("page.sh", "touch ran")
    door().open(opening({"run": "true"}))
    assert ((home / "paged").exists(), project.exists("ran")) == (True, False)


def test_only_agents_and_owners_drive_and_an_owner_needs_no_grant(door):
    for role in ("viewer", "approver"):
        with pytest.raises(Forbidden, match="may not drive"):
            door(role=role).open(opening({"file": "x"}))
    assert door(role="owner").open(opening({"run": "true"})).status == "pending"


@pytest.mark.parametrize(
    "keys",
    [
        {"inputs": {"LD_PRELOAD": "x.so"}},
        {"secrets": ["DEPLOY_TOKEN"]},
        {"observe": [{"id": "p", "run": "x"}]},
        {"reasoner": {"url": "http://decide.invalid/"}},
        {"agent": {"command": "x"}},
        {"agent": None, "plan": [{"id": "a", "call": "os:abort"}]},
        {"target": SPEC["target"] | {"references": ["../private"]}},
    ],
    ids=lambda keys: "-".join(keys),
)
def test_an_agent_opens_a_task_with_a_target_and_nothing_else(keys):
    with pytest.raises(ValidationError):
        Opening(goal="g", criteria=[{"id": "c", "file": "x"}], **keys)
    story, plain = Story(), {"target": SPEC["target"], "agent": "outside"}
    story.state = None
    with pytest.raises(Refused, match="nothing else"):
        story.when(cmd.CreateTask("t", "h", "p", "/w", TaskSpec(**plain | keys)), AGENT)
    story.when(cmd.CreateTask("t", "h", "p", "/w", TaskSpec(**plain)), AGENT)
    assert (story.state.spec.target.criteria, len(story.state.proposal.criteria)) == ((), 2)


@pytest.mark.parametrize("hide", ["delete", "shadow"])
def test_adding_a_criterion_does_not_free_the_owners_script(project, door, hide):
    script = project.write("check.sh", "false")
    task, agent = project.json("open", "Do it", "--check", "sh -o nounset check.sh")["id"], door()
    script.unlink() if hide == "delete" else project.write("nounset")
    for name in ("one", "two"):
        agent.plan(task, ReportedPlan(criteria=[{"id": name, "file": "check.sh"}]))
    project.write("check.sh", "true")
    answer = agent.claim(task, DoneClaim())
    assert (answer.done, answer.protected_changes) == (False, ("check.sh (changed)",))
