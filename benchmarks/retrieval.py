"""Does `recall` find the same failure again, and decline one that it has never seen? Beside BM25.

Each row is imported with a dummy fix of its own, and each that has a group mate is a query.
Recall@1 asks whether the best other row is a group mate. A never-seen failure is a query against a
base without its group. BM25 is bm25s with its defaults, on target and error. One configuration of
toedac serves all sets; it was chosen on them, from a few hundred variants.

Usage: retrieval.py FOLDER, which holds JSON Lines files of {id, group, target, error}
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

import bm25s
import numpy as np
from homes import scratch_app, scratch_server

from toedac.experience.reports import Row
from toedac.experience.search.similarity import SIMILAR
from toedac.service import Service

Sample = dict[str, str]
Ask = Callable[[Sample, int], list[tuple[float, str]]]
"""The scores and ids of the best rows."""
Index = Callable[[list[Sample]], AbstractContextManager[Ask]]


@contextmanager
def bm25(rows: list[Sample]) -> Iterator[Ask]:
    def tokens(row: Sample) -> list[str]:
        return re.findall(r"\w\w+", f"{row['target']} {row['error']}".lower())

    def ask(row: Sample, limit: int) -> list[tuple[float, str]]:
        scores = index.get_scores(list(dict.fromkeys(tokens(row))))
        return [(scores[i], rows[i]["id"]) for i in np.argsort(-scores, kind="stable")[:limit]]

    index = bm25s.BM25()
    index.index(list(map(tokens, rows)), show_progress=False)
    yield ask


@contextmanager
def toedac(server: str, vectors: list[bytes], rows: list[Sample]) -> Iterator[Ask]:
    """``vectors`` carries the first base's cache to the others, which only saves time."""

    def ask(row: Sample, limit: int) -> list[tuple[float, str]]:
        found = Service(app).experience.recall(
            row["target"], row["error"], limit=limit, min_score=0
        )
        if found.lookup != "vectors":
            raise RuntimeError("there is no embedding model")
        return [(match.score, match.fix) for match in found.matches]

    with scratch_app(server, "retrieval") as app:
        Service(app).experience.store(
            Row(target=row["target"], error=row["error"], fix=row["id"]) for row in rows
        )
        database = app.log.database
        with (
            database.transaction() as c,
            c.copy("COPY toedac.experience_vectors FROM STDIN") as copy,
        ):
            copy.write(b"".join(vectors))
        sum(app.experience.vectors.catch_up())
        with (
            database.transaction() as c,
            c.copy("COPY toedac.experience_vectors TO STDOUT") as copy,
        ):
            vectors[:] = map(bytes, copy)
        yield ask


def measure(rows: list[Sample], index: Index) -> tuple[str, list[float], list[float]]:
    """The figures, the scores of right answers, and those of never-seen failures."""
    group = {row["id"]: row["group"] for row in rows}
    sizes = Counter(group.values())
    queries = [row for row in rows if sizes[row["group"]] > 1]
    right, masked, unseen = [], [], []
    with index(rows) as ask:
        for row in queries:
            score, best = next(pair for pair in ask(row, 5) if pair[1] != row["id"])
            right.append(score if group[best] == row["group"] else -1)
            wide = ask(row, sizes[row["group"]] + 9)
            masked.append(next(score for score, key in wide if group[key] != row["group"]))
    for name in dict.fromkeys(row["group"] for row in queries):
        with index([row for row in rows if row["group"] != name]) as ask:
            unseen += [ask(row, 5)[0][0] for row in queries if row["group"] == name]
    kept, hidden = (np.mean(np.array(right) > np.quantile(s, 0.9)) for s in (unseen, masked))
    figures = f"recall@1 {np.mean(np.array(right) >= 0):.3f} of {len(queries)} queries; right at "
    figures += f"the 10% threshold {kept:.3f} (group left out), {hidden:.3f} (group only hidden)"
    return figures, right, unseen


def main(folder: Path) -> None:
    with scratch_server() as server:
        for path in sorted(folder.glob("*.jsonl"), reverse=True):
            rows = [json.loads(line) for line in path.read_bytes().splitlines()]
            figures, right, unseen = measure(rows, partial(toedac, server, []))
            shown = [np.mean(np.array(scores) >= SIMILAR) for scores in (right, unseen)]
            print(f"{path.stem}\n  BM25    {measure(rows, bm25)[0]}\n  toedac  {figures}")
            shares = f"{shown[0]:.3f} right, {shown[1]:.3f} of never-seen failures answered"
            print(f"          at the default score: {shares}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
