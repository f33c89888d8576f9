from contextlib import closing

import pytest

from toedac.domain.checks import Check
from toedac.execution.checks import evaluate
from toedac.execution.checks.coverage import parse_coverage
from toedac.execution.checks.junit import parse_junit
from toedac.execution.checks.reports import InvalidReport
from toedac.execution.processes.spool import Spool
from toedac.execution.secrets import Vault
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


@pytest.fixture
def check(tmp_path):
    with closing(Spool()) as spool:
        shell = Shell(tmp_path, {"NAME": "page"}, Vault((), {}), spool, Waiter(), digest)
        yield lambda **keys: evaluate(Check(**keys), shell)


@pytest.mark.parametrize(
    ("output", "value"),
    [
        ("0.93", 0.93),
        ("loading 5 files\\n-1e-3\\n\\n", -0.001),
        ("score: 85.5%%", 85.5),
        ("f1=0.9.", 0.9),
        ("1,234 rows", 1234),
        ("\\033[32m7\\033[0m\\r\\n", 7),
        ("0,9", None),
        ("3 of 4", None),
        ("v1.2.3", None),
        ("inf", None),
        ("1e999", None),
        ("", None),
    ],
)
def test_the_number_on_the_last_line(check, output, value):
    found = check(run=f"printf -- '{output}'; echo warning 42 >&2", at_least=-5)
    assert (found.observed.get("value"), found.verdict) == (
        value,
        "unmet" if value is None else "met",
    )


@pytest.mark.parametrize(
    ("number", "verdict"), [(0, "unmet"), (1, "met"), (2, "met"), (3, "unmet")]
)
def test_bounds_are_inclusive(check, number, verdict):
    assert check(run=f"echo {number}", at_least=1, at_most=2).verdict == verdict


@pytest.mark.slow
def test_contains_finds_text_in_the_part_of_an_output_that_is_not_kept(check):
    flood = "head -c 3000000 /dev/zero"
    assert check(run=f"{flood}; echo needle; {flood}", contains="needle").verdict == "met"
    assert check(run=f"{flood}; {flood}", contains="needle").verdict == "unmet"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_contains_reads_files_as_they_are_saved(check, tmp_path, encoding):
    (tmp_path / "page.txt").write_text("合计 $5\r\n", encoding)
    assert check(file="${NAME}.txt", contains="合计 $5").verdict == "met"
    assert check(file="$NAME.txt", contains="总计").verdict == "unmet"


def test_a_pipe_is_not_read(check):
    assert check(run="mkfifo p", file="p", contains="x").verdict == "unmet"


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
def test_junit_counts_nested_suites_and_every_result(encoding):
    report = f"""<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>
    <testsuites failures="0"><testsuite><testsuite>
      <testcase name="测试"><skipped/><failure/><failure/></testcase>
      <testcase><error/></testcase>
      <testcase status="notrun"/>
      <testcase><flakyFailure/></testcase>
    </testsuite></testsuite></testsuites>"""
    counts = parse_junit(report.encode(encoding)).counts
    assert counts == {"tests": 4, "failures": 1, "errors": 1, "skipped": 2}


def test_a_report_with_entities_is_refused():
    with pytest.raises(InvalidReport):
        parse_junit(b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite><testcase name="&b;"/></testsuite>')


def test_a_glob_sums_the_fresh_reports(check, tmp_path):
    (tmp_path / "old.xml").write_text("<testsuite><testcase/></testsuite>")
    found = check(run="cp old.xml a.xml; cp old.xml b.xml", junit="*.xml")
    assert (found.verdict, found.observed["tests"]) == ("met", 2)
