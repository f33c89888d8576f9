"""How many real failures get a class, is the missing name a subject, and how long does it take?

The rules were written with half of the rows in view, chosen by a hash of the id. In the
model-labelled sample of 100, a class is wrong if the log shows a deeper cause, and right if a
deeper one can only be inferred, as with a syntax error under an old Python (5 rows). The other 7
rows got no class. To test the stored excerpt, each log is padded until it needs one.

Usage: diagnosis.py FOLDER, which holds JSON Lines files of {id, command, error, missing}
"""

import csv
import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path

from toedac.experience.diagnosis import analyse
from toedac.experience.diagnosis.fingerprint import excerpt
from toedac.experience.diagnosis.found import UNKNOWN
from toedac.experience.diagnosis.keywords import keywords
from toedac.experience.diagnosis.rulebook import rules

Sample = dict[str, str]
LABELS = Path(__file__).with_name("diagnosis_labels.csv")
"""The classes that are right for each row of `random.Random(1).sample(rows, 100)`."""
SIZES = (250_000, 1_000_000, 4_000_000)


def tuned_on(row: Sample) -> bool:
    """The rules were written with these rows in view, and with no others."""
    return sha256(row["id"].encode()).digest()[0] % 2 == 0


def share(right: list[bool]) -> str:
    return f"{sum(right)} of {len(right)} ({sum(right) / max(len(right), 1):.1%})"


def figures(rows: list[Sample]) -> str:
    found = [(row, analyse(row["error"], row.get("command", ""))) for row in rows]
    classed = [diagnosis.failure_class != UNKNOWN for _, diagnosis in found]
    named = [
        row["missing"] in [subject.text for subject in diagnosis.subjects]
        for row, diagnosis in found
        if row.get("missing")
    ]
    return f"a class: {share(classed)}; the missing name among the subjects: {share(named)}"


def right_classes(rows: list[Sample]) -> Iterator[str]:
    with LABELS.open(encoding="utf-8") as file:
        labels = {line["id"]: line["classes"].split() for line in csv.DictReader(file)}
    for name, part in parts([row for row in rows if row["id"] in labels]):
        found = [(analyse(row["error"]).failure_class, labels[row["id"]]) for row in part]
        given = [name in right for name, right in found if name != UNKNOWN]
        every = [name in right for name, right in found]
        yield f"  {name:<9} of the classes given: {share(given)}; with unknown: {share(every)}"


def parts(rows: list[Sample]) -> Iterator[tuple[str, list[Sample]]]:
    yield "tuned on", [row for row in rows if tuned_on(row)]
    yield "held out", [row for row in rows if not tuned_on(row)]
    yield "all", rows


def shapes(rows: list[Sample]) -> dict[str, Callable[[int], str]]:
    def repeated(text: str) -> Callable[[int], str]:
        return lambda size: (text * (size // len(text) + 1))[:size]

    real = "\n".join(row["error"] for row in rows)
    words = [word for rule in rules() for p in rule.patterns for word in keywords(p)[0]]
    return {
        "real logs": repeated(real),
        "one line": repeated(" ".join(real.split())),
        "one JSON line": lambda size: json.dumps({"message": repeated(real)(size)}),
        "one word": repeated("a"),
        "quotes and slashes": repeated("error: '/\"\\ `:"),
        "every keyword": repeated(" ".join(words)),
    }


def seconds(log: str) -> float:
    start = time.process_time()
    analyse(log)
    return time.process_time() - start


def main(folder: Path) -> None:
    files = sorted(folder.glob("*.jsonl"))
    rows = [json.loads(line) for path in files for line in path.read_bytes().splitlines()]
    if not rows:
        sys.exit(f"{folder} holds no JSON Lines file with rows")
    first = seconds("ModuleNotFoundError: No module named 'yaml'")
    print(f"the first error of a process, with loading {len(rules())} rules: {first * 1000:.0f} ms")
    for name, part in parts(rows):
        print(f"{name:<9} {figures(part)}")
    classes = Counter(analyse(row["error"]).failure_class for row in rows)
    print(", ".join(f"{name} {count}" for name, count in classes.most_common()))
    print("right classes, model-labelled", *right_classes(rows), sep="\n")
    # With harmless lines after it, every error is too long to be stored whole.
    long = [row["error"] + "\n.\n" * 2000 for row in rows]
    print(f"an excerpt reads alike: {share([analyse(excerpt(x)) == analyse(x) for x in long])}")
    print(f"seconds of CPU a megabyte, at {', '.join(f'{size:,}' for size in SIZES)} characters")
    for name, log in shapes(rows).items():
        print(f"  {name:<19}", *(f"{seconds(log(n)) / n * 1e6:6.2f}" for n in SIZES), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
