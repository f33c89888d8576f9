"""Does a trial rank fixes rightly where `strategies`, on the same history, cannot?

Each history is 20 real tasks that fail with one error and four constructed causes, whose shares are
exact. The order of tasks and of their fixes is seeded.

Usage: trials.py [HISTORIES]
"""

import random
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from homes import scratch_app, scratch_server

from toedac import Client

RATES = {"git restore . && make -s": 0.9, "make -s": 0.55, "git restore .": 0.2}
MAKEFILE = "pricing.py:\n\tcp pricing.in pricing.py\n"
# Each fails with "No module named 'pricing'": how often, what is committed, what is then deleted.
CAUSES = (
    (4, "pricing.py", "pricing.py"),
    (11, "pricing.in", None),
    (3, "pricing.in", "pricing.in"),
    (2, "unrelated.txt", None),
)


class Rankings(NamedTuple):
    history: dict[str, tuple[int, int]]
    """By fix, how often it recovered and was tried."""
    trial: dict[str, tuple[int, int]]
    ahead: bool
    enough: bool
    """Whether `strategies` has enough cases of every fix, by its own word."""


def provoke(folder: Path, committed: str, deleted: str | None) -> None:
    folder.mkdir()
    for name, text in {"app.py": "import pricing\n", "Makefile": MAKEFILE, committed: ""}.items():
        (folder / name).write_text(text)
    git = "git -c user.name=bench -c user.email=bench@example.org"
    subprocess.run(f"git init -q && git add . && {git} commit -qm Start", shell=True, cwd=folder)
    if deleted:
        (folder / deleted).unlink()


def measure(client: Client, place: Path, seed: int) -> Rankings:
    """20 tasks meet the causes in a random order. Each lists the fixes in a random order."""
    chance = random.Random(seed)
    causes = [cause for times, *cause in CAUSES for _ in range(times)]
    for number, cause in enumerate(chance.sample(causes, len(causes))):
        provoke(place / f"app{number}", *cause)
        fixes = [{"run": fix} for fix in chance.sample(list(RATES), len(RATES))]
        task = {
            "target": {"goal": "Start the app", "criteria": [{"id": "there", "file": "app.py"}]},
            "plan": [{"id": "start", "run": "python3 -S app.py", "fixes": fixes}],
            "recovery": {"escalate": "fail"},
        }
        client.run(task, workspace=place / f"app{number}")
    rows = client.strategies(by="command")
    trial = client.trial(failure_class="missing-dependency", parallel=2)
    assert (trial.cases, trial.reproduced) == (20, 20), trial
    return Rankings(
        {row.command: (row.recovered, row.tried) for row in rows if row.command in RATES},
        {row.fix: (row.recovered, row.tried) for row in trial.fixes if row.fix in RATES},
        bool(trial.lead and trial.lead.ahead and trial.lead.fix == next(iter(RATES))),
        {row.command for row in rows if not row.too_few} >= RATES.keys(),
    )


def is_right(counts: Mapping[str, tuple[int, int]]) -> bool:
    rates = [counts[fix][0] / counts[fix][1] for fix in RATES if fix in counts]
    return len(rates) == len(RATES) and rates[0] > rates[1] > rates[2]


def main(histories: int) -> None:
    print("True rates:", RATES)
    found = []
    with scratch_server() as server:
        for seed in range(1, histories + 1):
            with (
                scratch_app(server, f"trials{seed}"),
                TemporaryDirectory() as place,
                Client() as client,
            ):
                found.append(last := measure(client, Path(place), seed))
            for name, counts in (("strategies", last.history), ("trial", last.trial)):
                told = ("{} of {}".format(*counts.get(fix, (0, 0))) for fix in RATES)
                print(f"seed {seed}, {name}: {', '.join(told)}; right: {is_right(counts)}")
    print(f"Of {histories} histories, ranked rightly:")
    print("  by strategies:", sum(is_right(each.history) for each in found))
    print("  and with enough cases:", sum(is_right(e.history) and e.enough for e in found))
    print("  by the trial:", sum(is_right(each.trial) for each in found))
    print("  with the leader shown to be ahead:", sum(each.ahead for each in found))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
