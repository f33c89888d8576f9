"""What the steps do."""

import os
import sys
from pathlib import Path


def nothing() -> None:
    pass


def kilobyte() -> bytes:
    return os.urandom(1024)


def print_kilobyte() -> None:
    sys.stdout.buffer.write(kilobyte())


def read(name: str) -> None:
    Path(name).read_bytes()
