"""Sum the sales by region into a page."""

import csv
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

totals: dict[str, Decimal] = defaultdict(Decimal)
for row in csv.DictReader(Path("sales.csv").read_text().splitlines()):
    totals[row["region"]] += int(row["units"]) * Decimal(row["price"])
totals["Total"] = sum(totals.values(), Decimal())

rows = "".join(f"<tr><th>{name}<td>{amount:,}" for name, amount in totals.items())
Path("out/index.html").write_text(f"<h1>Quarterly sales</h1><table>{rows}</table>\n")
print(f"{len(totals) - 1} regions")
