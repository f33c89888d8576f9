"""Whether it is the service that was just started that answers, or something else on its port."""

import os
import re
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from toedac.domain.checks import Check
from toedac.domain.text import shorten
from toedac.execution.processes.command import HeldCommand
from toedac.execution.processes.identity import MARKS, family
from toedac.execution.processes.request import is_local
from toedac.execution.secrets.vault import Unrevealable
from toedac.execution.shell import Shell, Unset

_NUMBER = re.compile(r"(?<![\w.])\d{2,5}(?![\w.])")
_VARIABLE = re.compile(r"\$(\w+)")
_MANAGER = re.compile(r"(?<![\w./-])(?:services?|\w+ctl|docker|podman)\s")
_IN_BACKGROUND = re.compile(r"(?<![&>|])&(?![&>])")


class Doubt(NamedTuple):
    """Why passing checks do not show that the service is up."""

    rival: str | None = None
    """What else answers. If nothing is known to, the service only has to stay alive."""


class Witness:
    """It is made before the service starts, so that it knows what was there already."""

    def __init__(self, shell: Shell, text: str, refuted: Collection[Check], isolated: bool) -> None:
        """``refuted`` are the checks that fail now. Nothing can answer into an ``isolated`` one."""
        self._shell, self._text, self._refuted = shell, text, set(refuted)
        self._isolated, self._began = isolated, time.time()
        self._before = {} if isolated else listeners()

    def saw_unmet(self, check: Check) -> None:
        """One failed request does not show that a server which can be seen has gone."""
        if not any(port in self._before for port in _ports(check, self._shell, self._before)):
            self._refuted.add(check)

    def doubt(
        self, command: HeldCommand, shell: Shell, expect: Sequence[Check], criteria: Sequence[Check]
    ) -> Doubt | None:
        """Asked once every check in ``expect`` passes. ``shell`` has the service's outputs."""
        if self._isolated:
            return None
        own = family(command.process.mark, command.process)
        now = listeners()
        held = {port for port, holders in now.items() if any(p in own for p in holders)}
        others = {port: [p for p in holders if p not in own] for port, holders in now.items()}
        asked = [(check, port) for check in expect for port in _ports(check, shell, now)]
        delegated = not own and not _IN_BACKGROUND.search(self._text)
        if asked:
            if any(self._owns(c, port, held, others.get(port, []), delegated) for c, port in asked):
                return None
            return _taken(asked[0][1], others.get(asked[0][1], []))
        # Its own checks name no port, but the criteria may ask an earlier copy of it.
        named = _numbers(" ".join((self._text, *shell.variables.values())))
        for port in (port for check in criteria for port in _ports(check, shell, now)):
            twins = [p for p in others.get(port, []) if _program(p) in map(_program, own)]
            if twins and named.isdisjoint(held):
                return _taken(port, twins)
        shown = held or delegated or not expect or not self._refuted.isdisjoint(expect)
        return None if shown or any(self._wrote(check, shell) for check in expect) else Doubt()

    def _owns(
        self,
        check: Check,
        port: int,
        held: Collection[int],
        others: list[psutil.Process],
        delegated: bool,
    ) -> bool:
        earlier = self._before.get(port, [])
        if any(process in earlier for process in others):
            # It is a proxy if it answers well only now, or a daemon that was told to start it.
            daemon = delegated and not any(map(self._is_left_over, others))
            return check in self._refuted or daemon
        if port in held:
            return True
        # A newcomer may be a container's proxy, unless another of toedac's commands began it.
        fresh = bool(earlier or others) or check in self._refuted
        return delegated or (fresh and not any(map(self._is_left_over, others)))

    def _is_left_over(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            inherited = self._shell.environment.get(MARKS, "").split()
            marked = set(process.environ().get(MARKS, "").split()).difference(inherited)
            older = process in {p for holders in self._before.values() for p in holders}
            # A daemon runs as another user, in the root folder, or under a manager of services.
            ours = process.uids().real == os.getuid() and process.cwd() != "/"
            return bool(marked) or (older and ours and not _MANAGER.search(self._text))
        return False

    def _wrote(self, check: Check, shell: Shell) -> bool:
        with suppress(OSError, ValueError, Unset, Unrevealable):
            path = check.file and shell.folder / shell.expand(check.file)
            return bool(path and shell.stat(path).st_ctime >= self._began)
        return False


def stand_ins(
    checks: Sequence[Check], shell: Shell, task: str, actions: Collection[str]
) -> list[psutil.Process]:
    """The processes that these actions of the task have left on the ports that the checks ask."""
    now, found = listeners(), []
    for port in {port for check in checks for port in _ports(check, shell, now)}:
        for process in now.get(port, ()):
            with suppress(psutil.Error):
                variables = process.environ()
                if (
                    variables.get("TOEDAC_TASK") == task
                    and variables.get("TOEDAC_ACTION") in actions
                ):
                    found.append(process)
    return found


def listeners() -> dict[int, list[psutil.Process]]:
    """By TCP port. Another user's processes cannot be seen."""
    found: dict[int, list[psutil.Process]] = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            sockets = process.net_connections("tcp")
            for port in {s.laddr[1] for s in sockets if s.status == psutil.CONN_LISTEN and s.laddr}:
                found.setdefault(port, []).append(process)
    return found


def _ports(check: Check, shell: Shell, listening: Collection[int]) -> list[int]:
    """The ports of this machine that a check asks. In a command, any number may be one."""
    ports: list[int] = []
    with suppress(ValueError, Unset, Unrevealable):
        for url in filter(None, (check.http, check.screenshot)):
            if is_local(url := shell.expand(url)):
                parts = urlsplit(url)
                ports.append(parts.port or (443 if parts.scheme == "https" else 80))
        command = shell.expand(_VARIABLE.sub(r"${\1}", check.run or ""), strict=False)
        ports += sorted(_numbers(command).intersection(listening))
    return ports


def _numbers(text: str) -> set[int]:
    return set(map(int, _NUMBER.findall(text)))


def _program(process: psutil.Process) -> object:
    with suppress(psutil.Error):
        return [Path(word).name for word in process.cmdline()[:2]]
    return object()


def _taken(port: int, holders: list[psutil.Process]) -> Doubt:
    who = "another process"
    with suppress(psutil.Error, IndexError):
        who = f"process {holders[0].pid} ({shorten(' '.join(holders[0].cmdline()), 80)})"
    return Doubt(f"port {port} is already in use: {who} answers there, and not this service")
