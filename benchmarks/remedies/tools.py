"""The programs that cases need. One that is missing is installed into build/, if that is easy."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from remedies.cases import HERE, Wrong

FOLDER = Path(os.environ.get("REMEDY_TOOLS") or HERE.parents[1] / "build/remedy-tools").resolve()
_PIP = f"{sys.executable} -m venv own && own/bin/pip install -q {{0}} && ln -s ../own/bin/{{0}} bin"
_NPM = "npm install --silent --global --prefix . {0}"
_CONDA = "micromamba create -q -y -p ./own -c conda-forge {0} && ln -s ../own/bin/{1} bin"
_INSTALLS = {
    **{name: _PIP.format(name) for name in ("uv", "poetry", "pdm", "pipenv", "meson")},
    **{name: _PIP.format(name) for name in ("coverage", "mypy", "pytest")},
    "pnpm": _NPM.format("pnpm@9"),
    "yarn": _NPM.format("yarn@1"),
    "go": _CONDA.format("go-nocgo", "go"),
    "git-lfs": _CONDA.format("git-lfs", "git-lfs"),
    "autoreconf": _CONDA.format("autoconf automake", "autoreconf")
    + " && ln -s ../own/bin/aclocal bin",
}


def path_with(programs: tuple[str, ...]) -> str:
    folders = [str(_installed(name)) for name in programs if not shutil.which(name)]
    return os.pathsep.join([*folders, os.environ["PATH"]])


def _installed(name: str) -> Path:
    folder = FOLDER / name
    if (folder / "bin" / name).exists():
        return folder / "bin"
    if name not in _INSTALLS:
        raise Wrong(f"{name} is not installed")
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "bin").mkdir(parents=True)
    ran = subprocess.run(_INSTALLS[name], shell=True, cwd=folder, capture_output=True, text=True)
    if ran.returncode:
        raise Wrong(f"{name} is not installed, and `{_INSTALLS[name]}` failed:\n{ran.stderr}")
    return folder / "bin"
