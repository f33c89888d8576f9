"""One run against another."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from trees import commit_all, git

from harness import PASSES, ROOT, eventually
from toedac import AsyncClient, BadInput, NotFound
from toedac.cli.output.comparison import print_comparison

pytestmark = pytest.mark.slow
BUILD = {"id": "build", "run": "mkdir -p out; echo $$ >> out/log"}
TEST = {"id": "test", "run": "test ! -e bug || { echo 'error: a bug' >&2; exit 1; }"}


def run(project, *plan, goal="Do the job", criteria=PASSES, **keys):
    task = {"target": {"goal": goal, "criteria": criteria}, "plan": list(plan)}
    task |= {"recovery": {"escalate": "fail"}, **keys}
    return project.client().run(task, workspace=project.folder).id


def told(found, capsys):
    capsys.readouterr()
    print_comparison(found)
    return " ".join(capsys.readouterr().out.split())


def changes(aspect):
    return {change.name: (change.before, change.after) for change in aspect.changes}


def test_a_failed_run_against_the_last_that_completed_before_it(project, capsys):
    client, folder = project.client(), project.folder
    project.write("version", "tool 1.0\nno warranty\n")
    project.write("config", "key: first-made-up\n")
    project.write("run.sh")
    commit_all(folder)
    probes = [{"id": "tool", "run": "cat version"}, {"id": "steady", "run": "echo one"}]
    inputs = {"REGION": "eu", "API_KEY": "first-made-up"}
    passed = run(project, BUILD, TEST, observe=probes, inputs=inputs)
    with pytest.raises(NotFound, match='no other task with the goal "Do the job" has completed'):
        client.compare(passed)

    project.write("bug", "here\n")
    git(folder, "add", "bug")
    git(folder, "commit", "-qm", "Add a bug \x07")
    run(project, BUILD, TEST)
    project.write("version", "tool 2.0\nno warranty\n")
    project.write("config", "key: second-made-up\n")
    (folder / "run.sh").chmod(0o755)
    inputs = {"REGION": "us", "API_KEY": "second-made-up"}
    failed = run(project, BUILD | {"timeout": 90}, TEST, observe=probes, inputs=inputs)
    (folder / "bug").unlink()
    later = run(project, BUILD, TEST)

    found = client.compare(failed)
    assert (found.other.id, found.by_default, found.notes) == (passed, True, ())
    step = found.first_difference
    assert (step.name, step.before.outcome, step.after.outcome) == ("test", "passed", "failed")
    assert step == found.first_failure and "a bug" in step.after.headline
    assert [c.hash for c in found.commit.gained] == [git(folder, "rev-parse", "HEAD")]
    assert [file.path for file in found.files.changes] == ["bug", "config", "run.sh", "version"]
    assert found.files.left_by_runs == ("out/log",)
    assert changes(found.task_file) == {"plan.build.timeout": (None, 90)}
    assert changes(found.inputs) == {"REGION": ("eu", "us"), "API_KEY": ("[masked:API_KEY]",) * 2}
    [probe] = found.probes.changes
    assert "-tool 1.0\n+tool 2.0" in probe.patch
    assert {timing.name for timing in found.timings} == {"build", "test"}
    text = told(found, capsys)
    assert "First step that differs: test" in text and "Add a bug \\x07" in text
    assert "permissions 644 → 755" in text and "API_KEY] → another value" in text
    assert "made-up" not in text + found.model_dump_json()
    assert project.json("compare", failed[:8]) == json.loads(found.model_dump_json())

    back = client.compare(passed, failed)
    assert (back.commit.lost, back.commit.gained) == (found.commit.gained, ())
    assert back.files.left_by_runs == ("out/log",) and back.first_failure.name == "test"
    assert client.compare(passed).other.id == later
    with pytest.raises(BadInput, match="both ids name"):
        client.compare(passed, passed[:8])

    bug = found.files.changes[0].after
    project.toedac("evidence", failed, bug, "--purge")
    assert client.compare(failed).files.changes[0].no_patch == "not stored"


def test_an_edit_is_not_taken_for_noise_and_long_lists_are_counted(project, capsys):
    project.write("out/log", "first\n")
    first = run(project, BUILD, checkpoints={"enabled": False})
    project.write("out/log", "edited\n")
    run(project, BUILD, checkpoints={"enabled": False})
    for number in range(14):
        project.write(f"page{number}", "new")
    last = run(project, BUILD, checkpoints={"enabled": False})
    found = project.client().compare(last, first)
    assert len(found.files.changes) == 15 and found.files.left_by_runs == ()
    text = told(found, capsys)
    assert "changed out/log (not stored)" in text and "and 5 more" in text
    assert "No step differs." in text and "Same: task file, inputs." in text
    assert "Not recorded: commit (for both, its folder had no git commit)" in text


def test_a_childs_failure_after_a_recovery_and_a_fork_of_it(project):
    client = project.client()
    child = {"target": {"goal": "Test", "criteria": PASSES}, "plan": [TEST]}
    read = {"id": "read", "run": "cat notes", "fixes": [{"run": "touch notes"}]}
    plan = (read, {"id": "part", "task": child})
    project.write("notes")
    passed = run(project, *plan)
    (project.folder / "notes").rename(project.folder / "bug")
    failed = run(project, *plan)
    found = client.compare(failed)
    assert (found.first_difference.name, found.first_difference.after.outcome) == (
        "read",
        "recovered",
    )
    assert found.first_failure.name == "part/test"
    below = found.first_failure
    assert client.compare(below.after.task).other.id == below.before.task

    fork = client.fork(failed, 3, project.folder.parent / "fork")
    found = client.compare(fork.id)
    assert (found.other.id, found.first_difference) == (passed, None)
    assert "a fork has no commit of its own" in found.commit.note
    assert [file.path for file in found.files.changes] == ["bug", "notes"]


def test_steps_still_to_come_do_not_differ(project):
    client = project.client()
    plan = ({"id": "wait", "run": "touch began; until test -e go; do sleep 0.05; done"}, TEST)
    go = project.write("go")
    passed = run(project, *plan)
    for name in ("go", "began"):
        (project.folder / name).unlink()
    with ThreadPoolExecutor() as pool:
        pool.submit(run, project, *plan)
        try:
            eventually(lambda: project.exists("began"))
            found = client.compare(project.latest()["id"])
        finally:
            go.touch()
    assert (found.other.id, found.first_difference) == (passed, None)
    assert [step.after.outcome for step in found.steps] == ["running", "not reached", "not reached"]
    assert "is running" in found.notes[0]


def test_an_agent_with_no_plan_differs_at_a_criterion_or_a_protected_file(project):
    target = {"goal": "Do", "criteria": [{"id": "done", "run": "test -f done"}], "protect": ["key"]}

    def work(script):
        (project.folder / "done").unlink(missing_ok=True)
        project.write("agent.sh", script)
        keys = {"agent": {"command": "sh agent.sh"}, "budget": {"attempts": 1}}
        return run(project, target=target, **keys)

    work("touch done")
    step = project.client().compare(work("true")).first_difference
    assert (step.kind, step.after.command, step.after.outcome) == (
        "criterion",
        "test -f done",
        "failed",
    )
    [note] = project.client().compare(work("touch done key")).notes
    assert "has changed protected files: key" in note


def test_commands_of_exec_say_what_was_not_recorded(project):
    commit_all(project.folder)
    project.toedac("exec", "--", "sh", "-c", TEST["run"])
    project.write("bug")
    project.toedac("exec", "--", "sh", "-c", TEST["run"], code=1)

    async def compare():
        url = project.env["TOEDAC_DATABASE_URL"]
        async with AsyncClient(home=project.env["TOEDAC_HOME"], database_url=url) as client:
            return await client.compare(project.latest()["id"])

    found = asyncio.run(compare())
    [step] = found.steps
    assert "a bug" in step.after.headline and found.commit.verdict == "same"
    assert {found.files.verdict, found.inputs.verdict, found.probes.verdict} == {"not recorded"}


def test_a_run_in_a_worktree_stands_for_its_checkout(project):
    commit_all(project.folder)
    project.task(TEST, recovery={"escalate": "fail"})
    passed = project.json("run", "task.json", "--worktree")["id"]
    project.write("bug")
    commit_all(project.folder)
    found = project.client().compare(run(project, TEST))
    assert (found.other.id, len(found.commit.gained)) == (passed, 1)
    assert [file.path for file in found.files.changes] == ["bug", "task.json"]


def test_imported_tasks_of_an_old_release_have_no_commit(project, capsys):
    project.toedac("import", ROOT / "tests/histories/0.1.0/export")
    ours, client = run(project, TEST), project.client()
    for task in project.tasks()[1:]:
        found = client.compare(task["id"], ours)
        assert found.commit.verdict == "not recorded"
        assert "was imported" in told(found, capsys)
    assert "the release that ran it recorded none" in found.commit.note
