"""Runs a real coding agent with an empty home and environment, and no network but loopback."""

import json
import subprocess
import sys
from pathlib import Path

import toedac

PORT = 8400
URL = f"http://127.0.0.1:{PORT}"
ROOT = Path(__file__).parents[2]
PROVIDER = Path(__file__).with_name("mock_provider.py")
BINS = ["node_modules/.bin", "mini/bin"]
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/passwd", "/etc/group"]


class Isolation:
    def __init__(self, folder, programs):
        self.folder, self.programs = folder, programs
        self.home, self.work = folder / "home", folder / "work"
        self.home.mkdir()
        self.work.mkdir()
        self.shared = []
        self.env = {
            "HOME": "/home/user",  # Codex does not work with a home under /tmp.
            "PATH": ":".join([*(str(programs / folder) for folder in BINS), SYSTEM_PATH]),
            "PYTHONPATH": str(Path(toedac.__file__).parents[1]),
        }

    def has(self, program):
        return any((self.programs / folder / program).exists() for folder in BINS)

    def run(self, command, replies, wrapper=()):
        """The command's exit code and output, with the scripted model at URL."""
        script, log = self.folder / "replies.json", self.folder / "requests.jsonl"
        script.write_text(json.dumps(replies))
        log.write_text("")
        visible = [*SYSTEM, sys.base_prefix, sys.prefix, self.programs, ROOT, *self.shared]
        visible += [path for path in sys.path if path.endswith("site-packages")]
        done = subprocess.run(
            [
                *("bwrap", "--unshare-all", "--die-with-parent", "--clearenv"),
                *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
                *(word for path in visible for word in ("--ro-bind-try", path, path)),
                *("--bind", self.folder, self.folder, "--bind", self.home, self.env["HOME"]),
                *(word for pair in self.env.items() for word in ("--setenv", *pair)),
                *("--chdir", self.work, sys.executable, "-I", PROVIDER, str(PORT), script, log),
                *(*wrapper, "sh", "-c", command),
            ],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=180,
        )
        self.requests = log.read_text().splitlines()
        return done.returncode, done.stdout
