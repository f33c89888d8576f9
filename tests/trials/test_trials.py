"""Trials on real failures, in the real sandbox."""

import signal
import subprocess
import sys
import zipfile

import pytest

from harness import PASSES, Project, eventually, finish, needs_sandbox
from toedac.server.hooks.wording import past_fixes

pytestmark = [needs_sandbox, pytest.mark.slow]
PRIMED = "test -e primed || { echo 'error: the pump is not primed' >&2; exit 1; }"
GIT = "git -c user.name=robin -c user.email=robin@example.org"


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_fix_has_a_fresh_copy_and_the_winner_goes_first(lab, project):
    weak, strong = "cp spare primed", "touch primed"
    step = {"run": PRIMED, "expect": [{"run": "test ! -e mess"}], "fixes": [{"run": weak}]}
    for number in range(3):
        at = project.beside(f"pump{number}")
        at.write("spare" if number else "other")
        lab.fail(step, at=at)
    before = project.json("strategies", "--by", "fix"), tree(at.folder), project.tasks()

    messy = "touch primed mess"
    rates = lab.rates("--error", "NOT PRIMED", "--parallel", 2, fixes=[messy, weak, strong, "true"])
    assert rates == {strong: (3, 3), weak: (2, 3), messy: (0, 3), "true": (0, 3)}
    assert list(rates)[:2] == [strong, weak]
    assert (lab.found["cases"], lab.found["reproduced"], lab.found["lead"]["ahead"]) == (
        3,
        3,
        False,
    )
    announced = lab.said.stderr.partition("case 1 of")[0]
    assert all(command in announced for command in (PRIMED, messy, "in the sandbox"))
    assert (project.json("strategies", "--by", "fix"), tree(at.folder), project.tasks()) == before

    project.toedac("rebuild")
    assert project.json("trials", lab.found["id"][:8]) == lab.found
    assert "+  +  ~  .  error: the pump" in project.toedac("trials", lab.found["id"]).stdout
    recalled = project.client().recall(error="error: the pump is not primed")
    assert [(m.fix, m.tried, m.trial_recovered) for m in recalled.matches][:2] == [
        (strong, 0, 3),
        (weak, 3, 2),
    ]
    assert '"touch primed": cured 3 of 3 cases in trials' in past_fixes(recalled)
    project.write("spare")
    report = project.run(step, grant={"allow": ["touch *"]})
    chosen = project.events(report, "decide.chose")[0]["handling"]["chosen"]
    assert (chosen["fix"]["command"], chosen["origin"]) == (strong, "trial")
    assert (chosen["tried"], chosen["trial_tried"], chosen["trial_recovered"]) == (0, 3, 3)


def test_with_no_fix_named_all_that_is_known_and_permitted_is_tried(lab, project):
    hint = ("--target", "Do the job", "--error", "out/a: No such file or directory")
    project.toedac("experience", "add", *hint, "--fix", "touch hinted")
    written = [{"run": "true"}, {"run": "echo secret"}]
    step = {"run": "echo a > out/a", "fixes": written}
    lab.fail(step, grant={"deny": ["echo secret"]})
    assert lab.rates() == {"mkdir -p out": (1, 1), "true": (0, 1), "(plain retry)": (0, 1)}
    assert "deny" in lab.found["withheld"]["echo secret"]
    assert "touch hinted" not in lab.said.stderr
    unboxed = lab.trial("--no-sandbox", "--dry-run")
    assert "no grant" in unboxed["withheld"]["mkdir -p out"]
    assert len(project.json("trials")) == 1


def test_cases_that_pass_or_fail_otherwise_get_no_fix(lab, project):
    script = 'case $MOOD in calm) ;; *) echo "error: too $MOOD" >&2; exit 1;; esac'
    project.env["MOOD"] = "hot"
    lab.fail(script)
    for mood, verdict in (("calm", "flaky"), ("cold", "not_reproduced")):
        project.env["MOOD"] = mood
        found = lab.trial(fixes=["true"])
        assert (found["cases"], found["reproduced"], found[verdict], found["fixes"]) == (
            1,
            0,
            1,
            [],
        )
    assert found["results"][0]["detail"] == "error: too cold"


def test_guarded_actions_and_imported_tasks_never_run(lab, project, other_database):
    ran = project.beside("outside").folder / "ran"
    mark = f"echo ran >> {ran}"
    lab.fail({"run": f"{mark}; false", "once": True})
    asked = project.run({"run": f"{mark}; false", "approval": True}, code=3)
    project.answer(asked, "--approve", "--go", code=3)
    elsewhere = {"TOEDAC_DATABASE_URL": other_database}
    foreign = project.run(f"{mark}; false", code=3, env=elsewhere)
    project.toedac("export", foreign["id"], "../export", **elsewhere)
    project.toedac("import", "../export")
    charge = {"id": "charge", "run": f"{mark}; exit 2"}
    child = {"target": {"goal": "Do", "criteria": PASSES}, "plan": [charge]}
    lab.fail({"task": child, "once": True})
    lab.fail({"run": mark, "once": True}, "mkdir -p .venv", f"test -e .venv && {PRIMED}")
    ran.unlink()

    assert lab.rates("--no-sandbox", fixes=[mark, "touch primed"]) == {"touch primed": (1, 1)}
    assert not ran.exists()
    reasons = sorted(each["why"].split()[-1] for each in lab.found["skipped"])
    assert reasons == ["`approval`", *["`once`"] * 3, "imported"]
    assert "left out: its task was imported" in project.toedac("trial", "--dry-run").stdout


def test_the_sandbox_keeps_originals_whole_and_what_it_blocks_is_not_counted(lab, project):
    project.write("prime.sh", f"touch {project.folder}/primed")
    lab.fail(PRIMED.replace("primed |", f"{project.folder}/primed |"))
    programs = project.beside("bin").folder  # What is on the PATH can be read.
    project.env["PATH"] += f":{programs}"
    wall = f"touch {programs}/probe primed"
    spare = Project(project.env["TOEDAC_HOME"]).write("spare")
    hidden = f"cp {spare} primed"
    rates = lab.rates(fixes=["sh prime.sh", f"touch {project.folder}/primed", wall, hidden])
    assert sorted(rates.values()) == [(0, 0), (0, 0), (1, 1), (1, 1)]
    assert (lab.found["fixes"][-1]["blocked"], project.exists("primed")) == (1, False)


def wheel(folder, name):
    path, about = folder / f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}/__init__.py", "")
        archive.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
        )
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{about}/RECORD", "")
    return f"{sys.executable} -m pip -q --python .venv/bin/python install --no-index ./{path.name}"


def test_a_missing_dependency_is_reproduced_whatever_became_of_the_environment(lab, project):
    first, second = wheel(project.folder, "first"), wheel(project.folder, "second")
    setup = f"{sys.executable} -m venv --without-pip .venv && {first}"
    step = {"run": ".venv/bin/python -c 'import first, second'", "fixes": [{"run": second}]}
    assert project.run(setup, step)["status"] == "completed"
    installed = tree(project.folder)
    assert lab.rates("--class", "missing-dependency", fixes=[second]) == {second: (1, 1)}
    assert tree(project.folder) == installed

    subprocess.run(["rm", "-r", project.folder], check=True)
    project.folder.mkdir()
    assert lab.rates("--class", "missing-dependency", fixes=["true"]) == {"true": (0, 1)}


def test_a_virtual_environment_that_was_active_is_so_again(lab, project):
    install = wheel(project.folder, "first")
    venv = project.folder / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    lab.fail("python -c 'import first'", env={"PATH": f"{venv}/bin:{project.env['PATH']}"})
    assert lab.rates(fixes=[install]) == {install: (1, 1)}


def test_a_worktree_may_be_gone_and_a_doubtful_pass_says_why(lab, project):
    project.write(".gitignore", "local.cfg")
    subprocess.run(f"git init -q; git add .; {GIT} commit -qm One", shell=True, cwd=project.folder)
    project.write("local.cfg", "bad")
    lab.fail("grep -q good local.cfg")
    project.write("local.cfg", "good")
    made = project.json(
        "run", project.task(f"git cat-file -e HEAD; {PRIMED}"), "--worktree", code=3
    )
    subprocess.run(["rm", "-r", made["workspace"]], check=True)
    assert lab.rates(fixes=["touch primed"]) == {"touch primed": (1, 1)}
    told = project.toedac("trials", lab.found["id"]).stdout
    assert "1 flaky case may have passed only because the copy has today's local.cfg" in told


def test_the_repository_is_at_the_recorded_commit(lab, project):
    inner = project.beside("work/app")
    project.write("shared.txt", "old")
    inner.write("primed")
    start = (
        f"git init -qb trunk && git add . && {GIT} commit -qm One && git tag v1 && rm app/primed"
    )
    subprocess.run(start, shell=True, cwd=project.folder, check=True)
    seen = "$(git tag --points-at HEAD) $(git branch --show-current) $(cat ../shared.txt)"
    lab.fail(f"test \"{seen}\" = 'v1 trunk old'; {PRIMED}", at=inner)
    later = f"echo new > shared.txt && {GIT} commit -qam Two"
    subprocess.run(later, shell=True, cwd=project.folder, check=True)
    before = tree(project.folder)
    fix = f"test $TOEDAC_ACTION = a && git restore . && {GIT} tag -am Again v2 HEAD^{{tree}}"
    assert lab.rates(fixes=[fix]) == {fix: (1, 1)}
    assert tree(project.folder) == before


def test_criteria_probes_functions_and_services_are_steps_too(lab, project):
    project.write("pump.py", "def start(): open('primed')")
    server = {"run": "echo up > /tmp/up; sleep 300", "service": True}
    server["expect"] = [{"run": "test -e /tmp/up"}]
    boxed = {"grant": {"sandbox": True}}
    lab.fail(server, f"test -e /tmp/up; {PRIMED}", **boxed)
    lab.fail({"call": "pump:start"})
    lab.fail("true", criteria=[{"id": "there", "file": "primed"}])
    lab.fail("true", observe=[{"id": "look", "run": PRIMED, "required": True}])
    assert lab.rates("--parallel", 2, fixes=["touch primed"]) == {"touch primed": (4, 4)}
    assert not project.processes("sleep 300")


def test_a_trial_that_is_cut_short_goes_on_where_it_was(lab, project):
    lab.fail(PRIMED)
    runs = project.beside("outside").folder
    quick = f"echo ran >> {runs}/quick"
    slow = f"touch {runs}/began; test -e {runs}/go || sleep 303; touch primed"
    asked = ("--no-sandbox", "--fix", quick, "--fix", slow)
    for number, code in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        (runs / "began").unlink(missing_ok=True)
        process = project.start("trial", *asked)
        eventually((runs / "began").exists)
        process.send_signal(number)
        finish(process, code)
        eventually(lambda: not list(lab.scratch.glob("*trial*")))
        assert not project.processes("sleep 303")
    [stopped] = project.json("trials")
    assert lab.trial("--resume", stopped["id"], "--time", "1ms")["status"] == "out_of_time"
    settings = project.beside("home").write("settings.yaml", "grant: {deny: ['touch primed']}")
    assert "now deny" in project.toedac("trial", "--resume", stopped["id"], code=2).stderr
    settings.unlink()
    (runs / "go").touch()
    assert lab.rates(*asked) == {slow: (1, 1), quick: (0, 1)}
    assert (lab.found["id"], (runs / "quick").read_text()) == (stopped["id"], "ran\n")


def test_limits_filters_and_bad_input(lab, project):
    first = lab.fail(PRIMED, "true")
    lab.fail("cat none", at=project.beside("other"))

    def taken(*arguments):
        return [case["task"] for case in lab.trial("--dry-run", *arguments)["cases"]]

    assert taken("--task", first["id"][:8]) == taken("--project", "work") == [first["id"]]
    assert taken("--since", "now") == taken("--error", "%") == []
    assert lab.trial("--dry-run", "--limit", 1)["more"]
    for arguments, cause in (
        (("--class", "missing-fil"), "missing-file"),
        (("--class", "network", "--error", "x"), "one of"),
        (("--fix", " "), "empty"),
        (("--fix", "login ghp_" + "a1B2" * 9), "token"),
        (("--time", "soon"), "duration"),
        (("--resume", "nothing"), "no trial"),
    ):
        assert cause in project.toedac("trial", *arguments, code=2).stderr
