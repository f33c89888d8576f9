import subprocess
import sys

from harness import ROOT


def test_the_demo_learns_and_leaves_nothing_running(learner):
    command = [sys.executable, ROOT / "examples/demo/demo.py", learner.folder]
    told = subprocess.run(command, env=learner.env, capture_output=True, text=True, check=False)
    assert told.returncode == 0, told.stdout + told.stderr
    second = told.stdout.split("== 2.")[1].split("== 3.")[0]
    assert "mkdir -p out: worked 1 of 1" in second
    assert "1 of 1 similar task completed" in second
    assert "The first task took 7 attempts, and the second 4." in told.stdout
    assert learner.processes("serve.py") == []
    assert learner.json("list") == []
