"""The examples of the HTTP API's and the Python API's pages, as they are written."""

import re
import shutil
import subprocess
import sys

import pytest

from harness import ROOT
from serving import serving

pytestmark = pytest.mark.slow


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    assert found
    return found


def printed(project, *command):
    env = project.env | {"no_proxy": "127.0.0.1"}
    done = subprocess.run(command, cwd=project.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_http_examples(project):
    with serving(project) as served:
        script = "\n".join(blocks("docs/http.md", "sh")).replace(
            "http://127.0.0.1:8642", served.url
        )
        lines = printed(project, "bash", "-euo", "pipefail", "-c", script).splitlines()
    wanted = "".join(blocks("docs/http.md", "output")).splitlines()
    assert [line for line in lines if line in wanted] == wanted


def test_the_python_examples(project):
    printed(
        project, sys.executable, "-W", "error", "-c", "\n".join(blocks("docs/python.md", "python"))
    )
    assert [task["status"] for task in project.tasks()] == ["completed"] * 3
