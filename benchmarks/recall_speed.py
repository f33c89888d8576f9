"""How long `recall` takes as the base grows, beside a bare HNSW query and `toedac list`.

The base holds variants of 600 failures, each with 15% of its words made up. A variant gets its
original's vector with noise, since embedding them all would take an hour. The queries are 300 new
variants, embedded beforehand. The documented p95 is that of the second of three passes.

Usage: recall_speed.py FOLDER, which holds JSON Lines files of {target, error}
"""

import json
import os
import random
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import psycopg
from homes import scratch_app, scratch_server

from toedac.app import App
from toedac.execution.secrets.vault import Vault
from toedac.experience.reports import Row
from toedac.experience.search import terms
from toedac.service import Service

SIZES, ORIGINALS, QUERIES, COMMANDS = (10_000, 100_000), 600, 300, 20
ENDING, CHANGED, NOISE = 600, 0.15, 0.02
DRAW, VAULT = random.Random(1), Vault((), {})


def variant(sample: dict[str, str]) -> Row:
    """A real failure, with a share of its words replaced by made-up ones of Zipfian frequency."""

    def change(word: re.Match[str]) -> str:
        if DRAW.random() > CHANGED:
            return word[0]
        return "".join("bcdfghklmn"[int(digit)] + "o" for digit in str(int(1e6 ** DRAW.random())))

    target, error = (re.sub(r"[a-z]{3,}", change, sample[k][-ENDING:]) for k in ("target", "error"))
    target, error = VAULT.scrub(target).strip(), VAULT.scrub(error).strip()
    return Row(target=target, error=error, fix=f"fix {DRAW.randrange(5000)}")


def grow(app: App, samples: list[dict[str, Any]], rows: int) -> None:
    """Embedding it all would take an hour, so a variant gets its original's vector, with noise."""
    noise, vectors = np.random.default_rng(rows), app.experience.vectors
    made = [(sample, variant(sample)) for sample in DRAW.choices(samples, k=rows)]
    Service(app).experience.store(row for _, row in made)
    with app.log.database.transaction() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        cursor.execute("CREATE TEMP TABLE new (LIKE toedac.experience_vectors) ON COMMIT DROP")
        with cursor.copy("COPY new FROM STDIN") as copy:
            for sample, row in made:
                for text in filter(None, terms.case(row.target, row.error)[:2]):
                    vector = noise.normal(sample[f"{text.kind} vector"], NOISE)
                    unit = (vector / np.linalg.norm(vector)).round(5).tolist()
                    copy.write_row((vectors.model, text.key, text.kind, str(unit)))
        for kind in ("target", "error"):  # To build them anew is ten times as fast as to add.
            cursor.execute(f"DROP INDEX IF EXISTS toedac.hnsw_{kind}_{vectors.model}")
        cursor.execute("INSERT INTO toedac.experience_vectors TABLE new ON CONFLICT DO NOTHING")
    sum(vectors.catch_up())
    app.log.database.rows(b"VACUUM ANALYZE")


def timed(work: Callable[..., object], *arguments: Any, **keys: Any) -> float:
    began = perf_counter()
    work(*arguments, **keys)
    return (perf_counter() - began) * 1000


def latencies(app: App, queries: list[Row], vectors: dict[str, list[float]]) -> tuple[float, float]:
    """The p95 of recall and of the bare query, asked in turns. The queries are embedded already."""
    ours, bare = [], []
    with psycopg.connect(os.environ["TOEDAC_DATABASE_URL"], autocommit=True) as connection:
        width = len(next(iter(vectors.values())))
        top = (
            "SELECT key FROM toedac.experience_vectors "
            f"WHERE model = '{app.experience.vectors.model}' AND kind = 'error' "
            f"ORDER BY embedding::vector({width}) <#> %s::vector LIMIT 10"
        )
        texts = [str(vectors[terms.case("", row.error).error.text]) for row in queries]
        if "hnsw" not in str(connection.execute(f"EXPLAIN {top}", texts[:1]).fetchall()):
            raise RuntimeError("the bare query does not use the index")
        # Another query's vector, so that neither warms the cache for the other.
        for row, text in zip(queries, np.roll(texts, len(texts) // 2).tolist(), strict=True):
            ours.append(timed(app.experience.recall, row.target, row.error))
            bare.append(timed(lambda v: connection.execute(top, [v]).fetchall(), text))
    print(f"  medians: recall {np.median(ours):.1f} ms, bare HNSW {np.median(bare):.1f} ms")
    return np.percentile(ours, 95), np.percentile(bare, 95)


def commands(queries: list[Row]) -> tuple[float, float]:
    program, times = Path(sys.executable).with_name("toedac"), []
    for row in queries[:COMMANDS]:
        pair = (["recall", f"--target={row.target}", f"--error={row.error}"], ["list"])
        times.append(
            [timed(subprocess.run, [program, *c], check=True, capture_output=True) for c in pair]
        )
    return tuple(np.median(times, axis=0))


def embedded(app: App, texts: Sequence[str]) -> dict[str, list[float]]:
    texts = sorted(set(texts), key=len)
    pages = (texts[start : start + 64] for start in range(0, len(texts), 64))
    return {t: v for page in pages for t, v in zip(page, app.embedder.embed(page), strict=True)}


def main(folder: Path) -> None:
    lines = [line for p in sorted(folder.glob("*.jsonl")) for line in p.read_bytes().splitlines()]
    cases = [(s, terms.case(s["target"], s["error"][-ENDING:])) for s in map(json.loads, lines)]
    cases = [(sample, case) for sample, case in cases if case.target and case.error]
    cases = DRAW.sample(cases, min(ORIGINALS, len(cases)))
    samples = [sample for sample, _ in cases]
    queries = [variant(sample) for sample in DRAW.choices(samples, k=QUERIES)]
    asked = [terms.case(row.target.strip(), row.error.strip()) for row in queries]
    with scratch_server() as server, scratch_app(server, "speed") as app:
        every = [*asked, *(case for _, case in cases)]
        vectors = embedded(app, [text.text for case in every for text in case[:2]])
        for sample, case in cases:
            sample.update({f"{text.kind} vector": vectors[text.text] for text in case[:2]})
        embed, size = app.embedder.embed, 0
        vars(app.embedder)["embed"] = lambda texts: [
            vectors.get(text) or embed([text])[0] for text in texts
        ]
        for wanted in SIZES:
            grow(app, samples, wanted - size)
            size = wanted
            print(f"{len(app.experience.curation.records()):,} handlings")
            ours, bare = latencies(app, queries, vectors)
            print(f"  p95: recall {ours:.1f} ms, bare HNSW {bare:.1f} ms: {ours / bare:.1f} times")
            embed(["loads the model, if it has left"])
            recall, listing = commands(queries)
            ratio = f"{recall / listing:.2f} times"
            print(f"  commands: recall {recall:.0f} ms, list {listing:.0f} ms: {ratio}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
