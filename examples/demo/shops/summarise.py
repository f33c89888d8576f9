"""Sum one shop's month. Usage: summarise.py SHOP"""

import json
import sys
from pathlib import Path

shop = sys.argv[1]
weeks = json.loads(Path(f"{shop}.json").read_text())
Path(f"{shop}.html").write_text(f"<h1>Takings of {shop}: {sum(weeks):,}</h1>\n")
