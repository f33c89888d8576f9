#!/bin/sh
# From this folder: sh run.sh [AGENT]. It needs pytest, and an agent that is signed in.
toedac run "Make the tests pass" --check "python3 -m pytest -q" --protect "tests/**" --agent "${1:-codex}"
