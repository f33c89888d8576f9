"""Price every case, and check what must hold for any parcel."""

from pathlib import Path

from shipping import price

for line in Path("cases.txt").read_text().splitlines():
    assert price(*map(int, line.split())) >= 0, line
