"""Add random parcels to cases.txt: four times as many in each round as in the one before."""

import os
import random
from pathlib import Path

number = int(os.environ["TOEDAC_ROUND"])
draw = random.Random(number).randrange
with Path("cases.txt").open("a") as cases:
    for _ in range(4 ** (number - 1)):
        print(draw(1, 5000), draw(1, 10), draw(10**9), file=cases)
