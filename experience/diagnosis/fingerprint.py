"""Reducing an error to the lines that say what went wrong, and those to a fingerprint."""

import re
from functools import lru_cache
from hashlib import sha256
from itertools import islice

_LINES_KEPT = 5
_LINE_LENGTH = 300
_EXCERPT_LENGTH = 3000
_CACHED = 100_000
_ERROR_LOOKING = re.compile(
    r"error|exception|fail|fatal|panic|denied|refused|cannot|can't|could not|couldn't|unable"
    r"|not found|no such|not permitted|nonexistent|missing|invalid|timed out|already|conflict"
    r"|locked|expired|assert|^e\s|错误|失败|异常|超时|拒绝|无法|找不到|不存在"
)
# Stack frames, quoted source and tallies of zero look like errors and say nothing.
_NOISE = re.compile(
    r"""^(Traceback\ \(|File\ ".*",\ line\ \d|at\ \S+.*[:(]|raise\ |except\ |During\ handling
       |The\ above\ exception|[\W_]*$|(\w*warning|warn)\b|.*\b0\ (errors|failed|failures)\W*$)""",
    re.IGNORECASE | re.VERBOSE,
)
# The engine's own last line, which is all there is if a command failed silently.
# Those of make and npm likewise only pass on another program's exit code.
_BARE = re.compile(
    r"exit code -?\d+|killed by signal \w+|timed out after \S+"
    r"|g?make(\[\d+\])?: \*\*\* \[.*\] Error \d+|npm (ERR!|error) (code ELIFECYCLE|Exit status \d+)"
)
_PARTICULAR = re.compile(
    r"['\"`‘]([A-Za-z][A-Za-z_-]{1,40})['\"`’]"
    r"|(?:HTTP\S*|status(?: code)?|error)\W+([45]\d\d)\b"
    r"|([\w-]+): (?:command )?not found",
    re.IGNORECASE,
)
_MASKS = [
    (r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?[.,\d]*(?:Z|[+-]\d\d:?\d\d)?)?", "<time>"),
    (r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\d+ )?[A-Z][a-z]{2}\b", "<time>"),
    (r"\b\w+://[^\s'\"<>)]+", "<url>"),
    (r"(?:[A-Za-z]:)?[\w.~@+-]*(?:[/\\][\w.~@+-]+)+/?", "<path>"),
    (r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b", "<n>"),
    (r"\b0x[0-9a-fA-F]+\b|\b(?=[a-f]*\d)[0-9a-f]{6,}\b|\b[0-9a-f]{8,}\b", "<n>"),
    (r"\b(?=[A-Za-z]*\d)[A-Za-z\d]{12,}\b|\btmp\w{8}\b|\btmp\.\w{10}\b", "<n>"),
    (r"\d+(?:[.,:]\d+)*", "<n>"),
    (r"\s+", " "),
]


def salient_lines(error: str) -> list[str]:
    """The last few error-looking lines; or else the last lines; none for a silent failure."""
    return list(
        _salient_lines(error) if len(error) < _CACHED else _salient_lines.__wrapped__(error)
    )


@lru_cache(16)  # Class, fingerprint, headline and search each ask about the same error.
def _salient_lines(error: str) -> list[str]:
    lines = [line for line in message_lines(error) if not _BARE.fullmatch(line)]
    telling = filter(_looks_like_error, dict.fromkeys(lines[::-1]))
    return list(islice(telling, _LINES_KEPT))[::-1] or lines[-3:]


def _looks_like_error(line: str) -> bool:
    return _ERROR_LOOKING.search(line.lower()) is not None


def message_lines(error: str) -> list[str]:
    lines = (line.strip()[:_LINE_LENGTH] for line in _without_source(error.splitlines()))
    return [line for line in lines if not _NOISE.match(line)]


def _without_source(lines: list[str]) -> list[str]:
    """Python prints a line of code under each frame."""
    frames = {index + 1 for index, line in enumerate(lines) if line.startswith('  File "')}
    return [line for i, line in enumerate(lines) if i not in frames or not line.startswith("    ")]


def particulars(error: str) -> list[str]:
    """What tells look-alikes apart: quoted names, status codes, or else the exit code."""
    lines = salient_lines(error)
    found = ["".join(groups) for line in lines for groups in _PARTICULAR.findall(line)]
    if not any(map(_looks_like_error, lines)):
        found += re.findall(r"exit code \d+$", error.strip())
    return sorted(set(found))


def headline(error: str) -> str:
    lines = salient_lines(error)
    last = error.strip().rpartition("\n")[2][:_LINE_LENGTH]
    return lines[-1] if lines and not last.startswith("timed out after") else last


@lru_cache(64)
def mask_particulars(line: str) -> str:
    for pattern, placeholder in _MASKS:
        line = re.sub(pattern, placeholder, line)
    return line


def fingerprint(error: str, command: str = "") -> str:
    lines = [mask_particulars(line) for line in salient_lines(error)]
    telling = any(re.search(r"[^\W\d]", re.sub(r"<\w+>", "", line)) for line in lines)
    last = error.strip().rpartition("\n")[2]
    # A bare exit code says nothing about the cause, so it stays with its own command.
    parts = list(dict.fromkeys(lines)) if telling else [last.partition(" after ")[0], command]
    if last.startswith("timed out after"):
        parts.append("timed out")
    return sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]


def excerpt(output: str) -> str:
    """As much of a long output as an event should hold: its end, after earlier error lines."""
    output = output.strip()
    if len(output) <= _EXCERPT_LENGTH:
        return output
    end = output[-_EXCERPT_LENGTH:]
    end = end.partition("\n")[2] or end
    earlier = [line for line in salient_lines(output) if line not in end]
    return "\n".join([*earlier, "…", end])
