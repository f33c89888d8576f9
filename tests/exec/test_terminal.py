"""`exec` with a person at a real terminal."""

import os
import select
import subprocess
from contextlib import suppress

import pytest

from harness import PROGRAMS, eventually

pytestmark = pytest.mark.slow


class Terminal:
    def __init__(self, project, script):
        self.keyboard, theirs = os.openpty()
        self.shown = b""
        self.shell = subprocess.Popen(
            ["bash", "-c", script],
            cwd=project.folder,
            env=project.env | {"TERM": "xterm", "CI": "", "toedac": str(PROGRAMS / "toedac")},
            preexec_fn=lambda: os.login_tty(theirs),
        )
        os.close(theirs)

    def at(self, text, keys=b""):
        while text not in self.shown:
            assert select.select([self.keyboard], [], [], 120)[0], self.shown
            self.shown += os.read(self.keyboard, 4096)
        self.shown = self.shown.partition(text)[2]
        os.write(self.keyboard, keys)

    def finish(self):
        with suppress(OSError):
            while more := os.read(self.keyboard, 4096):
                self.shown += more
        os.close(self.keyboard)
        return self.shell.wait(120)


def test_colours_a_prompt_and_ctrl_c(project):
    project.write(
        "ask.sh",
        r"""
        test -t 1 && printf '\033[32mName?\033[0m '
        read -r name && echo "Hello $name" && exec sleep 300
        """,
    )
    terminal = Terminal(project, "for n in 1 2; do $toedac exec -- sh ask.sh; done; echo after")
    terminal.at(b"\x1b[32mName?\x1b[0m ", b"world\n")
    terminal.at(b"Hello world\r\n", b"\x03")
    assert terminal.finish() == -2
    assert terminal.shown == b"^C"
    assert [task["status"] for task in project.tasks()] == ["cancelled"]


def test_one_key_refuses_a_fix_and_another_permits_it_for_good(project):
    project.write("given")
    write = "$toedac exec -- sh -c 'echo made > out/a'; echo code $?"
    terminal = Terminal(project, f"<given {write}; {write}; rm -r out; {write}")
    terminal.at(b"n no: ", b"n")
    terminal.at(b"code 2")
    terminal.at(b"n no: ", b"a")
    terminal.at(b"Permitted from now on: `mkdir -p out`")
    terminal.at(b"toedac permissions revoke ")
    terminal.at(b"code 0")
    assert terminal.finish() == 0
    assert b"n no: " not in terminal.shown
    assert terminal.shown.endswith(b"code 0\r\n")


def test_what_runs_through_exec_cannot_permit_a_fix(project):
    inner = "read -r _; $toedac exec -- sh -c 'echo > out/a'; $toedac permissions revoke any; true"
    project.write("inner.sh", inner)
    terminal = Terminal(project, "$toedac exec -- sh inner.sh")
    eventually(lambda: [task for task in project.tasks() if task["status"] == "running"])
    os.write(terminal.keyboard, b"\n")
    terminal.at(b"y yes, n no: ", b"a")
    terminal.at(b"may not revoke a permission")
    assert terminal.finish() == 0
    assert not project.exists("out")
