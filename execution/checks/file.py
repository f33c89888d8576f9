"""`file`: a path that must exist."""

import mmap
import stat
from pathlib import Path

from toedac.domain.checks import Check
from toedac.execution.checks.content import (
    judge_content,
    judge_last_line,
    judge_text,
    wanted_text,
)
from toedac.execution.checks.finding import Finding
from toedac.execution.shell import MAX_FILE_BYTES, Shell, Unset
from toedac.storage.files.decoding import readable


def read_file(check: Check, shell: Shell, finding: Finding) -> None:
    written = shell.expand(check.file or "")
    if not written.rpartition("/")[2] and not (check.file or "").endswith("/"):
        raise Unset(f"{check.file} ends in an empty variable, so it names no file")
    name, path = shell.say(written), shell.folder / written
    reads = check.contains is not None or check.bounded
    try:
        found = shell.stat(path)
        if stat.S_ISREG(found.st_mode):
            finding.observed["size"] = found.st_size
            finding.evidence.append(shell.keep_file(path))
            if found.st_size > MAX_FILE_BYTES:
                _judge_large(check, shell, name, path, finding)
            elif reads:
                with shell.open(path) as file:
                    judge_content(check, shell, name, file.read(MAX_FILE_BYTES), finding)
        elif reads:
            finding.unmet(f"{name} is not a regular file, so it cannot be read", "assertion")
    except (FileNotFoundError, NotADirectoryError):
        finding.unmet(f"{name}: No such file or directory", "missing-file")
    except OSError as error:
        finding.broken(f"{name}: {error.strerror}")
    if not reads:
        finding.note(f"{name} exists")


def _judge_large(check: Check, shell: Shell, name: str, path: Path, finding: Finding) -> None:
    with shell.open(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if check.contains:
            found = content.find(wanted_text(check, shell).encode()) >= 0
            judge_text(check, shell, name, found, finding)
            if not found:
                finding.unmet(f"a file above {MAX_FILE_BYTES >> 20} MB is searched only as UTF-8")
        if check.bounded:
            judge_last_line(check, shell, readable(content[-4096:]), finding)
