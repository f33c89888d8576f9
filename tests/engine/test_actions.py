import socket
import time
from urllib.request import urlopen

import psutil
import pytest

from harness import attempts, eventually, finish, free_port, outcome, statuses

pytestmark = pytest.mark.slow
SERVE = "python -m http.server $PORT --bind 127.0.0.1"
UP = {"http": "http://127.0.0.1:${PORT}/", "within": "60s"}


def test_actions_follow_their_needs_and_pass_values_on(project):
    project.task(
        {"run": 'echo "last $COUNT $WHO $HIDDEN" >> order', "needs": ["b"]},
        {
            "run": 'echo first >> order; printf "COUNT=a=1\\nHIDDEN=x\\n" > "$TOEDAC_OUTPUT"',
            "needs": [],
            "outputs": ["COUNT"],
            "expect": [{"run": 'test "$COUNT" = a=1'}],
        },
        inputs={"WHO": "nobody"},
        criteria=[{"id": "seen", "file": "order", "contains": "last ${COUNT}"}],
    )
    project.toedac("run", "task.json", "--set", "WHO=$(touch x); 'me'")
    assert project.lines("order") == ["first", "last a=1 $(touch x); 'me' "]


def test_commands_get_their_identity_and_no_input(project):
    names = "$TOEDAC_TASK $TOEDAC_ACTION $TOEDAC_ATTEMPT $TOEDAC_ROUND $TOEDAC_IDEMPOTENCY_KEY"
    report = project.run(
        {"run": f"cat; echo {names} >> env; test -e ok", "fixes": [{"run": "touch ok"}]}
    )
    first, second = (line.split() for line in project.lines("env"))
    assert (first[:4], second[2]) == ([report["id"], "a", "1", "1"], "2")
    assert first[4] == second[4]


def test_a_missing_output_is_a_failure(project):
    report = project.run({"run": "true", "outputs": ["PAGES"]}, code=3)
    assert report["failures"][0]["failure"]["failure_class"] == "invalid-output"


def test_exit_0_is_not_enough_when_an_expect_fails(project):
    report = project.run({"run": "true", "expect": [{"file": "out"}]}, "touch later", code=3)
    assert report["failures"][0]["failure"]["phase"] == "check-fail"
    assert statuses(report) == {"a": "failed", "b": "pending"}


def test_artifacts_are_stored(project):
    report = project.run({"run": "mkdir o; printf 'x\\0y' > o/a.bin", "artifacts": ["o/*.bin"]})
    assert project.evidence(report, "artifact: o/a.bin") == b"x\0y"


def test_a_timeout_leaves_no_process(project):
    command = "setsid sleep 9991 & env -i TEST_OWNER=$TEST_OWNER sleep 9992 & "
    command += "(trap '' TERM; sleep 9993) & sleep 9994 & wait"
    report = project.run({"run": command, "timeout": "0.5s"}, budget={"attempts": 1}, code=3)
    assert report["failures"][0]["failure"]["failure_class"] == "timeout"
    assert project.processes("sleep 999") == []


def test_a_server_put_in_the_background_lives_on_and_can_log(project):
    port = free_port()
    project.run(f"{SERVE} &", inputs={"PORT": port}, criteria=[{"id": "up", **UP}])
    for _ in range(3):
        assert urlopen(f"http://127.0.0.1:{port}/").status == 200


def test_a_hung_server_does_not_hang_an_http_check(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        report = project.run(criteria=[{"id": "up", "http": url, "timeout": "0.3s"}], code=4)
    assert "timed out" in report["criteria"][0]["detail"]


HOOKS = """
    import os, subprocess, sys, time
    def tell(channel, count, flags, missing):
        print("telling", channel)
        subprocess.run(["echo", "from a child"])
        open("told", "w").write(repr((channel, count, flags, missing, os.environ["WHO"])))
        return {"N": count + 1}
    async def later():
        open("later", "w").write(os.environ["N"])
    def boom():
        open("out/x", "w")
    def leave():
        sys.exit(3)
    def spin():
        while True:
            time.sleep(0.01)
"""


def test_a_function_is_called_with_typed_arguments_in_the_workspace(project):
    project.write("hooks.py", HOOKS)
    project.write(
        "task.yaml",
        """
        inputs: {WHO: me}
        target: {goal: Call, criteria: [{id: ok, file: later, contains: 3}]}
        plan:
          - id: tell
            call: hooks:tell
            with: {channel: "${WHO}", count: 2, flags: [true, "1", 1.5], missing: null}
            outputs: [N]
          - {id: later, call: "hooks:later"}
        """,
    )
    report = project.beside("elsewhere").json("run", project.folder / "task.yaml")
    assert project.lines("told") == ["('me', 2, [True, '1', 1.5], None, 'me')"]
    assert project.evidence(report, "tell") == b"telling me\nfrom a child\n"


@pytest.mark.parametrize(
    ("call", "failure_class"),
    [
        ("hooks:boom", "missing-file"),
        ("hooks:leave", "unknown"),
        ("hooks:spin", "timeout"),
        ("absent:f", "missing-dependency"),
    ],
)
def test_a_function_that_fails_is_a_classified_failure(project, call, failure_class):
    project.write("hooks.py", HOOKS)
    report = project.run({"call": call, "timeout": "2s"}, budget={"attempts": 1}, code=3)
    assert report["failures"][0]["failure"]["failure_class"] == failure_class


def test_a_fix_that_edits_a_function_takes_effect(project):
    project.write("mod.py", "def f(): raise ValueError('broken')")
    report = project.run({"call": "mod:f", "fixes": [{"run": "echo 'def f(): pass' > mod.py"}]})
    assert attempts(report) == [2]


def test_500_mb_of_output_keeps_memory_flat_and_head_and_tail(project):
    project.task("echo START; head -c 500000000 /dev/zero | tr '\\0' x; echo END")
    runner, peak = project.start_afresh("run", "task.json"), 0
    while runner.poll() is None:
        for process in project.processes():
            try:
                peak = max(peak, process.memory_info().rss)
            except psutil.Error:
                continue
        time.sleep(0.05)
    finish(runner)
    log = project.evidence(project.latest(), "a, attempt 1")
    assert (log[:6], log[-4:], b"bytes left out" in log) == (b"START\n", b"END\n", True)
    assert len(log) < 1_100_000
    assert peak < 200 * 2**20


def test_a_command_that_never_stops_printing_can_be_cancelled(project):
    runner = project.start("run", project.task({"run": "touch begun; yes", "undo": "touch undone"}))
    eventually(lambda: project.exists("begun"))
    assert outcome(project.json("cancel", project.latest()["id"])) == ("cancelled", "cancelled")
    finish(runner, 1)
    assert project.exists("undone")
    assert project.processes("yes") == []


def test_a_function_is_loaded_again_after_a_failed_expect(project):
    project.write("mod.py", "def f(): open('o', 'w').write('bad')")
    action = {"call": "mod:f", "expect": [{"file": "o", "contains": "yes"}]}
    action["fixes"] = [{"run": "sed -i s/bad/yes/ mod.py"}]
    assert attempts(project.run(action, env={"PYTHONDONTWRITEBYTECODE": ""})) == [2]


def meet(own, *others):
    """A command that ends only if the others run at the same time."""
    waits = " && ".join(f"test -e {name}" for name in others)
    return {"run": f"touch {own}; until {waits}; do sleep 0.02; done", "needs": [], "timeout": "1m"}


def test_independent_actions_run_side_by_side_up_to_parallel(project):
    last = {"run": "test -e a && test -e b && test -e c", "needs": ["a", "b", "c"]}
    plan = [meet("a", "b", "c"), meet("b", "a", "c"), meet("c", "a", "b"), last]
    more = [{"run": "true", "needs": []}] * 6
    report = project.run(*plan, *more, parallel=3, budget={"attempts": 1})
    running, most = 0, 0
    for event in project.timeline(report["id"]):
        running += {"act.started": 1, "act.finished": -1}.get(event["type"], 0)
        most = max(most, running)
    assert most == 3


def test_parallel_actions_recover_and_are_cancelled_together(project):
    flaky = {"run": "cat ok", "needs": [], "fixes": [{"run": "touch ok"}]}
    endless = [{"run": "sleep 9990", "needs": [], "undo": "echo x >> undone"}] * 2
    runner = project.start("run", project.task(*endless, flaky, "touch begun", parallel=3))
    eventually(lambda: project.exists("begun"))
    project.json("cancel", project.latest()["id"])
    finish(runner, 1)
    assert (project.lines("undone"), project.processes("sleep 9990")) == (["x", "x"], [])


def test_a_function_leaves_nothing_of_its_surroundings_to_the_next(project):
    project.write(
        "jobs.py",
        """
        import contextvars, os, subprocess, time
        mood = contextvars.ContextVar("mood", default="fresh")

        def first():
            mood.set("used")
            os.chdir("/")
            subprocess.Popen("until [ -e go ]; do sleep 0.02; done; echo late; touch said",
                             shell=True, cwd=os.path.dirname(__file__))

        def stuck():
            time.sleep(9999)

        def last():
            open("go", "w").close()
            while not os.path.exists("said"):
                time.sleep(0.02)
            print(mood.get(), os.environ["TOEDAC_ACTION"])
        """,
    )
    stuck = {"call": "jobs:stuck", "timeout": "200ms", "fixes": [{"instead": "true"}]}
    report = project.run(
        {"call": "jobs:first"}, {"call": "jobs:last"}, stuck, {"call": "jobs:last"}
    )
    assert project.evidence(report, "b, attempt 1: output") == b"fresh b\n"
    assert project.evidence(report, "d, attempt 1: output") == b"fresh d\n"


def test_an_error_that_only_says_timed_out_does_not_end_a_round_well(project):
    project.write("jobs.py", "def poll():\n    raise ValueError('no\\ntimed out after 3 polls')\n")
    stop = {"metric": {"run": "echo 1"}, "plateau": {"min_gain": 1}, "round_time": "30s"}
    report = project.run({"call": "jobs:poll", "stop": stop}, budget={"attempts": 1}, code=3)
    assert "ValueError" in report["failures"][0]["failure"]["error"]
