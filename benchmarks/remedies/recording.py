"""A failure's output and the files that preconditions read, to replay it without the tools."""

import base64
import io
import json
import os
import re
import socket
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from remedies.cases import HERE, SCRATCH, Case, placed
from remedies.tools import FOLDER

Recording = dict[str, Any]
_HOST = re.compile(r"(?<=://)(?!localhost|127\.0\.0\.1)[\w:@-]+(?:\.[\w:@-]+)+")
_LOOKS = [(os, "stat"), (os, "lstat"), (os, "access"), (os, "readlink")]
_READS = [(io, "open"), (sys.modules["builtins"], "open"), (os, "scandir"), (os, "listdir")]


@contextmanager
def watching() -> Iterator[dict[Path, bool]]:
    """The paths that are looked at meanwhile, and whether each was read too."""
    seen: dict[Path, bool] = {}

    def watched(function: Callable[..., Any], reads: bool) -> Callable[..., Any]:
        def call(path: Any = ".", *more: Any, **named: Any) -> Any:
            if isinstance(path, str | Path):
                key = Path(os.path.normpath(path))
                seen[key] = reads or seen.get(key, False)
            return function(path, *more, **named)

        return call

    with ExitStack() as stack:
        for module, name in _LOOKS + _READS:
            spy = watched(getattr(module, name), (module, name) in _READS)
            stack.enter_context(mock.patch.object(module, name, spy))
        yield seen


def record(case: Case, root: Path, output: str, seen: dict[Path, bool], path: str) -> Recording:
    """The case's own files are kept too, since a precondition may come to read more."""
    wanted = {root / "work" / name: True for name in case.files}
    folders = path.split(os.pathsep)
    for file, read in seen.items():
        if not (file.is_relative_to(root) or str(file.parent) in folders):
            continue
        for name in (file, Path(os.path.realpath(file))):
            wanted[name] = read or wanted.get(name, False)
        if read and file.is_dir():
            wanted = dict.fromkeys(file.iterdir(), False) | wanted
    there = sorted(file for file in wanted if os.path.lexists(file) and file != root)
    inside = [file for file in there if file.is_relative_to(root)]
    return {
        "output": _neutral(output, root).split("\n"),
        "programs": sorted({f.name for f in there if str(f.parent) in folders and f not in inside}),
        "files": {str(f.relative_to(root)): _entry(case, f, wanted[f], root) for f in inside},
    }


def _entry(case: Case, file: Path, read: bool, root: Path) -> dict[str, Any]:
    status = file.lstat()
    entry: dict[str, Any] = {"mode": stat.filemode(status.st_mode)}
    if (hours := int((time.time() - status.st_mtime) / 3600)) and not file.is_symlink():
        entry["hours_old"] = hours
    if file.is_symlink():
        entry["link"] = _neutral(str(file.readlink()), root)
    elif read and file.is_file() and (content := file.read_bytes()):
        if content == _given(case, root, file):
            return entry | {"given": True}
        try:
            entry["text"] = _neutral(content.decode(), root)
        except UnicodeDecodeError:
            entry["base64"] = base64.b64encode(content[:4096]).decode()
    return entry


def _given(case: Case, root: Path, file: Path) -> bytes:
    return placed(case.files.get(os.path.relpath(file, root / "work"), ""), root).encode()


def _neutral(text: str, root: Path) -> str:
    places = {root: SCRATCH, FOLDER: "/opt/tools", sys.prefix: "/opt/venv"}
    for place, name in (places | {sys.base_prefix: "/opt/python"}).items():
        text = text if str(place) == "/usr" else text.replace(str(place), name)
    text = re.sub(rf"(?<![\w/.]){re.escape(str(Path.home()))}(?=/)", "/home/user", text)
    return _HOST.sub("example.org", text.replace(f"@{socket.gethostname()}", "@host"))


def replay(case: Case, recording: Recording, root: Path) -> None:
    """Raises Wrong unless the catalogue says what the case expects."""
    (root / "work").mkdir(parents=True)
    programs = {f"programs/{name}": {"mode": "-rwx"} for name in recording["programs"]}
    entries = recording["files"] | programs
    for name, entry in sorted(entries.items(), key=lambda item: "link" not in item[1]):
        _rebuild(case, root, root / name, entry)
    for name, entry in entries.items():
        if "link" not in entry:
            os.utime(root / name, (time.time() - 3600 * entry.get("hours_old", 0),) * 2)
    env = case.environment(root, {"PATH": str(root / "programs")})
    case.judge(root, case.suggestions(root, placed("\n".join(recording["output"]), root), env))


def _rebuild(case: Case, root: Path, file: Path, entry: dict[str, Any]) -> None:
    if not file.parent.resolve().is_relative_to(root):
        return
    file.parent.resolve().mkdir(parents=True, exist_ok=True)
    if "link" in entry:
        # A link out of the case's folder led to a program, which need not be on this machine.
        link = placed(entry["link"], root)
        away = not Path(os.path.normpath(file.parent / link)).is_relative_to(root)
        file.symlink_to(sys.executable if away else link)
    elif entry["mode"][0] == "d":
        file.mkdir(exist_ok=True)
    else:
        given = _given(case, root, file) if entry.get("given") else b""
        text = placed(entry.get("text", ""), root).encode()
        file.write_bytes(given or text or base64.b64decode(entry.get("base64", "")))
        file.chmod(sum(256 >> n for n, flag in enumerate(entry["mode"][1:]) if flag != "-"))


def read_recordings(topic: str) -> dict[str, Recording]:
    file = HERE / "recorded" / f"{topic}.json"
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def write_recordings(cases: list[Case], new: dict[tuple[str, str], Recording]) -> None:
    """Those of other cases stay, and those of cases that are gone go."""
    for topic in {topic for topic, _ in new}:
        known = read_recordings(topic) | {name: r for (t, name), r in new.items() if t == topic}
        kept = {str(c): known[str(c)] for c in cases if c.topic == topic and str(c) in known}
        text = json.dumps(kept, indent=1, ensure_ascii=False)
        text = re.sub(r'\{\n +("mode".*?)\n +\}', _on_one_line, text, flags=re.DOTALL)
        (HERE / "recorded" / f"{topic}.json").write_text(text + "\n", encoding="utf-8")


def _on_one_line(entry: re.Match[str]) -> str:
    return "{" + re.sub(r"\n +", " ", entry[1]) + "}"
