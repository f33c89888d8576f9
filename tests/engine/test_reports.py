"""The files in reports/ are real tools' output, with neutral paths."""

import os
import shutil
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from toedac.domain.checks import Check
from toedac.execution.checks import evaluate
from toedac.execution.checks.coverage import parse_coverage
from toedac.execution.checks.reports import InvalidReport
from toedac.execution.checks.testcases import parse_junit
from toedac.execution.processes.spool import Spool
from toedac.execution.secrets.vault import Vault
from toedac.execution.shell import Shell
from toedac.execution.waiting import Waiter
from toedac.storage.blobs import digest

COBERTURA = """<?xml version="1.0"?>
<!DOCTYPE coverage SYSTEM "coverage-04.dtd">
<coverage line-rate="1"><packages><package name="p"><classes>
  <class filename="a.py">
    <methods><method><lines><line number="1" hits="1"/></lines></method></methods>
    <lines><line number="1" hits="1"/><line number="2" hits="0"/><line number="3" hits="0"/></lines>
  </class>
  <class filename="a.py"><lines><line number="2" hits="4"/></lines></class>
  <class filename="b.py"><lines><line number="1" hits="9"/></lines></class>
</classes></package></packages></coverage>"""
LCOV = "SF:a.c\nDA:1,99999999999999999999,sum\nDA:2,0\nLH:2\nend_of_record\nSF:a.c\nDA:2,0\nDA:3,1\nDA:4,1\nend_of_record\n"  # noqa: E501


def real(name):
    return (Path(__file__).with_name("reports") / name).read_text()


def suite(*cases, name="s"):
    return f'<testsuite name="{name}">{"".join(cases)}</testsuite>'


def case(name, result="", more=""):
    return f'<testcase classname="c" name="{name}" {more}>{result}</testcase>'


def lcov(name, *hits):
    lines = "".join(f"DA:{number},{hit}\n" for number, hit in enumerate(hits, 1))
    return f"SF:{name}\n{lines}end_of_record\n"


def totals(found):
    return tuple(found.observed[key] for key in ("tests", "failures", "errors", "skipped"))


@pytest.fixture
def check(tmp_path):
    with closing(Spool()) as spool:
        since = datetime(2020, 1, 1, tzinfo=UTC)
        shell = Shell(tmp_path, {}, Vault((), {}), spool, Waiter(), digest, since=since)
        yield lambda **keys: evaluate(Check(**keys), shell)


@pytest.fixture
def write(tmp_path):
    def write(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = content.replace("/project", str(tmp_path)).encode()
            path.write_bytes(content)

    return write


@pytest.fixture
def junit(check, write):
    return lambda files: write(files) or check(junit="**/*.xml")


A, B, FAILED = case("a"), case("b"), case("a", "<failure/>")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pytest-reruns.xml", (7, 2, 1, 1)),
        ("pytest-xdist.xml", (7, 2, 1, 1)),
        ("surefire-reruns.xml", (3, 1, 0, 0)),
        ("node-todo.xml", (7, 0, 0, 3)),
        ("jest.xml", (10, 0, 0, 0)),
        ("vitest.xml", (5, 0, 0, 1)),
        ("mocha.xml", (2, 1, 0, 0)),
        ("ctest.xml", (8, 1, 3, 3)),
        ("googletest.xml", (5, 1, 0, 2)),
    ],
)
def test_real_reports_count_once_even_beside_a_copy(junit, name, expected):
    found = junit({"r.xml": real(name), "saved/r.xml": real(name)})
    assert (totals(found), found.verdict == "met") == (expected, not any(expected[1:3]))


@pytest.mark.parametrize(
    ("files", "tests", "failures"),
    [
        ({"r.xml": suite(A, A, B)}, 2, 0),
        ({"r.xml": suite(FAILED, A)}, 1, 1),
        ({"r.xml": suite(A, FAILED)}, 1, 1),
        ({"linux.xml": suite(FAILED, B), "mac.xml": suite(A, B)}, 2, 1),
        ({"run1/r.xml": suite(A, B), "run2/r.xml": suite(case("a", more='time="2"'))}, 2, 0),
        ({"a.xml": suite(A, name="api"), "b.xml": suite(A, name="web")}, 2, 0),
        ({"api/r.xml": suite(A), "web/r.xml": suite(FAILED)}, 2, 1),
        ({"a.xml": suite(A), "b.xml": suite(B), "all/r.xml": suite(A, B, name="all")}, 2, 0),
        ({"a.xml": suite(A), "b.xml": suite(B), "all.xml": suite(FAILED, B)}, 2, 1),
        ({"a.xml": suite(FAILED), "b.xml": suite(B), "all.xml": suite(A, B)}, 2, 1),
        ({f"{m}/build/test-results/r.xml": real(f"gradle-{m}.xml") for m in ("core", "web")}, 2, 0),
    ],
)
def test_a_test_counts_once_and_no_pass_hides_a_failure(junit, files, tests, failures):
    assert totals(junit(files)) == (tests, failures, 0, 0)


@pytest.mark.parametrize(
    ("names", "tests"),
    [
        ("reports/api.xml reports/web.xml", 2),
        ("test-results/api/junit.xml test-results/web/junit.xml", 2),
        ("junit-api.xml junit-api-client.xml", 2),
        ("reports/api.xml reports/web.xml reports/retry.xml reports/run-2/api.xml", 2),
        ("reports/api.xml api/junit.xml reports/api-retry.xml", 1),
        ("reports/run-1/junit.xml reports/retry/junit.xml", 1),
        ("reports/linux.xml reports/mac.xml", 1),
    ],
)
def test_a_gathered_report_is_about_the_package_that_it_names(junit, write, names, tests):
    write(dict.fromkeys(("api/c.py", "apps/web/c/x.py", "api-client/package.json"), ""))
    write(dict.fromkeys(("docker/linux/Dockerfile", "docker/mac/Dockerfile"), ""))
    reports = {name: suite(case("a", more=f'time="{n}"')) for n, name in enumerate(names.split())}
    assert totals(junit(reports)) == (tests, 0, 0, 0)


def test_a_report_behind_links_is_read_once(junit, write, tmp_path):
    write({"build/r.xml": "<testsuite><testcase/></testsuite>"})
    (tmp_path / "latest").symlink_to("build")
    os.link(tmp_path / "build/r.xml", tmp_path / "hard.xml")
    found = junit({})
    assert (totals(found), len(found.evidence)) == ((1, 0, 0, 0), 1)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (case("a", more='status="failed"'), (1, 1, 0, 0)),
        (case("a", "<skipped/>", 'status="FAIL"'), (1, 1, 0, 0)),
        (case("a", more='status="error"'), (1, 0, 1, 0)),
        (case("a", more='status="passed"'), (1, 0, 0, 0)),
        (case("a", '<skipped message="no GPU"/>', 'status="notrun"'), (1, 0, 0, 1)),
        (A + case("a", "<skipped/>"), (1, 0, 0, 1)),
        (A + "<error/>", (1, 0, 1, 0)),
    ],
)
def test_results_wherever_they_are_given(junit, entries, expected):
    assert totals(junit({"r.xml": suite(entries)})) == expected


@pytest.mark.parametrize(
    "noise", [b"\x1b[32m", b"&#27;[0m", b"&#x1B;[1;31m", b"\x1b]0;", b"\x00\x07&#8;", b"\xff"]
)
def test_what_a_terminal_was_sent_spoils_no_report_and_hides_nothing(junit, noise):
    report = suite(case("a%", "<system-out>%</system-out><failure/>"), case("b\x07"))
    assert totals(junit({"r.xml": report.encode().replace(b"%", noise)})) == (2, 1, 0, 0)


@pytest.fixture
def built(write, tmp_path):
    """Reports that make takes to be up to date, whatever becomes of the sources."""
    write({"Makefile": "test: core.xml web.xml\n%.xml:\n\tcp $*.src $@\n", "pom.xml": "<project/>"})
    for module in ("core", "web"):
        write({f"{module}.src": suite(case(module))})
        shutil.copy(tmp_path / f"{module}.src", tmp_path / f"{module}.xml")


def test_an_incremental_build_reports_on_the_present_code(check, built, write, tmp_path):
    files = sorted(tmp_path.iterdir())
    found = check(run="make test", junit="*.xml", min_tests=2)
    assert (found.verdict, found.detail) == ("met", "2 tests passed")
    write({"core.src": suite(FAILED)})
    assert check(run="make test", junit="*.xml").detail == "1 of 2 tests failed: a"
    assert sorted(tmp_path.iterdir()) == files


def test_a_build_that_fails_once_it_must_work_is_unmet(check, built, tmp_path):
    (tmp_path / "core.src").unlink()
    assert check(run="make test", junit="*.xml").verdict == "unmet"
    assert (tmp_path / "core.xml").read_text() == suite(case("core"))


def test_a_report_that_no_run_writes_is_named_and_stays(check, built, write, tmp_path):
    write({"gone.xml": suite(FAILED)})
    found = check(run="make test", junit="*.xml")
    assert found.detail == "2 tests passed; left out as stale: gone.xml (1 failure)"
    assert (tmp_path / "gone.xml").read_text() == suite(FAILED)


@pytest.mark.parametrize(("old", "runs"), [(suite(B), 1), (suite(A)[:-9], 1), (suite(FAILED), 2)])
def test_a_left_over_report_fails_no_suite_that_passes_only_once(check, write, tmp_path, old, runs):
    write({"old.xml": old, "good": suite(A), "bad": suite(FAILED)})
    run = "echo >> runs; if mkdir db; then cp good new.xml; else cp bad new.xml; exit 1; fi"
    found = check(run=run, junit="*.xml")
    assert (found.verdict, found.observed["left_out"][:7]) == ("met", "old.xml")
    assert (tmp_path / "runs").read_text() == "\n" * runs


@pytest.mark.parametrize(
    ("core", "web", "keys", "detail"),
    [
        (suite(FAILED), suite(B), {"junit": "*.xml"}, "1 of 2 tests failed"),
        (suite(A), suite(B), {"junit": "*.xml", "min_tests": 2}, "2 tests passed"),
        (lcov("a", 0), lcov("b", 1), {"coverage": "[cw]*.xml", "at_least": 60}, "50% (1 of 2"),
        (lcov("a", 1), lcov("b", 0), {"coverage": "[cw]*.xml", "at_least": 40}, "50% (1 of 2"),
    ],
)
def test_an_up_to_date_report_that_bears_on_the_verdict_is_remade(
    check, built, write, tmp_path, core, web, keys, detail
):
    write({"core.src": core, "core.xml": core, "web.src": web})
    (tmp_path / "web.xml").unlink()
    assert detail in check(run="make test", **keys).detail


@pytest.mark.parametrize("run", ["true", "mv core.xml new.xml || true", "ln -sf core.xml new.xml"])
def test_an_old_report_proves_nothing_under_any_name(check, built, run):
    assert "is stale" in check(run=run, junit="*.xml").detail


@pytest.mark.parametrize(("fresh", "verdict"), [(A, "met"), (B, "unmet")])
def test_without_a_command_an_old_failure_needs_an_answer(junit, write, tmp_path, fresh, verdict):
    write({"old.xml": suite(FAILED)})
    os.utime(tmp_path / "old.xml", (1e9, 1e9))
    found = junit({"new.xml": suite(fresh)})
    assert (found.verdict, found.observed["left_out"]) == (verdict, "old.xml (1 failure)")


HIT, MISSED = lcov("src/util.py", 1, 1, 1), lcov("src/util.py", 0, 0, 0)
BOTH = {f"{p}/coverage.cov": real(f"coveragepy-{p}.xml") for p in ("api", "web")}


@pytest.mark.parametrize(
    ("files", "covered", "total"),
    [
        (BOTH, 4, 6),
        (BOTH | {"all.cov": real("coveragepy-combined.xml")}, 4, 6),
        (BOTH | {f"{p}/l.cov": real(f"coveragepy-{p}.lcov") for p in ("api", "web")}, 4, 6),
        ({"all.cov": real("coveragepy-two-sources.xml")}, 3, 6),
        ({"api/coverage/l.cov": HIT, "web/coverage/l.cov": MISSED}, 3, 6),
        ({"coverage/1.cov": HIT, "coverage/2.cov": MISSED}, 3, 6),
        ({"coverage/api.cov": HIT, "coverage/web/l.cov": MISSED, "src/util.py": ""}, 3, 6),
        ({"joined.cov": HIT + MISSED}, 3, 6),
        ({"api/coverage/unit/l.cov": HIT, "api/coverage/e2e/l.cov": MISSED}, 3, 3),
        ({"api/l.cov": HIT, "l.cov": lcov("/project/api/src/util.py", 0, 0, 0)}, 3, 3),
        ({"api/l.cov": HIT, "l.cov": lcov(".\\api\\src\\util.py", 0, 0, 0)}, 3, 3),
        ({"api/l.cov": lcov("/app/gone.c", 1), "web/l.cov": lcov("/app/gone.c", 0)}, 1, 2),
        ({"1.cov": lcov("gone.c", 1, 0), "2.cov": lcov("gone.c", 0, 1)}, 2, 2),
    ],
)
def test_a_file_is_known_by_where_it_is(check, write, files, covered, total):
    write({"api/src/util.py": "", "web/src/util.py": "", **files})
    seen = check(coverage="**/*.cov").observed
    assert (seen["lines_covered"], seen["lines_total"]) == (covered, total)


@pytest.mark.parametrize("content", [COBERTURA, LCOV, LCOV.replace("\n", "\r\n")])
def test_coverage_is_counted_from_the_body(check, tmp_path, content):
    (tmp_path / "in").write_text(content)
    found = check(run="cp in cov", coverage="cov", at_least=75)
    assert (found.verdict, found.observed["percent"], found.observed["lines_total"]) == (
        "met",
        75,
        4,
    )
    assert check(run="cp in cov", coverage="cov", at_least=75.01).verdict == "unmet"


@pytest.mark.parametrize("content", ["", "hello", LCOV[:20], COBERTURA[:-20], "<testsuite/>"])
def test_a_bad_coverage_report_is_refused(content):
    with pytest.raises(InvalidReport):
        parse_coverage(content.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_junit_counts_nested_suites_and_every_result(junit, encoding):
    report = f"""<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>
    <testsuites failures="0"><testsuite><testsuite>
      <testcase name="测试"><skipped/><failure/><failure/></testcase>
      <testcase><error/></testcase>
      <testcase status="notrun"/>
      <testcase><flakyFailure/></testcase>
    </testsuite></testsuite></testsuites>"""
    assert totals(junit({"r.xml": report.encode(encoding)})) == (4, 1, 1, 2)


def test_a_report_with_entities_is_refused():
    with pytest.raises(InvalidReport):
        parse_junit(b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite><testcase name="&b;"/></testsuite>')


def test_a_glob_sums_the_fresh_reports(check, tmp_path):
    (tmp_path / "old.xml").write_text("<testsuite><testcase/></testsuite>")
    found = check(run="cp old.xml a.xml; cp old.xml b.xml", junit="*.xml")
    assert (found.verdict, found.observed["tests"]) == ("met", 2)
    assert found.observed["left_out"] == "old.xml"
