"""Random checks, built of nested shell constructs. SHELL_CHECKS=3000 tries that many of each."""

import os
import random
import re
import shlex
import subprocess
from dataclasses import replace

from toedac.domain.checks import Check
from toedac.execution.checks import evaluate

COUNT = int(os.environ.get("SHELL_CHECKS", 60))
PASSING = ("true", "echo ok", "test -f log", "grep -q up log", "cat log | sort", "v=1", "! false")
FAILING = (
    *("./suite", "false", "test -f report", "[ 1 = 2 ]", "grep -q ERROR log", "cat report"),
    *("sh -c 'exit 7'", "nothing", "(exit 2)", "cmp log suite", "./suite >/dev/null 2>&1"),
    *("A=1 ./suite --x 'a;b'", "[[ -d log ]]", "./suite &>/dev/null"),
)
FILTERS = ("tee a", "cat", "tail -n 2", "sort", "sed s/a/b/", "tr a b", "/usr/bin/cut -c1-9")
# X is the part that may fail, OK one that passes, and F a filter.
UNREAD = (
    *("X\nOK", "X; OK", "OK\nX", "X # it's so\n\nOK", "{ X; }", "( X )", "{ X; } 2>&1"),
    *("{ X; } | F", "( X ) 2>&1 | F | F", "{ X; } |& F", "{ X; } | head -n 99", "OK && { X; }"),
    *(
        "{ ls; X; } && OK && ls",
        "false || { X; }",
        "for i in 1 2; do X; done",
        "NAME() { X; }\nNAME",
    ),
    *("for i in 1 2; do if [ $i = 1 ]; then X; fi; done", "if OK; then X; fi"),
    *("if false; then OK; else X\nfi", "case a in b) OK;; a) X;; esac", "v=$( X )"),
    *('echo "$( X )"', 'export v="$( X )"', "{ X; } &\nwait", "sh -c QUOTED", "bash -c QUOTED"),
    *("echo 1 | while read -r v; do X; done", "{ X; } <<END\ntext\nEND\nOK", "( X; exit 0 )"),
    *(
        "if { X; } | F; then OK; fi",
        "{ X; OK; } || exit 1",
        "NAME() ( X; OK )\nif NAME; then OK; fi",
    ),
)
READ = (
    *(
        "X || true",
        "X || echo failed",
        "! X",
        "X; echo $? > code",
        "X\nv=$?; test $v -ge 0",
        "X | F || :",
    ),
    *("if X; then exit 1; fi", "while X; do exit 1; done", "X && exit 1\nOK", "X | grep -c . || :"),
    *("X; case $? in 0) exit 1;; esac", "( set +e; X; OK )", "X && echo a || echo b"),
)


def fill(rng, form, part, name):
    pieces = {
        "X": lambda: part,
        "QUOTED": lambda: shlex.quote(part),
        "OK": lambda: rng.choice(PASSING),
        "F": lambda: rng.choice(FILTERS),
        "NAME": lambda: name,
    }
    return re.sub(r"\b(?:X|QUOTED|OK|F|NAME)\b", lambda found: pieces[found[0]](), form)


def generate(rng, part):
    stopping = "" if "$?" in part else "set -e\n"  # It would end the script before $? is read.
    for depth in range(rng.randint(1, 4)):
        part = fill(rng, rng.choice(UNREAD), part, f"step{depth}")
    start = rng.choice(("", "", "set -u\n", stopping, "trap 'echo bye' EXIT\n", "cd .\n"))
    return start + part + rng.choice(("", "\necho done", "\nexit 0"))


def test_a_planted_failure_never_passes(shell):
    for seed in range(COUNT):
        rng = random.Random(seed)
        text = generate(rng, rng.choice(FAILING))
        mode = rng.choice((None, None, None, "strict"))
        finding = evaluate(Check(run=text), replace(shell, mode=mode))
        assert finding.verdict != "met", text
        assert "yntax" not in finding.output and "cannot follow" not in finding.output, text


def test_with_no_unread_failure_a_check_is_what_it_is_in_bash(shell):
    passed = 0
    for seed in range(COUNT):
        rng = random.Random(seed)
        read = fill(rng, rng.choice(READ), rng.choice(FAILING), "")
        text = generate(rng, read if seed % 4 else rng.choice(PASSING))
        as_bash = re.sub(r"\bsh -c", "bash -c", text)
        quiet = {"stdin": subprocess.DEVNULL, "capture_output": True}
        plain = subprocess.run(["bash", "-c", as_bash], cwd=shell.folder, **quiet)
        finding = evaluate(Check(run=text), shell)
        assert (finding.verdict == "met") == (plain.returncode == 0), (text, finding.detail)
        passed += plain.returncode == 0
    assert passed > COUNT * 0.8
