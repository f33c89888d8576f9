"""Copy one shop's takings out of the till's log. Usage: export.py SHOP"""

import csv
import json
import sys
from pathlib import Path

shop, rows = sys.argv[1], csv.DictReader(Path("till.csv").read_text().splitlines())
Path(f"{shop}.json").write_text(json.dumps([int(r["takings"]) for r in rows if r["shop"] == shop]))
