"""A real model, through the public command. REAL_MODEL_URL serves it as "smol"."""

import os
from pathlib import Path

import pytest

pytestmark = pytest.mark.real
URL = os.environ.get("REAL_MODEL_URL")


@pytest.fixture(autouse=True)
def served():
    if not URL:
        pytest.skip("REAL_MODEL_URL is not set")


def test_it_plans_a_task(project):
    options = ("--model", "smol", "--base-url", URL, "--allow", "echo *", "--allow", "grep *")
    goal = 'Write "hello" into greeting.txt'
    report = project.json("run", goal, "--check", "grep hello greeting.txt", *options)
    assert project.events(report, "decide.planned")[0]["source"] == "reasoner"
    assert report["spent"]["tokens"] > 0


def test_it_repairs_a_failure(project):
    report = project.run(
        "cd out && echo hello > greeting.txt",
        goal="Write hello into out/greeting.txt",
        criteria=[{"id": "greeting", "file": "out/greeting.txt", "contains": "hello"}],
        reasoner={"model": "smol", "base_url": URL},
        grant={"allow": ["mkdir *"]},
    )
    [choice] = project.events(report, "decide.chose")
    assert choice["handling"]["chosen"]["origin"] == "reasoner"


def test_mini_swe_agent_works_as_an_action_in_the_sandbox(project):
    programs = Path(os.environ.get("REAL_AGENTS", "/nonexistent"), "mini/bin")
    if not programs.exists():
        pytest.skip("REAL_AGENTS has no mini-swe-agent")
    settings = (
        "agent.system_template=Reply with one shell command in a ```bash block.",
        "agent.instance_template={{task.splitlines()[0]}}",
        "agent.step_limit=1",
        r"model.action_regex=```(?:bash|sh)?\s*\n(.*?)\n```",
        "model.cost_tracking=ignore_errors",
        f"model.model_kwargs.api_base={URL}",
        "model.model_kwargs.api_key=none",
        "model.model_kwargs.temperature=0",
        "model.model_kwargs.max_tokens=80",
    )
    args = ["--model-class=litellm_textbased", *(f"--config={setting}" for setting in settings)]
    agent = {"name": "mini-swe-agent", "model": "openai/smol", "args": args}
    report = project.run(
        {"agent": agent, "prompt": "Use echo to write the word Hello into the file greeting.txt"},
        criteria=[{"id": "greeting", "run": "grep -i hello greeting.txt"}],
        inputs={"LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_GLOBAL_CONFIG_DIR": "/tmp/mini"},
        # A small model's commands are not to be trusted with the machine.
        grant={"sandbox": True, "network": True, "writable": [str(programs.parent)]},
        env={"PATH": f"{project.env['PATH']}{os.pathsep}{programs}"},
    )
    assert report["spent"]["tokens"] > 0
