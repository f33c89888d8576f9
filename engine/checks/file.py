"""`file`: a path that must exist."""

import mmap
import stat
from pathlib import Path

from toedac.domain.checks import Check
from toedac.engine.checks.content import (
    as_text,
    judge_content,
    judge_last_line,
    judge_text,
    wanted_text,
)
from toedac.engine.checks.finding import Finding
from toedac.engine.site import MAX_FILE_BYTES, Site, Unset


def read_file(check: Check, site: Site, finding: Finding) -> None:
    written = site.expand(check.file or "")
    if not written.rpartition("/")[2] and not (check.file or "").endswith("/"):
        raise Unset(f"{check.file} ends in an empty variable, so it names no file")
    name, path = site.say(written), site.folder / written
    reads = check.contains is not None or check.bounded
    try:
        found = site.stat(path)
        if stat.S_ISREG(found.st_mode):
            finding.observed["size"] = found.st_size
            finding.evidence.append(site.keep_file(path))
            if found.st_size > MAX_FILE_BYTES:
                _judge_large(check, site, name, path, finding)
            elif reads:
                with site.open(path) as file:
                    judge_content(check, site, name, file.read(MAX_FILE_BYTES), finding)
        elif reads:
            finding.unmet(f"{name} is not a regular file, so it cannot be read", "assertion")
    except (FileNotFoundError, NotADirectoryError):
        finding.unmet(f"{name}: No such file or directory", "missing-file")
    except OSError as error:
        finding.broken(f"{name}: {error.strerror}")
    if not reads:
        finding.note(f"{name} exists")


def _judge_large(check: Check, site: Site, name: str, path: Path, finding: Finding) -> None:
    with site.open(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if check.contains:
            found = content.find(wanted_text(check, site).encode()) >= 0
            judge_text(check, site, name, found, finding)
        if check.bounded:
            judge_last_line(check, site, as_text(content[-4096:]), finding)
