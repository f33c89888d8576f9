"""Count real tools' reports through `toedac run`, and compare with the expected totals.

Usage: reports.py FOLDER, where FOLDER holds the reports and an expected.json that gives, by file
name, a format and either totals or "invalid": true.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

TOTALS = ("tests", "failures", "errors", "skipped", "lines_total", "lines_covered")
TOEDAC = Path(sys.executable).with_name("toedac")


def criteria_after_run(folder: Path, expected: dict[str, Any]) -> list[dict[str, Any]]:
    criteria = [
        {
            "id": name,
            "run": f"cp {shlex.quote(str(folder / name))} .",
            "junit" if facts["format"] == "junit" else "coverage": name,
        }
        for name, facts in expected.items()
    ]
    with TemporaryDirectory() as scratch:
        task = Path(scratch, "task.json")
        task.write_text(json.dumps({"target": {"goal": "Count reports", "criteria": criteria}}))
        env = os.environ | {"TOEDAC_HOME": f"{scratch}/home", "TOEDAC_DATABASE_URL": ""}
        ran = subprocess.run([TOEDAC, "run", task, "--json"], env=env, capture_output=True)
        subprocess.run([TOEDAC, "db", "stop"], env=env, capture_output=True)
    return list(json.loads(ran.stdout)["criteria"])


def main(folder: Path) -> int:
    expected = json.loads((folder / "expected.json").read_text())
    right = 0
    for criterion in criteria_after_run(folder, expected):
        facts = expected[criterion["id"]]
        wanted = {key: facts[key] for key in TOTALS if key in facts}
        found = {key: value for key, value in criterion["observed"].items() if key in TOTALS}
        agrees = found == wanted and (criterion["status"] == "unmet" or not facts.get("invalid"))
        right += agrees
        print(f"{'ok   ' if agrees else 'WRONG'} {criterion['id']}: {criterion['detail'][:90]}")
    print(f"{right} of {len(expected)} reports agree")
    return int(right < len(expected))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
