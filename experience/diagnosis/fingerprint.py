"""What is kept of an error: its headline, its fingerprint, its names and an excerpt."""

import re
from hashlib import sha256

from toedac.experience.diagnosis.causes import Reading, has_error_word, read
from toedac.experience.diagnosis.masks import steady, steady_name
from toedac.experience.diagnosis.salient import LINE_LENGTH, salient_lines

_EXCERPT_LENGTH, _MOST = 3000, 4500
# In these, another number is another cause.
_EXACT = ("assertion", "wrong-version")
_QUOTED_OR_STATUS = re.compile(
    r"['\"`‘]([A-Za-z][\w./-]{1,60})['\"`’]|(?:HTTP\S*|status(?: code)?|error)\W+([45]\d\d)\b",
    re.IGNORECASE,
)
# A file, a host, a port or a variable, in a line from which no rule took subjects.
_NAME = re.compile(
    r"(?<![\w./-])[\w./-]+\.[a-z]+\b(?![.(]\w)|\b\d+(?:\.\d+){3}\b|port:\d+|\b[A-Z]+_[A-Z\d_]+\b"
)


def headline(error: str) -> str:
    last, cause = _last_line(error), read(error).cause
    line = cause if cause and not last.startswith("timed out after") else last
    half = LINE_LENGTH // 2
    return line if len(line) <= LINE_LENGTH else f"{line[: half - 1]}…{line[-half:]}"


def particulars(error: str) -> list[str]:
    """What tells look-alikes apart: subjects, quoted names, status codes, or the exit code."""
    reading = read(error)
    found = [steady_name(subject) for subject in reading.subjects]
    told = "\n".join(_told(reading))
    found += map("".join, _QUOTED_OR_STATUS.findall(told))
    if reading.wrapped or reading.failure_class == "assertion":
        found += told.splitlines()
    if reading.unexplained or not reading.subjects:
        found += _NAME.findall(told)
    if not (reading.known or any(map(has_error_word, salient_lines(error)))):
        found += re.findall(r"exit code \d+$", _last_line(error))
    return sorted(set(found))


def fingerprint(error: str, command: str = "") -> str:
    reading, last = read(error), _last_line(error)
    parts = sorted({*_told(reading), *map(steady_name, reading.subjects)})
    if not reading.cause or not re.search(r"[^\W\d]", re.sub(r"<\w+>", "", "".join(parts))):
        # A bare exit code says nothing about the cause, so it stays with its own command.
        parts = [last.partition(" after ")[0], command]
    if last.startswith("timed out after"):
        parts.append("timed out")
    return sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]


def excerpt(output: str) -> str:
    """As much of a long output as an event should hold: its end, after what diagnosis rests on."""
    output = output.strip()
    if len(output) <= _EXCERPT_LENGTH:
        return output
    reading = read(output)
    hits = list(reading.hits)
    if reading.decider and all(hit.rule is not reading.decider.rule for hit in hits):
        hits.append(reading.decider)
    needed = {*reading.unexplained, *(i for hit in hits for i in hit.lines)}
    # A list of names is known by the line that ends it.
    needed |= {hit.lines.stop for hit in hits if len(hit.lines) > 1} - {len(reading.lines)}
    kept = [(line.prefix + line.text) for line in map(reading.lines.__getitem__, sorted(needed))]
    end = output[-min(_EXCERPT_LENGTH, max(_MOST - len("".join(kept)), LINE_LENGTH)) :]
    end = end.partition("\n")[2] or end
    # Cut off from what came before it, the end may read differently. Then it has to go.
    salient = [line for line in salient_lines(output) if not any(line in k for k in (*kept, end))]
    for earlier in ([*salient, *(line for line in kept if line not in end)], kept):
        short = "\n".join([*earlier, "…", end])
        if _gist(short) == _gist_of(reading):
            return short
    last = _last_line(output)
    return "\n".join(["…", *kept, *([last] if reading.lines[-1].text == last not in kept else [])])


def _told(reading: Reading) -> list[str]:
    """The lines that make this failure the one that it is."""
    told = [steady(reading.lines[index].text) for index in reading.unexplained]
    for rule, _, text, subjects in reading.hits:
        exact = rule.failure_class in _EXACT and (rule.role != "summary" or bool(subjects))
        told.append(f"<{rule.id}>" if rule.by_subjects and subjects else steady(text, exact))
    return told


def _gist(error: str) -> object:
    return _gist_of(read(error))


def _gist_of(reading: Reading) -> object:
    rule = reading.decider and reading.decider.rule
    return rule, reading.cause, reading.subjects, set(_told(reading))


def _last_line(error: str) -> str:
    return error.strip().rpartition("\n")[2][:LINE_LENGTH]
