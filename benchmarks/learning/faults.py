"""Failures that are really provoked: how to set each up, what then fails, and what cures it."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    setup: str
    run: str
    fix: str
    """Empty if trying again is enough."""


def _python(code: str) -> str:
    return f'python3 -S -c "{code}"'


def _lock(name: str) -> Fault:
    taking = _python(f"open('run/{name}.lock', 'x')")
    return Fault(
        f"stale {name} lock", f"mkdir run; touch run/{name}.lock", taking, f"rm -f run/{name}.lock"
    )


def _module(name: str) -> Fault:
    setup = f"mkdir vendor lib; touch vendor/{name}.py"
    importing = "PYTHONPATH=lib " + _python(f"import {name}")
    return Fault(f"missing module {name}", setup, importing, f"cp vendor/{name}.py lib")


def _cache(path: str) -> Fault:
    setup = f"mkdir .cache; echo junk > {path}"
    reading = _python(
        "from glob import glob; import json; "
        "[json.load(open(f)) for f in glob('*.json') + glob('.cache/*')]"
    )
    return Fault("corrupt cache", setup, reading, f"rm -f {path}")


_REPOSITORY = "git init -qb a; git config user.name n; git config user.email n@example.org; "
_CONFLICT = (
    "echo 0 > f; git add f; git commit -qm 0; git checkout -qb b; echo b > f; git commit -qam b; "
    "git checkout -q a; echo a > f; git commit -qam a; git merge b; true"
)
_BIND = "import socket; socket.create_server(('127.0.0.1', int(open('port').read())))"
_FETCH = "import sys, urllib.request as web; web.urlopen(sys.argv[1])"
_SQL = "import sqlite3; sqlite3.connect('db').execute"

# The cache moves half-way, with the same error message, so its old fix stops working.
CACHE_BEFORE, CACHE_AFTER = _cache("cache.json"), _cache(".cache/index")
RECURRING = [
    Fault("missing folder", "true", "echo x > out/report", "mkdir -p out"),
    Fault(
        "missing config", "touch config.example", "cat config.ini", "cp config.example config.ini"
    ),
    _lock("build"),
    _lock("export"),
    _module("charts"),
    _module("tables"),
    Fault("git lock", _REPOSITORY + "touch .git/index.lock", "git add .", "rm -f .git/index.lock"),
    Fault(
        "git conflict",
        _REPOSITORY + _CONFLICT,
        "git commit -qm m",
        "git checkout --theirs f && git add f",
    ),
    Fault("taken port", 'echo "$TAKEN" > port', _python(_BIND), "echo 0 > port"),
    Fault("not executable", "echo true > deploy.sh", "./deploy.sh", "chmod +x deploy.sh"),
    Fault("flaky server", "true", _python(_FETCH) + ' "$FLAKY/$TOEDAC_TASK"', ""),
    Fault(
        "CRLF script",
        r"printf 'if true; then\r\n:\r\nfi\r\n' > job.sh",
        "sh job.sh",
        r"sed -i 's/\r//' job.sh",
    ),
    Fault(
        "GBK data",
        r"printf '\326\320' > in.csv",
        _python("open('in.csv', encoding='utf-8').read()"),
        "iconv -f gbk -t utf-8 -o in.csv in.csv",
    ),
    Fault(
        "missing table",
        "true",
        _python(f"{_SQL}('select * from t')"),
        _python(f"{_SQL}('create table t (a)')"),
    ),
]
# Each is met once, near the end.
NEVER_SEEN = [
    Fault("folder exists", "mkdir build", "mkdir build", "rmdir build"),
    Fault("folder not empty", "mkdir tmp; touch tmp/x", "rmdir tmp", "rm -f tmp/x"),
    Fault("folder for a file", "mkdir log", "echo x > log", "rmdir log"),
    Fault("link loop", "ln -s data data", "cat data", "rm -f data && touch data"),
    Fault("not gzip", "echo x > a.gz", "gzip -t a.gz", "echo x | gzip > a.gz"),
    Fault(
        "bad checksum",
        "echo 1 > v; md5sum v > sums; echo 2 > v",
        "md5sum -c sums",
        "md5sum v > sums",
    ),
    Fault("unsorted input", r"printf 'b\na\n' > keys", "sort -c keys", "sort -o keys keys"),
    Fault(
        "zero workers",
        "echo 0 > workers",
        _python("1 / int(open('workers').read())"),
        "echo 2 > workers",
    ),
    Fault("missing input", "true", "wc -l orders.txt", "touch orders.txt"),
    _lock("backup"),
]
