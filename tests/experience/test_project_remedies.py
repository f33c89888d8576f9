"""Which install a failure gets. `make remedies` shows that those commands cure it."""

import shlex
from datetime import UTC, datetime

import pytest

from toedac.domain.grant import Grant
from toedac.experience.diagnosis import diagnose
from toedac.experience.diagnosis.classify import Classifier
from toedac.experience.remedies.catalogue import Catalogue

PIP = "python3 -m pip install"
GRANT = Grant(allow=("*pip install *", "npm install*", "npm ci*"))


@pytest.fixture
def unattended(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PATH", "")

    def commands(command, missed, files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        error = missed if " " in missed else f"ModuleNotFoundError: No module named '{missed}'"
        failure = diagnose(Classifier(), error, command, datetime.now(UTC))
        found = [s.fix.command for s in Catalogue().suggest(failure, tmp_path) if s.unattended]
        assert not caplog.records
        return found

    return commands


VENV = {".venv/pyvenv.cfg": "", ".venv/bin/pip": ""}


@pytest.mark.parametrize(
    ("command", "installer"),
    [
        ("python3.12 app.py", "python3.12 -m pip install"),
        ("A=1 timeout 60 .venv/bin/gunicorn app", ".venv/bin/python -m pip install"),
        (". .venv/bin/activate && python app.py", ".venv/bin/python -m pip install"),
        ("cd docs && ../.venv/bin/python conf.py", ".venv/bin/python -m pip install"),
        ("pipenv run python app.py", "pipenv run python -m pip install"),
        ("tox -e py", None),
        ("docker run app python app.py", None),
        ("$PYTHON app.py", None),
    ],
)
def test_the_install_is_for_the_interpreter_that_failed(unattended, command, installer):
    found = unattended(command, "jose", VENV | {"requirements.txt": "python-jose"})
    expected = [f"{installer} -r requirements.txt", f"{installer} python-jose"]
    assert found == (expected if installer else [])
    assert all(GRANT.judge(fix) == "allow" for fix in found)


@pytest.mark.parametrize(
    ("command", "missed", "first"),
    [
        ("pytest", "flask", "-r requirements/test.txt"),
        ("python3 app.py", "flask", "-r requirements.txt"),
        ("pytest", "babel", "babel"),
        ("sphinx-build . out", "sh: 1: sphinx-build: not found", "-r requirements/docs.txt"),
        ("pytest", "sh: 1: pytest: not found", "-r requirements/test.txt"),
    ],
)
def test_the_list_is_the_one_for_that_work(unattended, command, missed, first):
    files = {
        "requirements.txt": "flask",
        "requirements/test.txt": "-r ../requirements.txt\npytest-cov",
        "requirements/dev.txt": "-r test.txt\ntwine",
        "requirements/docs.txt": "sphinx\nbabel",
    }
    assert unattended(command, missed, files)[0] == f"{PIP} {first}"


def test_tests_get_the_project_itself_and_do_without_its_linters(unattended):
    files = {
        "src/a.py": "",
        "pyproject.toml": "[project]\nname = 'a'\n[dependency-groups]\ndev = ['pytest', 'ruff']",
    }
    assert unattended("python3 -m pytest", "pytest", files)[0] == f"{PIP} -e . pytest"


@pytest.mark.parametrize("missed", ["mock", "tkinter", "stranger", "helpers.gone"])
def test_nothing_is_fetched_for_a_local_standard_or_unknown_module(unattended, missed):
    files = {"tests/mock.py": "", "helpers/__init__.py": "", "requirements.txt": "flask"}
    assert unattended("pytest", missed, files) == []


def test_a_manifest_adds_no_option_or_command(unattended):
    listed = '["left", "--user", "-e x", "a; rm b", "b --pre", "$(c)", "d; os_name!=\'$(c)\'"]'
    files = {"pyproject.toml": f"[dependency-groups]\ndev = {listed}"}
    first = unattended("python3 a.py", "left", files)[0]
    assert shlex.split(first)[4:] == ["left", "b", 'd; os_name != "$(c)"']
    assert GRANT.judge(first) == "allow"


def test_npm_does_not_stand_in_where_it_cannot_read_the_versions(unattended):
    error = "Error: Cannot find module 'ms'"
    files = {"package.json": '{"dependencies": {"ms": "catalog:"}}', "pnpm-lock.yaml": ""}
    assert unattended("node a.js", error, files) == []


def test_an_install_that_failed_only_in_its_script_is_finished_without(unattended):
    files = {"package.json": '{"devDependencies": {"tap": "1"}}', "node_modules/.bin/tap": ""}
    found = unattended("npm test", "sh: 1: tap: not found", files)
    assert found == ["npm install --ignore-scripts"]


def test_modules_of_several_extras_come_in_one_install(unattended):
    files = {"setup.py": "setup(name='a', extras_require={'x': ['left'], 'y': ['right']})"}
    error = "\n".join(f"E   ModuleNotFoundError: No module named '{m}'" for m in ("left", "right"))
    assert unattended("pytest", error, files) == [f"{PIP} -e '.[x,y]'", f"{PIP} left right"]


def test_a_second_undeclared_tool_does_not_remove_the_first(unattended):
    files = {
        "package.json": '{"scripts": {"test": "mocha"}}',
        "node_modules/mocha/package.json": '{"version": "1.0.0"}',
    }
    found = unattended("npm test", "Error: Cannot find module 'chai'", files)
    assert found == ["npm install --no-save chai mocha"]
    assert unattended("yarn test", "sh: 1: yarn: not found", files) == []
