"""The static checks read a tree of links, so they could pass while checking nothing."""

import os
import shutil
import subprocess

import pytest

from harness import PROGRAMS, ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def copy(tmp_path):
    left_out = shutil.ignore_patterns(".*", "build", "tests", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, tmp_path / "copy", ignore=left_out)
    subprocess.run(["make", "tree"], cwd=tmp_path / "copy", check=True)
    return tmp_path / "copy"


def check(copy, program):
    env = os.environ | {"PYTHONPATH": "build/tree"}
    return subprocess.run([PROGRAMS / program], cwd=copy, env=env, capture_output=True, text=True)


def test_a_planted_type_error_fails_mypy(copy):
    if (ROOT / ".mypy_cache").exists():  # It saves most of a minute.
        shutil.copytree(ROOT / ".mypy_cache", copy / ".mypy_cache")
    (copy / "execution/checks/planted.py").write_text("number: int = 'text'\n")
    result = check(copy, "mypy")
    assert (result.returncode, "planted.py:1: error" in result.stdout) == (1, True)


def test_a_planted_upward_import_fails_the_import_linter(copy):
    (copy / "storage/planted.py").write_text("import toedac.engine.loop\n")
    result = check(copy, "lint-imports")
    assert (result.returncode, "toedac.storage.planted" in result.stdout) == (1, True)


def test_a_door_that_reaches_past_the_service_fails_the_import_linter(copy):
    planted = {
        "cli/a.py": "engine.loop",
        "cli/b.py": "storage.log",
        "server/c.py": "execution.shell",
    }
    for file, module in planted.items():
        (copy / file).write_text(f"import toedac.{module}\n")
    result = check(copy, "lint-imports")
    assert result.returncode == 1
    for file, module in planted.items():
        assert f"toedac.{file[:-3].replace('/', '.')} -> toedac.{module}" in result.stdout
