"""SQL lives in ``queries.sql`` files, each query under a ``-- name:`` line."""

import re
from importlib.resources import files


def load_queries(package: str) -> dict[str, bytes]:
    text = (files(package) / "queries.sql").read_text(encoding="utf-8")
    _, *parts = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
    return {name: sql.strip().encode() for name, sql in zip(parts[::2], parts[1::2], strict=True)}


SQL = load_queries("toedac.storage")
