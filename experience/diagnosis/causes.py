"""Choosing, among all that a log says, the lines that say what went wrong."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, get_args

from toedac.experience.diagnosis.found import MOST_SUBJECTS, UNKNOWN, Subject
from toedac.experience.diagnosis.lines import LogLine, read_lines, within
from toedac.experience.diagnosis.rulebook import Hit, Role, hits_in
from toedac.experience.diagnosis.subjects import address_in

_MOST_HITS, _MOST_LINES, _LAST_LINES = 12, 5, 3
_ROOM = 1500
_SMALL = 100_000
_STRENGTH = {role: place for place, role in enumerate(get_args(Role))}
_ADDRESSED = ("network", "timeout", "rate-limit", "broken-download", "untrusted")
_ERROR_LOOKING = re.compile(
    r"error|exception|fail|fatal|panic|denied|refused|cannot|can't|could not|couldn't|unable"
    r"|not found|no such|not permitted|nonexistent|missing|invalid|timed out|already|conflict"
    r"|locked|expired|assert|^e\s|错误|失败|异常|超时|拒绝|无法|找不到|不存在"
    r"|fehler|erreur|échec|impossible|no se p|エラー|失敗|できません"
)
_NO_ERRORS = re.compile(r"\b0 (errors|failed|failures)\W*$")
_STATES_AN_ERROR = re.compile(r"(?:\S+:? )?(?:[\w.$]*(?:error|exception)|fatal|panic|E): ", re.I)
# The engine's own last line, which is all there is if a command failed silently.
# Those of make and npm likewise only pass on another program's exit code.
BARE = re.compile(
    r"exit code -?\d+|killed by signal \w+|timed out after \S+"
    r"|g?make(\[\d+\])?: \*\*\* \[.*\] Error \d+"
    r"|(npm (ERR!|error) )?(code ELIFECYCLE|Exit status \d+)"
)


class Reading(NamedTuple):
    lines: list[LogLine]
    decider: Hit | None
    """What names the class."""
    hits: list[Hit]
    """The cause, and then others of its kind."""
    unexplained: list[int]
    """Lines that no rule knows, and that may tell one failure from another."""
    wrapped: bool
    """Whether a tool has added a footer or a summary, which other failures have too."""
    cause: str
    subjects: tuple[Subject, ...]

    @property
    def failure_class(self) -> str:
        return self.decider.rule.failure_class if self.decider else UNKNOWN

    @property
    def known(self) -> bool:
        """Whether a rule knew the cause itself."""
        return bool(self.hits) and self.hits[0].rule.role != "summary"


def read(error: str) -> Reading:
    return (_read_small if len(error) < _SMALL else _read_large)(error)


def has_error_word(text: str) -> bool:
    return _ERROR_LOOKING.search(text.lower()) is not None


def looks_like_error(line: LogLine) -> bool:
    telling = line.text.startswith("E: ") or has_error_word(line.prefix + line.text)
    return telling and not _NO_ERRORS.search(line.text)


def _read(error: str) -> Reading:
    lines = read_lines(error)
    every = hits_in(lines)
    hits = [hit for hit in every if hit.rule.role != "footer"]
    best = _strongest(hits)
    # An exception that no rule can class still fails a test, or a build.
    summaries = (hit for hit in hits if hit.rule.role == "summary")
    decider = _strongest(summaries) or best if best and _classless(best) else best
    said = [i for i, ln in enumerate(lines) if ln.voice == "said" and not BARE.fullmatch(ln.text)]
    known = {index for hit in every for index in hit.lines}
    unknown = [index for index in said if index not in known]
    kin = _kin(best, decider, hits) if best and decider else []
    if best and best.rule.role != "summary":
        after = max(hit.lines.stop for hit in hits if hit.rule is best.rule)
        later = [i for i in unknown if i >= after and _STATES_AN_ERROR.match(lines[i].text)]
        unexplained = _errors(lines, later)
        cause = kin[0].text
    else:
        unexplained = _errors(lines, unknown)
        stated = [index for index in unexplained if _states_an_error(lines[index])]
        tests = [hit for hit in kin if hit.subjects and hit.rule.failure_class == "assertion"]
        # The best account there is: a stated error, a test's name, any error, a summary, the end.
        accounts = [
            *(lines[index].text for index in stated[-1:]),
            *(hit.text for hit in tests),
            *(lines[index].text for index in unexplained[-1:]),
            *(hit.text for hit in kin if not BARE.fullmatch(hit.text)),
        ]
        if not (tests or unexplained):
            unexplained = (unknown or ([] if kin else said))[-_LAST_LINES:]
        cause = [*accounts, *(lines[index].text for index in unexplained[-1:]), ""][0]
    added = (hit for hit in every if hit.rule.role in ("footer", "summary"))
    wrapped = any(not BARE.fullmatch(hit.text) for hit in added)
    return Reading(lines, decider, kin, unexplained, wrapped, cause, _subjects(kin))


# Class, fingerprint, headline and search each ask about the same error.
_read_small, _read_large = lru_cache(32)(_read), lru_cache(1)(_read)


def _states_an_error(line: LogLine) -> bool:
    return line.prefix.startswith("E ") or _STATES_AN_ERROR.match(line.text) is not None


def _classless(hit: Hit) -> bool:
    return hit.rule.failure_class == UNKNOWN


def _strongest(hits: Iterable[Hit]) -> Hit | None:
    """What ended a program is near the end."""
    return max(hits, key=lambda hit: (_STRENGTH[hit.rule.role], hit.lines.start), default=None)


def _kin(best: Hit, decider: Hit, hits: Sequence[Hit]) -> list[Hit]:
    rule, classes = best.rule, {best.rule.failure_class, decider.rule.failure_class}
    own = [hit for hit in hits if hit.rule is rule]
    others = [
        hit
        for hit in reversed(hits)
        if hit.rule is not rule and hit.rule.failure_class in classes and not rule.by_subjects
    ]
    # A tally, or a summary that names nothing, comes and goes with a tool's options.
    others = [hit for hit in others if hit.subjects or _STRENGTH[hit.rule.role] > _STRENGTH["hint"]]
    return [*_distinct(own if rule.first else own[::-1]), *_distinct(others)]


def _distinct(hits: Iterable[Hit]) -> list[Hit]:
    found: dict[object, Hit] = {}
    for hit in hits:
        found.setdefault(hit.subjects if hit.rule.by_subjects else hit.text, hit)
    return within(_ROOM, islice(found.values(), _MOST_HITS), lambda hit: len(hit.text))


def _errors(lines: Sequence[LogLine], among: Sequence[int]) -> list[int]:
    """The last few different lines that look like errors."""
    found: dict[str, int] = {}
    for index in reversed(among):
        if looks_like_error(lines[index]):
            found.setdefault(lines[index].text, index)
        if len(found) == _MOST_LINES:
            break
    return sorted(found[text] for text in within(_ROOM, found, len))


def _subjects(hits: Iterable[Hit]) -> tuple[Subject, ...]:
    found: list[Subject] = []
    for hit in hits:
        found += hit.subjects
        if hit.rule.failure_class in _ADDRESSED or hit.rule.id == "system.address-in-use":
            kinds = {subject.kind for subject in hit.subjects}
            found += [subject for subject in address_in(hit.text) if subject.kind not in kinds]
    return tuple(dict.fromkeys(found))[:MOST_SUBJECTS]
