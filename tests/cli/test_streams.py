"""Output that nobody can read changes neither what a command does nor how it ends."""

import os
import pty
from contextlib import ExitStack
from pathlib import Path

import pytest

import warm

ASKS = {"run": "touch approved", "approval": True}


def dead_end(kind):
    if kind == "full":
        return Path("/dev/full").open("wb")
    reader, writer = pty.openpty() if kind == "terminal" else os.pipe()
    os.close(reader)
    return os.fdopen(writer, "wb")


def unread(project, kind, *arguments, errors_too=False):
    """The exit code, and what went to standard error."""
    said = project.beside("said").write("stderr")
    with ExitStack() as stack:
        streams = Path(os.devnull).open(), dead_end(kind), said.open("wb")  # noqa: SIM115
        nothing, out, err = map(stack.enter_context, streams)
        given = nothing, out, out if errors_too else err
        process = warm.Forked(list(arguments), project.folder, project.env, given)
    return process.poll(120), said.read_text()


@pytest.mark.parametrize(
    ("kind", "flags", "errors_too"),
    [("pipe", [], False), ("pipe", ["--json"], True), ("terminal", [], True), ("full", [], False)],
)
def test_a_task_keeps_its_exit_code(project, kind, flags, errors_too):
    def ending(*arguments):
        code, said = unread(project, kind, *arguments, *flags, errors_too=errors_too)
        full = "toedac: cannot write the output: No space left on device\n"
        assert said == full * (kind == "full")
        return code

    assert ending("run", project.task("true", ASKS)) == 3
    assert ending("answer", project.inbox()[0]["id"], "--approve", "--go") == 0
    assert project.exists("approved")


def test_a_reading_command_ends_quietly_unless_its_output_is_lost(project):
    waiting = project.run(ASKS, code=3)["id"]
    assert unread(project, "pipe", "list") == (0, "")
    assert unread(project, "pipe", "timeline", waiting, "--follow") == (0, "")
    assert unread(project, "pipe", "show", "nothing", errors_too=True)[0] == 2
    code, said = unread(project, "full", "list")
    assert code == 5 and "No space left" in said
