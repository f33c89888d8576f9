from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from toedac.domain.checks import Check
from toedac.execution.checks import evaluate
from toedac.execution.processes.spool import Spool
from toedac.execution.secrets.vault import Vault
from toedac.execution.shell import Shell
from toedac.execution.waiting import Waiter
from toedac.storage.blobs import digest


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


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        ("Größe;5\r\n".encode("cp1252"), "Größe;5\n"),
        ("✓ 5 €\n".encode(), "✓ 5 €"),
        ("Größe 5 \x1b[1m好".encode()[:-1], "Größe"),
        (b"\x81\xff\0 \x1b[1mrows\x1b[0m 5", "rows 5"),
    ],
)
def test_text_and_a_number_are_found_in_a_short_or_damaged_file(check, tmp_path, content, wanted):
    (tmp_path / "f").write_bytes(content)
    assert check(file="f", contains=wanted, at_least=5, at_most=5).verdict == "met"


def test_contains_reads_output_in_a_code_page(check, tmp_path):
    (tmp_path / "f").write_text("连接成功\n", "gbk")
    assert check(run="cat f", contains="成功").verdict == "met"


@pytest.mark.parametrize(
    ("saved", "declared"), [("koi8-r", "KOI8-R"), ("utf-8", "iso-8859-1"), ("utf-16", "none")]
)
def test_a_page_is_read_as_its_header_says_unless_that_is_wrong(check, saved, declared):
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", f"text/html; charset={declared}")
            self.end_headers()
            self.wfile.write("<p>Итого</p>".encode(saved))

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        assert check(http=url, contains="Итого").verdict == "met"


def test_a_pipe_is_not_read(check):
    assert check(run="mkfifo p", file="p", contains="x").verdict == "unmet"
