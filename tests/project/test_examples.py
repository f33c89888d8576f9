import shutil
import socket
import subprocess
import sys
from urllib.request import urlopen

import pytest

from fake_agents import FakeAgents
from harness import ROOT, attempts, eventually, statuses

pytestmark = pytest.mark.slow


def test_the_demo_heals_is_taught_once_and_generalises(project):
    command = [sys.executable, ROOT / "examples/demo/demo.py", project.folder]
    env = project.env | {"TOEDAC": str(project.program())}
    told = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert told.returncode == 0, told.stdout + told.stderr
    _, healed, _, cured, *_ = told.stdout.split("\n== ")
    assert "fix: mkdir -p out" in healed
    assert "python3 export.py market: from the template" in cured
    assert "Tasks completed: 3. Questions asked: 1." in told.stdout
    assert project.tasks() == []


def copy(project, name):
    shutil.copytree(ROOT / "examples" / name, project.folder, dirs_exist_ok=True)


@pytest.mark.parametrize(("health", "code", "colour"), [("ok", 0, "green"), ("broken", 1, "blue")])
def test_blue_green_survives_a_taken_port_and_a_kill_and_switches_back(
    project, health, code, colour
):
    copy(project, "blue-green")
    router = project.json("run", "up.yaml", "--set", "PORT=0")["variables"]["URL"]
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        taken = squatter.getsockname()[1]
        inputs = (
            f"--set={pair}" for pair in (f"ROUTER={router}", f"PORT={taken}", f"HEALTH={health}")
        )
        # The fourth command is the green server's second start, on another port.
        project.toedac("run", "deploy.yaml", *inputs, code=-9, TOEDAC_FAULT="released:4")
        assert [task["status"] for task in project.tasks()[:3]] == [
            "running",
            "completed",
            "running",
        ]
        report = project.json("resume", code=code)
    build, start, _ = (project.show(child) for child in report["children"])
    assert (attempts(build), attempts(start)) == ([1], [3])
    assert report["variables"]["URL"] == start["variables"]["URL"] != f"http://127.0.0.1:{taken}"
    assert statuses(report)["switch"] == "succeeded"
    assert colour in urlopen(router).read().decode()
    eventually(lambda: bool(project.processes("server.py green")) == (colour == "green"))


def test_the_coverage_loop_raises_real_coverage_and_stops_on_a_plateau(project):
    copy(project, "coverage-loop")
    report = project.json("run", "task.yaml", code=4)
    values = [event["value"] for event in project.events(report, "check.measured")]
    assert report["reason"] == "plateau"
    assert (
        values[0] < values[-3] == values[-1] == report["criteria"][0]["observed"]["percent"] < 100
    )


def test_the_one_line_agent_run_goes_on_until_the_tests_pass(project, tmp_path):
    copy(project, "coding-agent")
    solved = "import re; slug = lambda title: '-'.join(re.findall('[a-z]+', title.lower()))"
    agents = FakeAgents(
        tmp_path / "agents", {"say": "Done!"}, {"run": f'echo "{solved}" > slug.py'}
    )
    env = project.env | {"PATH": agents.path(project.env["PATH"])}
    subprocess.run(["sh", "run.sh"], cwd=project.folder, env=env, check=True)
    assert (project.latest()["status"], len(agents.calls)) == ("completed", 2)
    assert "test_punctuation_and_extra_spaces_are_dropped" in agents.calls[1]["prompt"]


def test_the_example_endpoint_plans_a_task(project):
    copy(project, "decide-endpoint")
    command = [sys.executable, project.folder / "server.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            project.toedac(
                "run", "task.yaml", "--set", f"ENDPOINT={server.stdout.readline().strip()}"
            )
        finally:
            server.terminate()
    assert [line.strip() for line in project.lines("count.txt")] == ["3"]
