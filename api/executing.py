"""`exec`: the command starts first, and toedac wakes up beside it. Whatever goes wrong with toedac,
the command runs and its checks are made.
"""

import os
import resource
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NoReturn

from toedac.domain.attached import Presence
from toedac.domain.errors import BadInput, Unavailable
from toedac.domain.labels import label_name
from toedac.execution.attached.command import AttachedCommand
from toedac.execution.attached.signals import Signals
from toedac.execution.waiting import Background, Interrupted

if TYPE_CHECKING:
    from toedac.engine.runner import Audience
    from toedac.projections.report import Report
    from toedac.service.commands import Attendant, CommandService, Recording

UNMET = 4
_PATIENCE = 30.0
_CONNECT_SECONDS = 3


@dataclass
class Execution:
    words: Sequence[str]
    allow: Sequence[str]
    checks: Sequence[str]
    warn: Callable[[str], None]
    audience: "Audience"
    person: "Attendant | None"
    for_json: bool = False
    """Then the command's output goes to standard error, and there is a report."""
    label: str | None = None
    report: "Report | None" = None

    def run(self) -> int:
        """The exit code; below 0, the signal by which to `leave`."""
        if not all(text.strip() for text in (self.words[0], *self.checks, *self.allow)):
            raise BadInput("the command, a --check and an --allow cannot be empty")
        self.label = label_name(self.label)
        signals, over = Signals(), threading.Event()
        command = AttachedCommand(self.words, signals, 2 if self.for_json else 1)
        command.start()
        with ExitStack() as stack:
            opening = Background(lambda: self._open(command, stack, over))
            command.wait()
            over.set()
            try:
                met = self._conclude(opening, signals)
            except Exception as error:  # noqa: BLE001  The command's result must still be given.
                cause = str(error).partition("\n")[0] or repr(error)
                self.warn(f"warning: this run is not recorded or healed: {cause}")
                met = bool(command.last.code) or self._check_alone(signals)
                if not opening.finished():
                    stack.pop_all()
        if signals.stop:
            return -signals.stop
        return command.last.code or (0 if met else UNMET)

    def _open(
        self, command: AttachedCommand, stack: ExitStack, over: threading.Event
    ) -> tuple["CommandService", "Recording"]:
        from toedac.service import opened

        opening = opened(
            notice=self.warn, patience=0, connect_seconds=_CONNECT_SECONDS, outwaits_stop=False
        )
        service = stack.enter_context(opening)
        commands = replace(service, audience=self.audience).commands
        presence: Presence = "terminal" if self.person else "unattended"
        recording = stack.enter_context(
            commands.recording(command, self.allow, self.checks, presence, self.label)
        )
        recording.attend(over.wait)
        return commands, recording

    def _conclude(
        self, opening: "Background[tuple[CommandService, Recording]]", signals: Signals
    ) -> bool:
        for _ in range(int(_PATIENCE / 0.1)):
            if opening.finished(0.1) or signals.has_lasted():
                break
        if not opening.finished():
            raise Unavailable("the database does not answer")
        if opening.error:
            raise opening.error
        commands, recording = opening.result
        commands.conclude(recording, self.person)
        self.report = commands.report(recording) if self.for_json else None
        return recording.journal.state.status == "completed" or not self.checks

    def _check_alone(self, signals: Signals) -> bool:
        if not self.checks:
            return True
        from toedac.execution.attached.checks import unmet

        try:
            problems = list(unmet(self.checks, signals))
        except Interrupted:
            return False
        for problem in problems:
            self.warn(problem)
        return not problems


def leave(code: int) -> NoReturn:
    """End this process as the command ended, so that a shell's loop stops at Ctrl-C."""
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler to take away.
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code if code >= 0 else 128 - code)  # A thread may still wait for the database.
