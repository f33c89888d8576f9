"""The listed projects, each laid out as a new user has it: unpacked, with nothing installed."""

import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

_RUNNERS = {"pytest", "py.test", "mocha", "tape", "jest", "nyc", "c8"}
# These save time and change no outcome.
_QUICK = {
    "PIP_NO_COMPILE": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_prefer_offline": "true",
}


@dataclass(frozen=True)
class Project:
    ecosystem: str
    held_out: bool
    name: str
    version: str
    test: str
    teacher: list[str]


@dataclass(frozen=True)
class Checkout:
    folder: Path
    environment: dict[str, str]

    def run(self, command: str | list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            shell=isinstance(command, str),
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )


def listed() -> list[Project]:
    lists = tomllib.loads(Path(__file__).with_name("projects.toml").read_text())
    return [
        Project(ecosystem, place % 3 == 0, **entry)
        for ecosystem, entries in lists.items()
        for place, entry in enumerate(entries, 1)
    ]


def archive(project: Project, cache: Path) -> Path:
    folder = cache / f"{project.name}-{project.version}"
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary"]
        fetch = {
            "python": [*pip, project.name, f"{project.name}=={project.version}"],
            "npm": ["npm", "pack", "--silent", f"{project.name}@{project.version}"],
        }
        subprocess.run(fetch[project.ecosystem], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return next(folder.iterdir())


def empty_environment(cache: Path) -> Path:
    """Made once and then copied, which saves some seconds for each project."""
    folder = cache / f"venv-{sys.version.split()[0]}"
    if not (folder / "bin/pip").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
    return folder


def _system_programs(folder: Path) -> Path:
    """Links to them, without any test runner that this machine happens to have."""
    programs = {p.name: p for place in os.defpath.split(os.pathsep) for p in Path(place).iterdir()}
    for name in ("node", "npm", "npx"):
        programs[name] = Path(shutil.which(name) or sys.exit(f"{name} is needed."))
    folder.mkdir()
    for name, program in programs.items():
        if name not in _RUNNERS:
            (folder / name).symlink_to(program)
    return folder


@contextmanager
def checkout(project: Project, cache: Path) -> Iterator[Checkout]:
    """The virtual environment is beside the project, and is activated."""
    with TemporaryDirectory() as scratch:
        with tarfile.open(archive(project, cache)) as packed:
            packed.extractall(scratch, filter="data")
        folder = next(Path(scratch).iterdir()).rename(Path(scratch, f"{project.name}-source"))
        empty, venv = empty_environment(cache), Path(scratch, "venv")
        shutil.copytree(empty, venv, symlinks=True)
        for script in (venv / "bin").iterdir():
            if not script.is_symlink():
                script.write_text(script.read_text().replace(str(empty), str(venv)))
        path = os.pathsep.join([str(venv / "bin"), str(_system_programs(Path(scratch, "tools")))])
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "NODE_PATH"))
        }
        yield Checkout(folder, inherited | _QUICK | {"PATH": path, "VIRTUAL_ENV": str(venv)})
