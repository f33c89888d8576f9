import re
import tomllib
from collections import Counter

import typer.main

from harness import ROOT
from toedac.cli.main import JOBS, app


def test_no_two_classes_share_a_name():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    files = [
        f for folder in settings["package-dir"].values() for f in (ROOT / folder).rglob("*.py")
    ]
    names = Counter(n for f in files for n in re.findall(r"(?m)^class (\w+)", f.read_text()))
    assert names["Loop"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_help_lists_every_command_once_under_a_job(project):
    commands = sorted(typer.main.get_command(app).commands)
    sections = re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", project.toedac("--help").stdout)
    listed = {title: tuple(re.findall(r"(?m)^  (\w+)", rows)) for title, rows in sections[1:]}
    assert listed == JOBS
    assert sorted(name for names in listed.values() for name in names) == commands
