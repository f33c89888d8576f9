import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from harness import eventually, free_port, needs_sandbox
from toedac.domain.checks import Check
from toedac.domain.errors import BadInput, Unavailable
from toedac.domain.grant import Grant
from toedac.execution.checks import evaluate
from toedac.execution.processes.identity import end_family, family, is_alive
from toedac.execution.processes.spool import Spool
from toedac.execution.sandbox import Sandbox, require_sandbox
from toedac.execution.secrets.vault import Vault
from toedac.execution.shell import Shell
from toedac.execution.waiting import Waiter
from toedac.storage.blobs import digest
from toedac.storage.files.runtime import runtime_dir

pytestmark = [pytest.mark.slow, needs_sandbox]
PYTHON = shlex.quote(sys.executable)
REPORT = "<testsuite><testcase name='private'/></testsuite>"
RUNNER = """
import sys
from pathlib import Path
from toedac.domain.grant import Grant
from toedac.execution.processes.command import HeldCommand
from toedac.execution.processes.spool import Spool
from toedac.execution.sandbox import Sandbox

sandbox = Sandbox(Path.cwd(), Grant(), (), ())
command = HeldCommand(Spool(), sys.argv[1], Path.cwd(), {}, sandbox=sandbox)
command.release()
print(command.process.mark, sandbox.exchange.scratch, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def outside():
    """A folder that the sandbox can see, which one under /tmp is not."""
    with TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def home(outside, monkeypatch):
    (outside / "user").mkdir()
    monkeypatch.setenv("HOME", str(outside / "user"))
    return outside / "user"


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def enter(work, home):
    with ExitStack() as stack:

        def enter(hidden=(), secrets=(), hidden_variables=(), folder=work, **grant):
            sandbox = Sandbox(folder, Grant(**grant), hidden, secrets, hidden_variables)
            stack.callback(sandbox.close)
            spool = stack.enter_context(closing(Spool()))
            return Shell(folder, {}, Vault((), {}), spool, Waiter(), digest, sandbox=sandbox)

        yield enter


def start(shell, text):
    command = shell.hold(text)
    command.release()
    return command


def run(shell, text):
    ran = shell.run(text, 120)
    return ran.ending.code, ran.output.head.decode()


def check(shell, **keys):
    return evaluate(Check(**keys), shell)


def connects(shell, address):
    kind = "AF_UNIX" if isinstance(address, str) else "AF_INET"
    program = f"import socket; socket.socket(socket.{kind}).connect({address!r})"
    return run(shell, f"{PYTHON} -c {shlex.quote(program)}")[0] == 0


def sleepers(mark, count):
    def found():
        processes = [process for process in family(mark) if process.name() == "sleep"]
        return len(processes) == count and processes

    return eventually(found)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_only_the_workspace_and_granted_paths_can_be_written(enter, work, outside, home):
    shell = enter(writable=("~/cache", "../beside"))
    assert run(shell, "touch a ~/cache/b ../beside/c") == (0, "")
    assert all(path.exists() for path in (work / "a", home / "cache/b", work.parent / "beside/c"))
    for path in (outside / "d", home / "e"):
        code, output = run(shell, f"touch {path}")
        assert (code, "Read-only" in output, path.exists()) == (1, True, False)


def test_tmp_is_private_and_lasts_for_the_session(enter, tmp_path):
    with TemporaryDirectory(dir="/tmp") as theirs:
        shell = enter()
        assert run(shell, f"mkdir {theirs} && echo kept > {theirs}/file") == (0, "")
        assert run(shell, f"cat {theirs}/file") == (0, "kept\n")
        assert not list(Path(theirs).iterdir())


def test_a_command_has_no_privileges(enter):
    shell = enter()
    assert run(shell, "grep -cE '^Cap(Eff|Prm):.0+$' /proc/self/status") == (0, "2\n")
    assert run(shell, "find /proc/sys/kernel/core_pattern -writable") == (0, "")


@pytest.mark.parametrize("place", ["outside", "workspace", "writable"])
def test_a_socket_in_a_hidden_folder_cannot_be_reached(enter, outside, place):
    folder = outside / ("work/deep/db" if place == "workspace" else "db")
    folder.mkdir(parents=True)
    (outside / "work").mkdir(exist_ok=True)
    options = {"folder": outside / "work", "writable": ("..",) * (place == "writable")}
    with socket.create_server(address := str(folder / "socket"), family=socket.AF_UNIX):
        assert connects(enter(**options), address)
        shell = enter([folder], **options)
        assert not connects(shell, address)
        assert run(shell, f"touch {folder}/new")[0] == 1


def test_a_hidden_folder_cannot_be_moved_away_and_need_not_exist_yet(enter, work):
    shell = enter([work / "state/home"])
    (work / "state/home/log").write_text("private")
    assert run(shell, "ls -A state/home") == (0, "")
    assert run(shell, "mv state elsewhere")[0] == 1
    assert run(shell, "touch state/other") == (0, "")


def test_the_workspace_may_lie_in_a_hidden_folder(enter, outside):
    (outside / "fork").mkdir()
    (outside / "log").touch()
    assert run(enter([outside], folder=outside / "fork"), "touch a && ls ..") == (0, "fork\n")


def test_the_runtime_folder_is_hidden_even_if_tmp_is_granted(enter):
    shell = enter(writable=("/tmp",))
    other = shell.spool.scratch("other", b"private")
    assert other.parent == runtime_dir("spool")
    assert run(shell, f"cat {other}")[0] == 1
    assert run(shell, "find /run ! -type d ! -name '*resolv.conf'") == (0, "")


def test_credential_files_are_hidden_unless_granted(enter, home):
    (home / ".aws").mkdir()
    for name in (".aws/config", ".netrc", "notes"):
        (home / name).write_text(f"{name}\n")
    read = "cd; cat .aws/config .netrc notes 2>/dev/null"
    assert run(enter(), read)[1] == "notes\n"
    assert run(enter(writable=("~",)), read)[1] == "notes\n"
    assert run(enter(writable=("~/.aws",)), read)[1] == ".aws/config\nnotes\n"


def test_a_grant_that_cannot_be_honoured_is_refused(enter, work, outside):
    (work / "file").touch()
    (work / "out").symlink_to(outside)
    with pytest.raises(BadInput, match="cannot make"):
        enter(writable=("file/under",))
    with pytest.raises(BadInput, match="through the link"):
        enter(writable=("out/cache",))
    with pytest.raises(BadInput, match="must hide"):
        enter([outside], writable=(str(outside / "postgres"),))
    with pytest.raises(BadInput, match="must hide"):
        enter([work])


def test_a_server_outside_is_reached_only_with_the_network(enter):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address, closed = server.getsockname(), enter()
        assert not connects(closed, address)
        assert "refused" in check(closed, http=f"http://127.0.0.1:{address[1]}/").detail
        assert connects(enter(network=True), address)


def test_a_service_is_reached_by_later_commands_and_checks(enter, work):
    shell, port = enter(), free_port()
    (work / "big.txt").write_text("x" * 2_000_000 + "needle" + "x" * 2_000_000)
    service = start(shell, f"exec {PYTHON} -m http.server -b 127.0.0.1 {port}")
    url = f"http://127.0.0.1:{port}"
    assert check(shell, http=f"{url}/big.txt", contains="needle", within=120).verdict == "met"
    assert check(shell, http=f"{url}/none").observed == {"status": 404}
    assert check(shell, http="http://127.0.0.1:port/").verdict == "broken"
    assert connects(shell, ("127.0.0.1", port))
    assert check(replace(shell, sandbox=None), http=url).verdict == "unmet"
    end_family(service.process.mark, service.process)
    assert check(shell, http=url).verdict == "unmet"


def test_credentials_are_in_no_environment_inside(enter, monkeypatch):
    withheld = ("TOEDAC_DATABASE_URL", "TOEDAC_HOME", "PGHOST", "GH_TOKEN", "A_API_KEY", "NAMED")
    passed = ("DEPLOY_TOKEN", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM")
    for name in withheld + passed:
        monkeypatch.setenv(name, f"{'withheld' if name in withheld else 'passed'}-value")
    shell = enter(secrets=["DEPLOY_TOKEN"], hidden_variables=["NAMED"])
    shell = shell.adding({"OWN_KEY": "passed-value"})
    assert run(shell, "env | grep -c passed-value") == (0, "4\n")
    seen = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>&- | grep -aoE '[a-z]+-value' | sort -u"
    assert run(shell, seen) == (0, "passed-value\n")
    assert check(shell, file="${GH_TOKEN}").detail == "the variable GH_TOKEN is not set"


def test_a_site_keeps_the_environment_that_it_began_with(enter, monkeypatch):
    monkeypatch.setenv("COLOUR", "red")
    shell = replace(enter(), sandbox=None)
    monkeypatch.setenv("COLOUR", "blue")
    assert (run(shell, "echo $COLOUR"), shell.expand("$COLOUR")) == ((0, "red\n"), "red")


def test_a_command_is_held_until_it_is_released(enter, work):
    shell = enter()
    dropped, kept = shell.hold("touch dropped"), shell.hold("touch kept")
    assert is_alive(dropped.process)
    assert "touch dropped" in psutil.Process(dropped.process.pid).cmdline()
    dropped.end()
    kept.release()
    assert (kept.finished(120), kept.exit_code) == (True, 0)
    assert [path.name for path in work.iterdir()] == ["kept"]


def test_output_outputs_and_the_exit_come_back(enter):
    shell = enter()
    ran = shell.run("echo out; echo err >&2; echo A=1 > $TOEDAC_OUTPUT; exit 3", 120, split=True)
    assert (ran.ending.code, str(ran.ending)) == (3, "exit code 3")
    assert (ran.output.head, ran.errors.head, ran.written) == (b"out\n", b"err\n", b"A=1\n")
    assert str(shell.run("kill -INT $$", 120).ending) == "killed by signal SIGINT"
    assert check(shell, run="sh -c 'seq 99999; exit 3' | head -n 1").observed == {"exit_code": 3}
    assert check(shell, run="[[ a ]]; seq 9 | tee log").verdict == "met"


@pytest.mark.parametrize("text", ["echo \0", "#" * 300_000], ids=["null", "long"])
def test_a_command_that_cannot_start_fails_like_any_other(enter, text):
    code, output = run(enter(), text)
    assert (code, output.startswith("cannot start")) == (126, True)


def test_a_timeout_leaves_no_process_and_spares_other_commands(enter, monkeypatch):
    shell = enter()
    earlier, processes = shell.run("sleep 600 &", 120), []
    assert earlier.ending.code == 0
    hold = shell.hold

    def under_way(*arguments):
        command = hold(*arguments)
        command.release()
        processes.extend(sleepers(command.process.mark, 3))
        return command

    monkeypatch.setattr(Shell, "hold", lambda _, *arguments: under_way(*arguments))
    assert shell.run("(setsid sleep 600 &); env -i sleep 600 & sleep 600", 0.01).ending.timed_out
    assert len(processes) >= 3 and all(map(gone, processes))
    assert sleepers(earlier.process.mark, 1)


def test_closing_ends_everything_and_nothing_runs_afterwards(enter, work):
    shell = enter()
    command = start(shell, "trap 'touch asked; exit' TERM; setsid sleep 600 & wait")
    processes = sleepers(command.process.mark, 1)
    shell.sandbox.close()
    assert all(map(gone, processes))
    assert command.finished(120)
    assert (work / "asked").exists()
    with pytest.raises(Unavailable, match="has ended"):
        shell.hold("true")


def test_killing_the_runner_ends_everything_and_a_later_one_tidies_up(enter, work):
    arguments = [sys.executable, "-c", RUNNER, "setsid sleep 600 & sleep 600"]
    pipe = subprocess.PIPE
    with subprocess.Popen(arguments, cwd=work, stdin=pipe, stdout=pipe, text=True) as runner:
        mark, scratch = runner.stdout.readline().split()
        processes = sleepers(mark, 2)
        os.utime(Path(scratch).parent, (time.time() - 3600,) * 2)
        enter()
        assert Path(scratch).exists()
        runner.send_signal(signal.SIGKILL)
    eventually(lambda: all(map(gone, processes)))
    enter()
    eventually(lambda: not Path(scratch).exists())


def test_it_outlives_its_thread_and_serves_several_at_once(enter):
    with ThreadPoolExecutor(1) as pool:
        shell = pool.submit(enter).result()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: run(shell, f"echo {n}; exit {n}"), range(40)))
    assert results == [(n, f"{n}\n") for n in range(40)]


def test_a_link_shows_the_engine_no_more_than_the_sandbox_sees(enter, work, outside, tmp_path):
    (outside / "home").mkdir()
    targets = {"hidden": outside / "home/a", "tmp": tmp_path / "a", "seen": outside / "a"}
    for path in targets.values():
        path.write_text(REPORT)
    targets["proc"] = "/proc/self/environ"
    shell = enter([outside / "home"])
    for name, target in targets.items():
        found = check(shell, run=f"ln -s {target} {name}.xml", file=f"{name}.xml")
        assert found.failure_class == (None if name == "seen" else "missing-file")
    assert shell.glob("*.xml") == [work / "seen.xml"]
    assert check(shell, run="true", junit="hidden.xml").failure_class == "missing-file"
    with pytest.raises(FileNotFoundError):
        shell.keep_file(work / "hidden.xml")
    assert check(shell, file="seen.xml", contains="private").verdict == "met"
    assert check(shell, run="mkfifo pipe", file="pipe", contains="x").verdict == "unmet"


@pytest.mark.parametrize("swap", ["ln -s {}", "mkfifo", "mkdir"])
def test_outputs_are_read_only_from_a_plain_file(enter, tmp_path, swap):
    (tmp_path / "private").write_text("A=1")
    shell, swap = enter(), swap.format(tmp_path / "private")
    ran = shell.run(f"rm $TOEDAC_OUTPUT && {swap} $TOEDAC_OUTPUT", 120)
    assert (ran.ending.code, ran.written) == (0, b"")


@pytest.mark.parametrize("inside", [True, False])
def test_a_scratch_file_is_private_readable_and_removed(enter, inside):
    shell = enter() if inside else replace(enter(), sandbox=None)
    first, second = shell.scratch("prompt.md", b"one"), shell.scratch("prompt.md", b"two")
    assert (first.suffix, first.stat().st_mode & 0o777) == (".md", 0o600)
    assert run(shell, f"cat {first} {second}") == (0, "onetwo")
    shell.spool.discard(first.name)
    assert (first.exists(), second.exists()) == (False, True)
    (shell.sandbox or shell.spool).close()
    assert not second.exists()


def test_toedac_itself_runs_inside(enter):
    program = "import toedac.execution.shell as shell; print(shell.__file__)"
    here = sys.modules[Shell.__module__].__file__
    assert run(enter(), f"{PYTHON} -c '{program}'") == (0, f"{here}\n")


def test_a_missing_or_broken_bubblewrap_is_an_error(enter, tmp_path, monkeypatch):
    require_sandbox()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match="not on the PATH"):
        require_sandbox()
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    for attempt in (require_sandbox, enter):
        with pytest.raises(Unavailable, match="bwrap: No permissions"):
            attempt()
