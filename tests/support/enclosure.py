"""A project inside bubblewrap: an ordinary user, a host name, a /tmp and small disks of its own.

Run as a script, this is the part inside, which runs each command that it is sent.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import warm
from harness import PROGRAMS, ROOT, Project, _checked

WORK, HOME, SPOOL = "/tmp/work", "/tmp/my home", "/tmp/toedac-1000/spool"


class Enclosure(Project):
    """``folder`` is WORK inside. ``disks`` maps a path inside to its size in megabytes."""

    def __init__(self, folder, disks=None):
        super().__init__(Path(folder) / "work")
        self.env = {
            "PATH": f"{PROGRAMS}:/usr/local/bin:/usr/bin:/bin",
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "HOME": HOME,
            "LANG": "C.UTF-8",
            "TOEDAC_EMBEDDING_MODEL": "none",
        }
        accounts = self.write("../passwd", f"user:x:1000:1000::{HOME}:/bin/sh\n")
        words = ["bwrap", "--die-with-parent", "--ro-bind", "/", "/", "--tmpfs", "/tmp"]
        words += ["--unshare-user", "--uid", 1000, "--gid", 1000, "--cap-drop", "ALL"]
        words += ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", "example"]
        words += ["--proc", "/proc", "--dev", "/dev", "--ro-bind", accounts, "/etc/passwd"]
        words += ["--bind", self.folder, WORK, "--dir", HOME]
        for path in (ROOT, sys.prefix, sys.base_prefix):  # They may lie under /tmp.
            words += ["--ro-bind", path, path]
        for path, size in (disks or {}).items():
            words += ["--size", size * 2**20, "--tmpfs", path]
        self._inside = subprocess.Popen(
            [*map(str, words), "--chdir", WORK, sys.executable, __file__],
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._inside.kill()  # All that runs inside ends with it.
        self._inside.communicate()

    def toedac(self, *arguments, code=0, **env):
        return self._ask(list(map(str, arguments)), code, env)

    def sh(self, script, code=0, **env):
        return self._ask(script, code, env)

    def _ask(self, command, code, env):
        pickle.dump((command, self.env | env), self._inside.stdin)
        self._inside.stdin.flush()
        return _checked(*pickle.load(self._inside.stdout), code)


def _serve():
    while sys.stdin.buffer.peek():
        command, env = pickle.load(sys.stdin.buffer)
        if isinstance(command, str):
            done = subprocess.run(
                command, shell=True, env=env, stdin=subprocess.DEVNULL, capture_output=True
            )
            result = done.returncode, done.stdout, done.stderr
        else:
            result = warm.run(command, WORK, env)
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
