import shlex
import struct
import sys
import threading
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import eventually, free_port, needs_chromium, needs_sandbox
from toedac.domain.checks import Check
from toedac.domain.grant import Grant
from toedac.execution.checks import evaluate
from toedac.execution.checks.screenshot import find_chromium
from toedac.execution.processes.identity import family
from toedac.execution.processes.spool import Spool
from toedac.execution.sandbox import Sandbox
from toedac.execution.secrets.vault import Vault
from toedac.execution.shell import Shell
from toedac.execution.waiting import Waiter
from toedac.storage.blobs import digest
from toedac.storage.ids import new_id

pytestmark = [pytest.mark.slow, needs_chromium, needs_sandbox]
PAGE = """<!doctype html><meta charset=utf-8><body style="margin: 0; height: 2000px"><script>
alert("hello");
document.body.append("合计 & " + 6 * 7);
if (false) document.body.append("never shown");
</script>"""
ANSWERS = {
    "/form": (200, "<form><input name=email><input type=password></form>Sign in"),
    "/error": (500, "<h1>Sorry</h1>"),
    "/moves": (200, "<script>location = '/error'</script>"),
}


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, body = ANSWERS.get(self.path.removeprefix("http://pages.test"), (404, ""))
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(body.encode())

    do_CONNECT = do_POST = do_GET


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def blobs():
    return {}


@pytest.fixture
def shell(tmp_path, blobs):
    def store(content):
        blobs[digest(content)] = content
        return digest(content)

    (tmp_path / "a #1.html").write_text(PAGE)
    vault = Vault(["WORD"], {"WORD": "IHDR"})  # Every PNG holds these bytes.
    with closing(Spool()) as spool:
        yield Shell(tmp_path, {"NAME": "a #1"}, vault, spool, Waiter(), store, mark=new_id())


@pytest.fixture
def inside(shell):
    with closing(Sandbox(shell.folder, Grant(), (), ())) as sandbox:
        yield replace(shell, sandbox=sandbox)


def check(shell, **keys):
    return evaluate(Check(**keys), shell)


def test_the_evidence_is_an_intact_picture_of_the_whole_page(shell, blobs):
    found = check(shell, screenshot="${NAME}.html", contains="合计 & 42")
    assert (found.verdict, found.evidence[0].name) == ("met", "a #1.html.png")
    png = blobs[found.evidence[0].hash]
    assert struct.unpack(">8s4x4sII", png[:24]) == (b"\x89PNG\r\n\x1a\n", b"IHDR", 1280, 2000)
    assert [path.name for path in shell.folder.iterdir()] == ["a #1.html"]
    eventually(lambda: not family(shell.mark))


def test_the_source_of_a_script_is_not_what_the_page_contains(inside):
    found = check(inside, screenshot="$NAME.html", contains="never shown")
    assert found.detail == 'the page does not contain "never shown"'


def test_a_service_in_the_sandbox_is_photographed(inside):
    port = free_port()
    inside.hold(f"{shlex.quote(sys.executable)} -m http.server -b 127.0.0.1 {port}").release()
    url = f"http://127.0.0.1:{port}/a%20%231.html"
    assert check(inside, http=url, within=120).verdict == "met"
    found = check(inside, screenshot=url, contains="42")
    assert (found.verdict, found.observed) == ("met", {"status": 200})


@pytest.mark.parametrize(("path", "status"), [("/none", 404), ("/error", 500), ("/moves", 500)])
def test_an_error_status_is_unmet_and_has_no_picture(shell, server, path, status):
    found = check(shell, screenshot=server.url + path)
    assert (found.verdict, found.observed) == ("unmet", {"status": status})
    assert [item.name for item in found.evidence] == ["observation"]


def test_a_server_outside_the_sandbox_refuses_the_connection(inside, server):
    found = check(inside, screenshot=f"{server.url}/form")
    assert (found.verdict, found.detail) == ("unmet", f"{server.url}/form: Connection refused")


def test_what_is_no_page_is_not_photographed(shell):
    assert check(shell, screenshot="none.html").failure_class == "missing-file"
    assert check(shell, screenshot=".").verdict == "unmet"
    assert check(shell, screenshot="chrome://version").verdict == "broken"
    assert check(shell, screenshot="http://").detail.endswith("invalid URL")


def test_the_browser_asks_for_nothing_but_the_page(shell, server):
    kept = {k: v for k, v in shell.environment.items() if not k.lower().endswith("_proxy")}
    shell = replace(shell, environment=kept | {"http_proxy": server.url, "https_proxy": server.url})
    assert check(shell, screenshot="http://pages.test/form", contains="Sign in").verdict == "met"
    assert set(server.asked) - {"http://pages.test/favicon.ico"} == {"http://pages.test/form"}


def test_a_page_that_never_loads_times_out_and_leaves_no_process(shell):
    (shell.folder / "busy.html").write_text("<script>while (true);</script>")
    assert check(shell, screenshot="busy.html", timeout=2).failure_class == "timeout"
    assert not family(shell.mark)


def test_a_missing_or_failing_browser_breaks_the_check(shell, tmp_path):
    bare = replace(shell, environment={"PATH": str(tmp_path), "HOME": str(tmp_path)})
    found = check(bare, screenshot="$NAME.html")
    assert (found.verdict, "apt-get install chromium" in found.detail) == ("broken", True)
    (tmp_path / "chromium").write_text("#!/bin/sh\necho 'libnss3.so is missing' >&2; exit 127")
    (tmp_path / "chromium").chmod(0o755)
    found = check(bare, screenshot="$NAME.html")
    assert (found.verdict, found.detail) == ("broken", "the browser failed: libnss3.so is missing")


def test_where_chromium_is_looked_for(tmp_path):
    def install(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755)
        return str(tmp_path / name)

    environment = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path)}
    for name in (
        ".cache/ms-playwright/chromium-999/chrome-linux/chrome",
        ".cache/ms-playwright/chromium-1200/chrome-linux64/chrome",
        "bin/chromium",
    ):
        assert install(name) == find_chromium(environment)
    assert find_chromium(environment | {"TOEDAC_CHROMIUM": install("own")}) == f"{tmp_path}/own"
    assert find_chromium(environment | {"TOEDAC_CHROMIUM": f"{tmp_path}/none"}) is None
