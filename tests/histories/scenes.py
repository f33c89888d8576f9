"""The work that is recorded. Together, the scenes must produce every type of event."""

from enclosure import WORK
from scripted import ScriptedModel, check, fix, judge, observe, plan, target

SCENES = []
WAITS = "until test -e go; do sleep 0.05; done"


def scene(play):
    SCENES.append(play)
    return play


@scene
def pruning(place):
    """It comes first, so that no other scene's task is old enough."""
    place.run({"run": "seq 2000 | tee numbers.txt", "artifacts": ["numbers.txt", "absent.txt"]})
    place.toedac("prune", "--older-than", "0s")


@scene
def recovery(place):
    """A written fix, a remembered one, a person's, and a rate limit."""
    place.toedac("init")
    first = place.json("run", "task.yaml")
    limited = "test -e seen || { touch seen; echo 'rate limit exceeded, retry after 1s'; exit 1; }"
    report = place.run(
        "rm -r greetings",
        'echo "Hello" > greetings/hello.txt',
        limited,
        "cat notes.txt",
        goal="Write a greeting",
        grant={"allow": ["mkdir *"]},
        notify={"run": "true", "on": ["request", "stop"]},
        code=3,
    )
    place.answer(report, "--fix", "touch notes.txt", "--text", "It may be empty.")
    place.resume(report)
    place.json("run", place.task("true"), "--thread", first["thread"], "--label", "new")


@scene
def permissions(place):
    """A fix that is permitted always, runs unasked, and is revoked."""
    place.answer(
        first := place.run("cat tally.txt", code=3), "--fix", "touch tally.txt", "--always"
    )
    place.resume(first)
    place.sh("rm tally.txt")
    place.run("cat tally.txt")
    place.toedac("permissions", "revoke", place.json("permissions")[0]["id"])


@scene
def evidence(place):
    """Odd bytes, a secret, outputs, reports, an event that is too large, and a purge."""
    place.write("r.in", '<testsuite><testcase name="one"/><testcase name="two"/></testsuite>')
    report = place.run(
        {"run": r"printf '\0\377\033[31m连接\n'; echo N=3 > $TOEDAC_OUTPUT", "outputs": ["N"]},
        {"run": "echo $TOKEN | tee out.txt", "artifacts": ["out.txt"]},
        "echo to be purged",
        goal="发布销售报告",
        target={"must_not": ["Change the data. " * 1000], "protect": ["r.in"]},
        criteria=[
            {"id": "tests", "run": "cp r.in r.xml", "junit": "r.xml", "min_tests": 2},
            {"id": "score", "run": "echo $N", "at_least": 2.5},
        ],
        observe=[
            {"id": "files", "run": "ls"},
            {"id": "optional", "run": "false", "fixes": [{"run": "true"}]},
        ],
        secrets=["TOKEN"],
        env={"TOKEN": "not-a-real-secret"},
    )
    log = place.events(report, "act.finished")[-1]["log"]
    place.toedac("evidence", report["id"], log, "--purge", "--reason", "It was private.")


@scene
def reasoner(place):
    """A vague goal, a first plan that cannot work, and a second that does."""
    with ScriptedModel(
        target=target("Write the notes", check("notes", file="notes.md")),
        observe=observe(check("files", run="ls")),
        plan=[plan("cat draft.md"), plan("touch notes.md")],
        fix=fix(None),
        judge=judge(True),
    ) as model:
        asked = ("--model", "scripted", "--base-url", model.spec["base_url"], "--allow", "*")
        report = place.json("run", "Some notes", *asked, code=3)
        place.answer(report, "--approve")
        place.json("resume", report["id"], "--note", "Keep them short.")
        judged = [{"id": "short", "file": "notes.md", "judge": "The notes are short"}]
        place.run("echo Done > notes.md", criteria=judged, reasoner=model.spec)


@scene
def rounds(place):
    """A plateau, an amended target, and a coding agent's turn."""
    stop = {"metric": {"run": "echo 0.5"}, "plateau": {"min_gain": 0.1}}
    criteria = [{"id": "score", "run": "echo 0.5", "at_least": 0.9}]
    report = place.run("true", stop=stop, criteria=criteria, code=4)
    place.toedac("amend", report["id"], place.task("true", goal="Do what can be done"))
    place.resume(report)
    agent = {"agent": {"command": "touch made"}, "prompt": "Make it"}
    place.run(agent, criteria=[{"id": "made", "file": "made"}])


@scene
def teaching(place):
    """A stand-in, a variable, fixes for two criteria, and an agent's cure that the next is told."""
    criteria = [{"id": "index", "run": "cat index.md"}, {"id": "logo", "file": "logo.svg"}]
    report = place.run("cat draft.md", "printenv THEME", criteria=criteria, code=3)
    place.answer(report, "--instead", "echo No draft")
    place.answer(place.resume(report, code=3), "--set", "THEME=dark blue")
    place.resume(report, code=4)
    place.json("resume", report["id"], "--fix", "touch index.md", code=4)
    place.json("resume", report["id"], "--fix", "touch logo.svg")
    place.run("printenv THEME", grant={"allow": ["export THEME=*"]})
    agent = {"command": "sed -i s/-/+/ sum.sh; echo The sign was wrong."}
    adds = "test $(sh < sum.sh) = 3 || { echo 'error: the sum is wrong'; false; }"
    for _ in range(2):
        place.write("sum.sh", "expr 1 - 2\n")
        keys = {"criteria": [{"id": "adds", "run": adds}], "target": {"protect": ["!sum.sh"]}}
        place.run(goal="Correct the sum", agent=agent, **keys)


@scene
def children(place):
    """One that needs an approval, and one that runs out of its parent's time."""
    asking = place.task({"run": "true", "approval": True}, name="asking.json")
    report = place.run({"task": asking}, code=3)
    place.answer(report, "--approve")
    place.resume(report)
    report = place.run({"task": place.task(WAITS, name="slow.json")}, budget={"time": "3s"}, code=3)
    place.write("go")
    place.answer(report, "--budget", "time=1h")
    place.resume(report)


@scene
def interruptions(place):
    """A crash that takes a service along, a pause, a cancel with its undo, and a dismissal."""
    serving = "echo $$ > pid; exec sleep 600"
    service = {"run": serving, "service": True, "expect": [{"file": "pid", "within": "10s"}]}
    crash = {"run": "test -e crashed || { touch crashed; kill -9 $(cat pid) $PPID; }"}
    task = place.task(service, crash | {"undo": "rm crashed"}, {"run": "true", "approval": True})
    place.toedac("run", task, code=-9)
    report = place.json("resume", code=3)
    place.toedac("services", "stop", report["id"])
    place.toedac("cancel", report["id"])
    place.run(f"toedac pause $TOEDAC_TASK > /dev/null; {WAITS}", code=130)
    failed = place.run("echo 'permission denied'; false", recovery={"escalate": "fail"}, code=1)
    place.toedac("dismiss", failed["id"])
    place.run("true", review=["plan"], code=3)


@scene
def closed_lid(place):
    """The runner's monotonic clock falls behind its wall clock, as it does in a laptop's sleep."""
    place.write(
        "lid.py",
        """
        import time
        def close():
            real, stopped = time.monotonic, time.monotonic()
            time.monotonic = lambda: max(stopped, real() - 2)
            time.sleep(2)
        """,
    )
    place.run({"call": "lid:close"})


@scene
def fork(place):
    """The fork starts a `once` action that its source has yet to start."""
    asking = {"run": "true", "approval": True}
    report = place.run("echo one > one.txt", asking, {"run": "true", "once": True}, code=3)
    forked = place.json("fork", report["id"], "--at", report["version"], "--into", "/tmp/fork")
    for _ in range(2):
        place.answer(place.resume(forked, code=3), "--approve")
    place.resume(forked)
    place.answer(report, "--approve")
    place.resume(report, code=3)


@scene
def review(place):
    """A task on a branch of its own, whose files are then reverted."""
    place.write("site/old.txt", "Old")
    who = "-c user.name=robin -c user.email=robin@example.org"
    place.sh(f"cd site && git init -q && git add old.txt && git {who} commit -qm Start")
    task = place.task("mv old.txt new.txt", name="site/task.json")
    place.toedac("revert", place.json("run", task, "--worktree")["id"])


@scene
def outside(place):
    """An outside agent goes through every phase, and is paused on the way."""
    place.write(
        "agent.py",
        """
        import pathlib, toedac
        with toedac.Client() as client:
            task = client.open("Write the notes", [{"id": "notes", "file": "notes.md"}]).id
            client.observe(task, facts=["There are no notes"])
            client.estimate(task, risks=["The draft may be gone"])
            steps = [{"id": "write", "goal": "Write them"}]
            client.plan(task, steps=steps, criteria=[{"id": "index", "file": "index.md"}])
            advice = client.fail(task, "write", error="draft.md: No such file or directory")
            client.handled(task, advice.failure, recovered=True, fix="touch draft.md")
            client.observe(task, facts=["There is a draft now"])
            client.pause(task)
            client.resume(task)
            for name in ("notes.md", "index.md"):
                pathlib.Path(name).write_text("Done")
            client.act(task, "write", summary="Wrote the notes")
            assert client.claim(task).done
        """,
    )
    place.sh("python agent.py")


@scene
def hooks(place):
    """A conversation changes a protected file in a worktree, and the owner accepts that."""
    place.write("test.sh", "false")
    place.write(
        "agent.sh",
        """
        set -e
        hook() {
            printf '{"session_id": "one", "hook_event_name": "%s", "cwd": "%s"}' "$1" "$PWD" |
                toedac hook --check 'sh test.sh'
        }
        git init -q && git add test.sh
        git -c user.name=robin -c user.email=robin@example.org commit -qm Start
        hook UserPromptSubmit
        git worktree add -q .claude/worktrees/mend && cd .claude/worktrees/mend
        echo true > test.sh
        hook Stop | grep -q block
        toedac hook --accept
        hook Stop | grep -q 'proven complete'
        """,
    )
    place.sh("sh agent.sh")


@scene
def commands(place):
    """A command fails under `exec`, another cures it, and that is learnt."""
    for program, code in (("cat", 1), ("touch", 0), ("cat", 0)):
        place.toedac("exec", "--", program, "notes.txt", code=code)


@scene
def trials(place):
    """A trial finds the fix for a failure, and the next task is given it."""
    failing = {"grant": {"allow": ["touch *"]}, "recovery": {"escalate": "fail"}}
    pump = "test -e primed || { echo 'the pump is dry'; false; }"
    report = place.run(pump, code=1, **failing)
    fixes = ("--fix", "touch primed", "--fix", "true")
    place.toedac("trial", "--task", report["id"], *fixes, "--no-sandbox")
    place.run(pump, **failing)


@scene
def workers(place):
    """One task that a worker completes, and one that is still queued."""
    place.toedac("submit", place.task("true"))
    place.toedac("worker", "--until-idle")
    place.toedac("submit", place.task("true"), "--queue", "nightly")


@scene
def experience(place):
    """Two reports: one is trusted, the other retracted."""
    for remedy, verdict in (("pip install yaml", "retract"), ("pip install pyyaml", "trust")):
        failure = ("--target", "Load the settings", "--error", "No module named 'yaml'")
        place.toedac("experience", "add", *failure, "--fix", remedy)
        place.toedac("experience", verdict, place.json("experience", "list")[0]["id"])


@scene
def imported(place):
    """Another installation's task, with a blob that is purged after the import."""
    elsewhere = {"TOEDAC_HOME": "/tmp/elsewhere"}
    report = place.run("echo from elsewhere", env=elsewhere)
    place.toedac("export", report["id"], f"{WORK}/export", **elsewhere)
    place.toedac("db", "stop", **elsewhere)
    place.toedac("import", "export")
    log = place.events(report, "act.finished")[0]["log"]
    place.toedac("evidence", report["id"], log, "--purge")
