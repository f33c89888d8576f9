"""Which reports a check's own command wrote, and making an incremental build write the rest."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from toedac.domain.checks import Check
from toedac.execution.checks.command import run_command
from toedac.execution.checks.finding import Finding
from toedac.execution.shell import Shell
from toedac.storage.files.decoding import decode, unicode_form

Stamps = set[tuple[int, ...]]
# File times come from a clock that ticks every few milliseconds.
_TICK = 0.02
_OPENING = re.compile(r"<(?:\w+:)?(?:testsuite|coverage\b)|^(?:TN|SF):|\A\Z", re.MULTILINE)


def _stamps_before_run(pattern: str, shell: Shell) -> Stamps:
    """How the reports look now. Any later write is sure to make them look different."""
    stamps = [_stamp(path) for path in shell.glob(pattern)]
    for *_, changed in stamps:
        tick = _TICK if changed % 10**9 else 2.0
        time.sleep(min(max(changed / 1e9 + tick - time.time(), 0), tick))
    # A new name, link, owner or mode moves only the last number, and writes nothing.
    return {stamp[:3] for stamp in stamps}


def is_fresh(path: Path, shell: Shell, before: Stamps | None) -> bool:
    """``before`` is None if the check ran nothing."""
    stamp = _stamp(path)
    if before is not None:
        return stamp[:3] not in before
    return shell.since is not None and min(stamp[2:]) / 1e9 > shell.since.timestamp() - _TICK


def is_report(path: Path, shell: Shell) -> bool:
    """Even one that was cut short. A glob may also match a `pom.xml`."""
    with shell.open(path) as file:
        start = file.read(4096)
    return bool(_OPENING.search(decode(start, unicode_form(start))))


def run_for_reports(
    check: Check, pattern: str, shell: Shell, read: Callable[[Stamps, Finding], Finding]
) -> Finding:
    """Run the check's command, and again without the reports that it passed over, if they matter.

    Nothing in an old report says whether it is up to date, left over or forged. A build that
    misses one of its outputs makes it anew, from the code as it is.
    """
    before = _stamps_before_run(pattern, shell)
    first = _run(check, shell)
    passed, paths = first.verdict == "met", shell.glob(pattern)
    unwritten = [path for path in paths if not is_fresh(path, shell, before)]
    old = [path for path in unwritten if is_report(path, shell)]
    wrote = len(unwritten) < len(paths)
    first = read(before, first)
    if not (passed and old) or (wrote and not first.needs_stale):
        return first
    with _set_aside({shell.destination(path).resolve() for path in old}, shell):
        second = _run(check, shell)
        remade = any(path.exists() and is_fresh(path, shell, before) for path in old)
    # If none was remade they were left over, and a suite need not pass twice in a row.
    return read(before, second) if remade or not wrote else first


def _run(check: Check, shell: Shell) -> Finding:
    run_command(check, shell, finding := Finding())
    return finding


@contextmanager
def _set_aside(paths: set[Path], shell: Shell) -> Iterator[None]:
    """Each comes back unless another has taken its place."""
    with ExitStack() as stack:
        for path in paths:
            # One that cannot be moved stays stale, and is named as such.
            with suppress(OSError), _folder_of(path, shell) as folder:
                os.rename(path.name, _aside(path), src_dir_fd=folder, dst_dir_fd=folder)
                stack.callback(_put_back, path, shell)
        yield


def _put_back(path: Path, shell: Shell) -> None:
    # The build may have cleaned its folder.
    with suppress(FileNotFoundError), _folder_of(path, shell) as folder:
        if os.path.lexists(path):
            os.unlink(_aside(path), dir_fd=folder)
        else:
            os.rename(_aside(path), path.name, src_dir_fd=folder, dst_dir_fd=folder)


def _aside(path: Path) -> str:
    return f".{path.name}.stale"


@contextmanager
def _folder_of(path: Path, shell: Shell) -> Iterator[int]:
    """Opened by the sandbox if there is one, so that only what it may write to is changed."""
    opener = shell.sandbox.open if shell.sandbox else os.open
    folder = opener(shell.destination(path.parent), os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield folder
    finally:
        os.close(folder)


def _stamp(path: Path) -> tuple[int, ...]:
    info = path.stat()
    return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns
