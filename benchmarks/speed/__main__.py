"""Speed and size, each figure beside its aim. Run it from benchmarks/ as `python -m speed`."""

import argparse
import os
from importlib import import_module

from homes import scratch_app, scratch_server
from speed.figures import write_to_docs

MEASURES = (
    "step",
    "growth",
    "size",
    "show",
    "rebuild",
    "startup",
    "workspace",
    "workers",
    "appends",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="speed", description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--write", action="store_true", help="put the figures in docs/speed.md")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(unknown)}; there are {', '.join(MEASURES)}")

    os.environ["TOEDAC_EMBEDDING_MODEL"] = "none"
    figures = []
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with scratch_server() as server:
        for name in options.measures or MEASURES:
            with scratch_app(server, f"speed_{name}") as app:
                [row] = app.log.database.rows(
                    b"SELECT current_setting('fsync') || current_setting('synchronous_commit') AS s"
                )
                assert row["s"] == "onon", "commits are not durable"
                for figure in import_module(f"speed.{name}").measure(app):
                    print(figure, flush=True)
                    figures.append(figure)
    if options.write:
        write_to_docs(figures)


if __name__ == "__main__":
    main()
