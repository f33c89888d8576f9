"""The lines by which a search compares failures.

Unlike a cause, they include a tool's footer: it says which tool failed, and that finds better
neighbours. What tells two causes under one footer apart is their particulars.
"""

import re
from functools import lru_cache
from itertools import islice

from toedac.domain.text import without_colours
from toedac.experience.diagnosis.causes import BARE, has_error_word, read

LINE_LENGTH = 300
_LINES_KEPT = 5
_CACHED = 100_000
_NOISE = re.compile(
    r"""^(Traceback\ \(|File\ ".*",\ line\ \d|at\ \S+.*[:(]|raise\ |except\ |During\ handling
       |The\ above\ exception|[\W_]*$|(\w*warning|warn)\b|.*\b0\ (errors|failed|failures)\W*$)""",
    re.IGNORECASE | re.VERBOSE,
)


def salient_lines(error: str) -> list[str]:
    """The last few error-looking lines, or else the last lines; none for a silent failure."""
    return list((_salient if len(error) < _CACHED else _salient.__wrapped__)(error))


@lru_cache(16)
def _salient(error: str) -> list[str]:
    lines = [line.strip()[:LINE_LENGTH] for line in _without_source(without_colours(error))]
    lines = [line for line in lines if not (_NOISE.match(line) or BARE.fullmatch(line))]
    telling = filter(has_error_word, dict.fromkeys(lines[::-1]))
    found = list(islice(telling, _LINES_KEPT))[::-1] or lines[-3:]
    reading = read(error)
    cause = reading.cause[:LINE_LENGTH]
    # A long footer crowds the cause out, and a long line has it cut off.
    crowded = len(found) == _LINES_KEPT or LINE_LENGTH in map(len, found)
    hidden = crowded and reading.known and not any(cause[:40] in line for line in found)
    return [cause, *found] if hidden else found


def _without_source(error: str) -> list[str]:
    """Python prints a line of code under each frame."""
    lines = error.splitlines()
    frames = {index + 1 for index, line in enumerate(lines) if line.startswith('  File "')}
    return [line for i, line in enumerate(lines) if i not in frames or not line.startswith("    ")]
