"""A program that stands for `toedac` in a shell script, and has `warm` run the command."""

import os
import signal
import sys
from pathlib import Path

from warm import Forked

process = Forked(sys.argv[1:], Path.cwd(), dict(os.environ), [sys.stdin, sys.stdout, sys.stderr])
for each in (signal.SIGINT, signal.SIGTERM):
    signal.signal(each, lambda number, _: process.send_signal(number))
sys.exit(process.poll(None))
