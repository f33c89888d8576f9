"""Rank the shops by this month's takings."""

import json
from pathlib import Path

weeks = json.loads(Path("takings.json").read_text())
ranked = sorted(weeks, key=lambda shop: -sum(weeks[shop]))
items = "".join(f"<li>{shop}: {sum(weeks[shop]):,}" for shop in ranked)
Path("out/ranking.html").write_text(f"<h1>Takings by shop</h1><ol>{items}</ol>\n")
