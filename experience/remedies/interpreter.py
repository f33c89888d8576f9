"""The Python that failed: how to install into it, and what it has already."""

import os
import re
import shutil
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from toedac.experience.fixes.slots import Flags
from toedac.experience.manifests.files import is_file
from toedac.experience.remedies.scene import Scene

ENVIRONMENTS = (".venv", "venv", "env")
"""The usual names of one in the project's folder."""
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*")
_THROUGH_A_VARIABLE = re.compile(r"\$.*py", re.IGNORECASE)
_MANAGERS = ("uv", "poetry", "pdm", "pipenv")
# What fails inside these is not cured by installing beside them.
_SEALED = {"tox", "nox", "hatch", "uvx", "pipx", "pre-commit", "docker", "podman", "ssh", "conda"}


class Interpreter:
    def __init__(self, scene: Scene, folder: Path, missed: list[str]) -> None:
        """``missed`` is what was not found, and so did not run."""
        self._scene, self._folder = scene, folder
        self._calls = [call for call in scene.calls if call.words]
        absent = {name.removeprefix("$") for name in missed}
        started = {name for c in self._calls for name in (c.program, c.option("-m"))} - absent
        runs = (c.program for c in self._calls if c.program in started and "run" in c.words)
        self.manager = next((name for name in runs if name in _MANAGERS), None)
        """The program that chose the environment, as in `uv run pytest`."""
        unread = any(_THROUGH_A_VARIABLE.match(call.words[0]) for call in self._calls)
        self.reachable = not unread and started.isdisjoint(_SEALED)

    @cached_property
    def python(self) -> str:
        """As a command in the workspace's own folder names it."""
        if venv := self._named_environment():
            return self._spelt(venv / "bin/python")
        for call in reversed(self._calls):
            for word in call.words:
                if _PYTHON.fullmatch(word):
                    return word
                path = (call.folder or self._folder) / word
                if _PYTHON.fullmatch(path.name) and is_file(path):
                    return self._spelt(path)
        return "python" if shutil.which("python") else "python3"

    def _named_environment(self) -> Path | None:
        if self.manager == "uv":
            return self._folder / ".venv"
        named = [
            (call.folder or self._folder) / word.rpartition("/bin/")[0]
            for call in reversed(self._calls)
            for word in call.words
            if "/bin/" in word
        ]
        # A script or a recipe may have chosen the project's own, which then shows in its output.
        said = f"{self._scene.command}\n{self._scene.output}"
        own = (
            name for name in ENVIRONMENTS if re.search(rf"(?<![\w.-]){name}/(?:bin|lib)\b", said)
        )
        named += [self._folder / name for name in own]
        return next((path for path in named if is_file(path / "pyvenv.cfg")), None)

    def _spelt(self, path: Path) -> str:
        path, workspace = Path(os.path.normpath(path)), self._scene.workspace
        if not path.is_relative_to(workspace):
            return str(path)
        return f"./{path.name}" if path.parent == workspace else str(path.relative_to(workspace))

    @cached_property
    def venv(self) -> Path | None:
        if self.manager not in (None, "uv"):
            return None
        found = self._scene.workspace / self.python if "/" in self.python else None
        prefix = Path(found or shutil.which(self.python) or "/").parent.parent
        return prefix if is_file(prefix / "pyvenv.cfg") else None

    @property
    def is_active(self) -> bool:
        return self.venv is not None and str(self.venv) == os.environ.get("VIRTUAL_ENV")

    @property
    def is_the_projects(self) -> bool:
        return self.venv == self._folder / ".venv"

    @cached_property
    def installed(self) -> dict[str, str] | None:
        """Versions by name. None unless it is a virtual environment."""
        if self.venv is None:
            return None
        records = self.venv.glob("lib/*/site-packages/*.dist-info")
        pairs = (record.stem.partition("-")[::2] for record in records)
        return {canonicalize_name(name): version for name, version in pairs}

    @cached_property
    def install(self) -> Flags:
        if self.manager in ("poetry", "pdm", "pipenv"):
            return Flags((self.manager, "run", "python", "-m", "pip", "install"))
        without_pip = self.venv is not None and not is_file(self.venv / "bin/pip")
        if self.manager == "uv" or (without_pip and shutil.which("uv")):
            return Flags(("uv", "pip", "install", "--python", self.python))
        return Flags((self.python, "-m", "pip", "install"))

    @property
    def borrows_pytest(self) -> bool:
        """Whether a bare `pytest` was another environment's, which sees nothing of this one."""
        bare = any(call.words[0] == "pytest" for call in self._calls)
        return bare and self.venv is not None and not is_file(self.venv / "bin/pytest")
