"""Playing one case with the real tools."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from remedies.cases import Case, Wrong, placed
from remedies.recording import Recording, record, replay, watching
from remedies.tools import path_with

from toedac.experience.diagnosis import analyse

_GIT = "[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n"
_NOT_INHERITED = ("MAKE", "MFLAGS", "GIT_", "PYTHON", "VIRTUAL_ENV", "LANGUAGE")


class Stage:
    def __init__(self, case: Case, root: Path) -> None:
        self.case, self.root, self.workspace = case, root, root / "work"
        kept = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
        own = {
            "PATH": path_with(case.needs),
            "LC_ALL": "C.UTF-8",
            "GIT_CONFIG_GLOBAL": str(root / "gitconfig"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.env = case.environment(root, kept | own)
        self.workspace.mkdir(parents=True)
        (root / "gitconfig").write_text(_GIT)
        for name, text in case.files.items():
            (self.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (self.workspace / name).write_bytes(placed(text, root).encode())

    def start(self, command: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            ["/bin/sh", "-c", command, "sh"],
            cwd=self.workspace,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def expect(self, passes: bool, what: str, command: str) -> str:
        with self.start(command) as process:
            try:
                output = process.communicate(timeout=600)[0].decode(errors="replace")
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        if (process.returncode == 0) != passes:
            raise Wrong(f"{what} {'failed' if passes else 'passed'}:\n{output[-3000:]}")
        return output

    def script(self, text: str) -> str:
        return placed(f"set -e\n{self.case.prelude}\nset -x\n{text}", self.root)

    @contextmanager
    def meanwhile(self) -> Iterator[None]:
        if self.case.meanwhile is None:
            yield
            return
        with self.start(placed(self.case.meanwhile, self.root)) as process:
            assert process.stdout
            process.stdout.readline()
            try:
                yield
            finally:
                os.killpg(process.pid, signal.SIGKILL)


def play(case: Case, root: Path) -> tuple[str, Recording | None]:
    """The command that cured it, and the recording. Raises Wrong if the case does not hold."""
    stage, command = Stage(case, root), placed(case.run, root)
    stage.expect(True, "the setup", stage.script(case.setup))
    with stage.meanwhile():
        output = stage.expect(False, "the command that should fail", command)
        try:
            if placed(case.shows, root) not in output:
                raise Wrong(f'the output does not show "{case.shows}"')
            with watching() as seen:
                found = case.suggestions(root, output, stage.env)
            chosen = case.judge(root, found)
        except Wrong as wrong:
            raise Wrong(f"{wrong}\n{analyse(output)[:4]}\n{output[-3000:]}") from None
        recording = None if case.meanwhile else record(case, root, output, seen, stage.env["PATH"])
        if chosen:
            stage.expect(False, "before the remedy, the check", stage.script(case.check))
            stage.expect(True, f"`{chosen.fix}`", chosen.fix.command)
            if chosen.fix.kind == "run":
                stage.expect(True, f"after `{chosen.fix}`, the command", command)
            elif chosen.fix.kind == "set":
                stage.expect(True, f"with `{chosen.fix}`, it", f"{chosen.fix}\n{command}")
            stage.expect(True, f"after `{chosen.fix}`, the check", stage.script(case.check))
    if recording:
        try:
            replay(case, recording, root.with_name("replayed"))
        except Wrong as wrong:
            raise Wrong(f"from its recording, {wrong}") from None
    return str(chosen.fix) if chosen else "", recording
