import signal
import subprocess
import sys

import pytest

from harness import eventually
from toedac.storage.files.drafts import filling, replacing, write_whole

WRITER = """
import os, sys, time
from pathlib import Path
from toedac.storage.files.drafts import filling, replacing
def die():
    os.kill(os.getpid(), int(sys.argv[2]))
    time.sleep(60)
if sys.argv[1] == "file":
    with replacing(Path("-old")) as file:
        file.write(bytes(100_000))
        die()
Path("new/deep/.closed").mkdir(parents=True)
with filling(Path("new/deep"), [Path("new/deep"), Path("new")]):
    Path("new/deep/.closed/link").symlink_to(Path.cwd())
    Path("new/deep/.closed").chmod(0o500)
    die()
"""


@pytest.mark.parametrize("kind", ["file", "folder"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_writer_that_is_ended_leaves_things_as_they_were(tmp_path, kind, number):
    (old := tmp_path / "-old").write_text("kept")
    command = [sys.executable, "-c", WRITER, kind, str(int(number))]
    ended = subprocess.run(
        command, cwd=tmp_path, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    )
    assert ended.returncode == -number
    if number == signal.SIGKILL:
        eventually(lambda: list(tmp_path.iterdir()) == [old])
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "kept")


def test_a_folder_that_was_there_stays_and_a_finished_one_is_kept(tmp_path):
    with pytest.raises(KeyError), filling(tmp_path, []):
        (tmp_path / "half").touch()
        raise KeyError
    with filling(tmp_path, []):
        (tmp_path / "whole").touch()
    assert list(tmp_path.iterdir()) == [tmp_path / "whole"]


def test_the_next_write_removes_an_abandoned_draft_but_not_a_live_one(tmp_path):
    with replacing(tmp_path / "slow") as file:
        file.write(bytes(100_000))
        (tmp_path / ".toedac-backup-powercut.part").write_text("half")
        write_whole(tmp_path / "quick", b"", "a test")
    assert {path.name for path in tmp_path.iterdir()} == {"slow", "quick"}
