"""A run that changes one file of a large repository, against git's record of the same change."""

import json
import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from speed.figures import Figure, at_most, medians
from speed.tasks import TOEDAC

from toedac.app import App
from toedac.execution.workspace.hashing import SETTLED_NS

FILES, RUNS = 30_000, 11
_WORDS = "account api cache client config event handler index model order parser route user view"
_CHANGED = "packages/main.ts"
_STORED = b"""
SELECT (SELECT coalesce(sum(octet_length(state)), 0) FROM toedac.events)
     + (SELECT coalesce(sum(octet_length(state)), 0) FROM toedac.snapshots)
     + (SELECT coalesce(sum(octet_length(hash) + octet_length(content)), 0) FROM toedac.blobs) AS n
"""


def measure(app: App) -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        large, empty = _workspace(Path(scratch, "large")), _workspace(Path(scratch, "empty"))
        _fill(large)
        for words in ("init -q", "add -A", "-c gc.auto=0 commit -qm Begin"):
            _git(large, f"-c user.name=speed -c user.email=speed@example.org {words}")
        time.sleep(SETTLED_NS / 1e9)  # Neither side trusts the times of a file that is brand new.

        def record() -> None:
            _git(large, "add -A")
            _git(large, "write-tree")

        def run(folder: Path) -> None:
            subprocess.run([TOEDAC, "run", folder / "task.json"], check=True, capture_output=True)

        runs = {"large": lambda: run(large), "git": record, "empty": lambda: run(empty)}
        seconds = medians(runs, RUNS)  # Each time, git has the change of the run before it to add.
        [before] = app.log.database.rows(_STORED)
        run(large)
        [after] = app.log.database.rows(_STORED)
    ours, stored = seconds["large"] - seconds["empty"], int(after["n"] - before["n"])
    name = f"A run that changes one file of {FILES:,}, less one in an empty folder, against git"
    detail = f"{1000 * ours:.0f} and {1000 * seconds['git']:.0f} ms"
    yield at_most(name, ours / seconds["git"], 6, detail)
    yield at_most("Kilobytes that such a run stores", stored / 1000, 60)


def _workspace(folder: Path) -> Path:
    (folder / _CHANGED).parent.mkdir(parents=True)
    target = {"goal": "Change one file", "criteria": [{"id": "there", "file": _CHANGED}]}
    plan = [{"id": "edit", "run": f'echo "// $TOEDAC_TASK" >> {_CHANGED}'}]
    (folder / "task.json").write_text(json.dumps({"target": target, "plan": plan}))
    return folder


def _fill(folder: Path) -> None:
    """Sources of 3 KB on average, about ten to a folder, and a build folder that is ignored."""
    dice, words = random.Random(0), _WORDS.split()
    lines = [f"export const {a} = await {b}.load({a});\n" for a in words for b in words]
    for number in range(FILES):
        package, part, module = number // 600, number // 60 % 10, dice.choice(words[:6])
        name = f"{dice.choice(words)}-{number}.{dice.choice(('ts', 'tsx', 'test.ts', 'css'))}"
        file = folder / f"packages/package-{package}/src/{words[part]}/{module}/{name}"
        file.parent.mkdir(parents=True, exist_ok=True)
        length = int(dice.lognormvariate(3.8, 1))
        file.write_text(f"// {name}\n" + "".join(dice.choices(lines, k=length)))
    (folder / ".gitignore").write_text("dist/\n*.log\n")
    (folder / "dist").mkdir()
    (folder / "dist/main.js").touch()


def _git(folder: Path, words: str) -> None:
    subprocess.run(["git", *words.split()], cwd=folder, check=True, stdout=subprocess.PIPE)
