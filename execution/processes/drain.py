"""Reads what `head` has left, so that the command before it ends with a status of its own.

Run as a script, with the seconds to allow and a file. If the command goes on for longer, or prints
too much, "cut" is added to the file and the pipe is closed.
"""

import os
import select
import sys
import time

_MOST_BYTES = 64 * 2**20


def ends_within(seconds: float) -> bool:
    deadline, room = time.monotonic() + seconds, _MOST_BYTES
    while room > 0 and (left := deadline - time.monotonic()) > 0:
        if select.select([0], [], [], min(left, 60))[0]:
            if not (piece := os.read(0, 2**16)):
                return True
            room -= len(piece)
    return False


if __name__ == "__main__" and not ends_within(float(sys.argv[1])):
    with open(sys.argv[2], "a") as file:  # noqa: PTH123
        file.write("cut\n")
