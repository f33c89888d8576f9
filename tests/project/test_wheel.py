"""What users install: a wheel, outside the checkout."""

import ast
import json
import os
import shutil
import site
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness import ROOT, Project
from serving import serving

pytestmark = pytest.mark.slow
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PYPROJECT["tool"]["setuptools"]["package-dir"]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# This script runs in the Python into which that coding agent is installed.
OTHER_INTERPRETERS = {"toedac/reasoners/agents/mini_runner.py"}


def sources():
    """Every file of the source, under its name in the wheel."""
    return {
        f"{package.replace('.', '/')}/{path.relative_to(ROOT / folder)}": path
        for package, folder in PACKAGES.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    left_out = shutil.ignore_patterns(".*", "build", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, folder / "copy", ignore=left_out)
    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    subprocess.run([*PIP, "wheel", *offline, "-w", folder, folder / "copy"], check=True)
    shutil.rmtree(folder / "copy")
    [built] = folder.glob("*.whl")
    return built


def test_the_wheel_holds_all_of_the_package_and_nothing_else(wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert names == set(sources())
    assert {"toedac/py.typed", "toedac/experience/diagnosis/rules/shell.toml"} < names


class Installed(Project):
    def start(self, *arguments, **env):
        command = [Path(self.env["VIRTUAL_ENV"], "bin/toedac"), *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.folder, env=self.env | env, **pipes)

    def json(self, *arguments):
        out, err = (process := self.start(*arguments, "--json")).communicate()
        assert process.returncode == 0, err
        return json.loads(out)


def test_the_installed_command_works(wheel, project, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    python = venv / "bin/python"
    installed = Installed(project.folder, **project.env | {"VIRTUAL_ENV": str(venv)})
    installed.env.pop("PYTHONPATH", None)
    install = [*PIP, "--python", python, "install", "--no-deps", "--no-index", wheel]
    subprocess.run(install, env=installed.env, check=True)
    # It borrows the dependencies. The editable install's own .pth file is not followed from there.
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(os.linesep.join(site.getsitepackages()))
    where = [python, "-c", "import toedac.engine as e; print(e.__file__)"]
    assert str(venv) in subprocess.check_output(where, cwd=venv, env=installed.env, text=True)

    installed.json("init")
    assert installed.json("run", "task.yaml")["status"] == "completed"
    assert installed.json("recall", "--target", "Write a greeting")["matches"]
    assert installed.json("doctor")["ok"]
    healed = installed.start("exec", "--allow", "mkdir *", "--", "touch", "out/made")
    assert b"mkdir -p out" in healed.communicate()[1]
    assert (healed.returncode, (project.folder / "out/made").exists()) == (0, True)
    with serving(installed) as served:
        browser = served.client(follow_redirects=True)
        assert "Write a greeting" in browser.get(served.link).text
        assert browser.get("/static/base.css").headers["content-type"].startswith("text/css")


def brought_by(requirements):
    """These distributions, and those that they require with the extras that are asked for."""
    seen, waiting = set(), [Requirement(line) for line in requirements]
    while waiting:
        wanted = waiting.pop()
        for extra in {"", *wanted.extras}:
            if (key := (canonicalize_name(wanted.name), extra)) not in seen:
                seen.add(key)
                for each in map(Requirement, requires(wanted.name) or ()):
                    if not each.marker or each.marker.evaluate({"extra": extra}):
                        waiting.append(each)
    return {name for name, _ in seen}


def test_every_import_comes_with_the_declared_dependencies():
    importers = {}
    for name, path in sources().items():
        if name.endswith(".py") and name not in OTHER_INTERPRETERS:
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    for alias in node.names:
                        importers[getattr(node, "module", alias.name).split(".")[0]] = name
    available, owners = brought_by(PYPROJECT["project"]["dependencies"]), packages_distributions()
    undeclared = {
        module: name
        for module, name in importers.items()
        if module not in (*sys.stdlib_module_names, "toedac")
        and not available.intersection(map(canonicalize_name, owners.get(module, ())))
    }
    assert "psycopg" in importers
    assert undeclared == {}
