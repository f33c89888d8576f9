import json
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from toedac.experience.diagnosis import analyse
from toedac.experience.diagnosis.classify import Classifier
from toedac.experience.diagnosis.fingerprint import excerpt, headline
from toedac.experience.diagnosis.found import SubjectKind
from toedac.experience.diagnosis.keywords import keywords
from toedac.experience.diagnosis.rulebook import compiled, rules

RECORDED = tomllib.loads(Path(__file__).with_name("tool_output.toml").read_text(encoding="utf-8"))
NO_MODULE = "ModuleNotFoundError: No module named 'yaml'"


def subjects(error):
    return [f"{kind}:{text}" for kind, text in analyse(error).subjects]


@pytest.mark.parametrize("name", RECORDED)
def test_what_real_tools_print(name):
    case = RECORDED[name]
    found = analyse(case["output"])
    assert (found.failure_class, subjects(case["output"])) == (case["class"], case["subjects"])
    assert case["cause"] in found.cause
    assert case["cause"] in headline(case["output"])
    buried = "starting\n" * 400 + case["output"] + "\n.\n" * 1100 + "exit code 1"
    assert len(excerpt(buried)) < 5000
    assert analyse(excerpt(buried)) == analyse(buried) == found


@pytest.mark.parametrize(
    "wrapped",
    [
        f"\x1b[1;31m{NO_MODULE}\x1b[0m",
        f"\ufeff{NO_MODULE}\r\n",
        f" 40%|████      | 4/10\r{NO_MODULE}",
        f"2030-01-02T10:00:01.1234567Z {NO_MODULE}\n2030-01-02T10:00:02Z ##[error]"
        "Process completed with exit code 1.",
        f'#8 1.234 {NO_MODULE}\n#8 ERROR: process "/bin/sh -c x" did not complete successfully\n'
        f"------\n > [3/4] RUN x:\n1.234 {NO_MODULE}\n------",
        f"npm error {NO_MODULE}\nnpm error code 1",
        f"web-1  | [10:00:01] [ERROR] {NO_MODULE}",
        f"E   {NO_MODULE}\nERROR test_a.py - ModuleNotFoundError: No module named 'ya...\n"
        "12 errors in 5.95s",
        json.dumps({"id": "x" * 5000, "level": "error", "exc": f"Traceback (...):\n{NO_MODULE}"}),
        json.dumps({"log": f"{NO_MODULE}\n", "more": "y" * 5000})[:-9],
    ],
    ids=range(10),
)
def test_what_is_round_a_cause_changes_nothing(wrapped):
    assert analyse(wrapped) == analyse(NO_MODULE)


def test_a_cause_is_found_in_the_middle_of_a_huge_line():
    log = "word " * 4000 + "cat: a.csv: No such file or directory " + "word " * 4000
    assert subjects(log) == subjects(excerpt(log)) == ["path:a.csv"]
    assert "a.csv: No such file" in headline(log)


@pytest.mark.parametrize(
    ("error", "expected", "named"),
    [
        ("cat: debug.log: No such file or directory", "missing-file", "path:debug.log"),
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", "network", "host:127.0.0.1 port:5432"),
        ('{"message":"could not query","code":"ECONNRESET"}', "network", ""),
        ("curl: (6) Could not resolve host: a.example", "network", "host:a.example"),
        ("  jq (no such package):\n    required by: world[jq]", "missing-dependency", "package:jq"),
        (
            "a.go:4:2: no required module provides package a.example/b; to add it:",
            "missing-dependency",
            "module:a.example/b",
        ),
        (
            "./main.go:9:2: undefined: Run\nFAIL\ta [build failed]",
            "compile-error",
            "path:./main.go name:Run",
        ),
        (
            "a.rb:1:in `require': cannot load such file -- pg (LoadError)",
            "missing-dependency",
            "module:pg",
        ),
        (
            "Error in library(sf) : there is no package called ‘sf’",
            "missing-dependency",
            "package:sf",
        ),
        ("exec /app/run: exec format error", "platform", "path:/app/run"),
        (
            "ValueError: bad\nERROR: Failed building wheel for lxml",
            "dependency-build",
            "package:lxml",
        ),
        (
            "=== warnings summary ===\nx\n1 passed in 0.1s\nsh: 1: jq: not found",
            "missing-dependency",
            "command:jq",
        ),
        (
            "● pays\n\n  expect(received).toBe(expected)\n\n  Expected: 1\n  Received: 'EACCES'",
            "assertion",
            "name:pays",
        ),
        ("npm warn deprecated a@1: Permission denied\nexit code 1", "unknown", ""),
        ('{"level":"warn","msg":"connection refused, will retry"}\nexit code 1', "unknown", ""),
    ],
)
def test_classes_and_subjects(error, expected, named):
    assert (analyse(error).failure_class, subjects(error)) == (expected, named.split())


def test_the_log_that_debhelper_prints_after_configure_is_not_the_cause():
    log = """configure: error: Package requirements (glib-2.0 >= 2.40 gio-2.0) were not met:
==> config.log <==
gcc: error: unrecognized command-line option '-V'
conftest.c:11:10: fatal error: ac_nonexistent.h: No such file or directory
dh_auto_configure: error: ./configure --prefix=/usr returned exit code 1
E: Build failure (dpkg-buildpackage died)"""
    assert subjects(log) == ["package:glib-2.0", "package:gio-2.0"]


def test_an_error_in_a_step_that_debhelper_got_past_is_not_the_cause():
    log = f"   dh_auto_build\n{NO_MODULE}\n   dh_auto_test\nFAIL: a.sh\n# FAIL:  1\n# ERROR: 0"
    assert (analyse(log).failure_class, analyse(log).cause) == ("assertion", "FAIL: a.sh")


SBUILD_SUMMARY = """
dpkg-buildpackage: error: debian/rules binary subprocess returned exit status 2
E: Build failure (dpkg-buildpackage died)
Job: /tmp/libgpg-error_1.dsc
Package: libgpg-error
Status: attempted"""


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ("checking for X::P... configure: error: X::P perl module is required", "name:X::P"),
        ("configure: error: You need to install zlib", "name:zlib"),
        ("Could NOT find Boost (missing: system Boost_DIR)", "package:Boost name:system"),
        ("Error: package ‘MASS’ required by ‘x’ could not be found", "package:MASS"),
        ("x.go:8:2: a.org/b@v1.2.0: module lookup disabled by GOPROXY=off", "module:a.org/b"),
        ("error: no matching package found\nsearched package name: `a_b`", "package:a_b"),
        ("> No cached version of org.a:b:1.2 available for offline mode.", "package:org.a:b"),
        ("Encountered missing dependencies:\naeson >=1.4,\ntext", "package:aeson package:text"),
        ("Project ERROR: Unknown module(s) in QT: quick svg", "module:quick module:svg"),
        ("ValueError: Namespace Gtk not available", "module:Gtk"),
        ('PHP Fatal error:  Uncaught Error: Class "Log" not found in a.php:3', "module:Log"),
        ("no theme named 'furo' found (missing theme.conf?)", "name:furo"),
    ],
)
def test_what_a_package_build_lacks(message, named):
    for log in (message, message + SBUILD_SUMMARY):
        assert (analyse(log).failure_class, subjects(log)) == ("missing-dependency", named.split())


def test_the_summary_of_sbuild_is_not_the_cause():
    assert analyse("it went badly" + SBUILD_SUMMARY).cause == "it went badly"


def test_an_excerpt_of_many_errors_gains_none():
    errors = [f"a.go:{n}:4: cannot use {letter * 400}" for n, letter in enumerate("abcde")]
    log = "\n".join([*errors, "a.go:9:4: too many errors"]) + "\n.\n" * 2000
    assert analyse(excerpt(log)) == analyse(log)


def test_there_are_at_most_eight_subjects():
    log = "\n".join(f"E   ModuleNotFoundError: No module named 'a.m{n}'" for n in range(300))
    assert subjects(log) == [f"module:a.m{n}" for n in range(8)]
    assert analyse(excerpt(log)) == analyse(log)


@pytest.mark.slow
def test_every_rule_is_well_formed():
    assert len({rule.id for rule in rules()}) == len(rules())
    assert {rule.failure_class for rule in rules()} == set(Classifier().classes)
    groups = {
        g.rstrip("s0123456789") for r in rules() for p in r.patterns for g in compiled(p).groupindex
    }
    assert groups == {"cause", *get_args(SubjectKind)}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"^No modules? named {module}", [("no module",), (" named ",)]),
        (r"(?:\S+: )?(?:Cannot|can't) open\.", [(" open.",), ("cannot", "can't")]),
        (r"(?!never)(?:a|\d+)error [a-z]+\nlater", [("error ",)]),
        (r"first(?: or\nsecond)?", [("first",)]),
    ],
)
def test_keywords_are_only_what_every_match_holds(pattern, expected):
    assert keywords(pattern) == expected
