"""A log as the lines that a program said, without what terminals and other programs add."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple, TypeVar

from toedac.domain.text import without_colours

T = TypeVar("T")
Voice = Literal["said", "warning", "quoted"]
"""Quoted are source code, stack frames, commands, progress, and the text that a test compares."""

_LONGEST, _OVERLAP = 1000, 200
_TIME = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|\ ?[+-]\d\d:?\d\d|\ UTC)?"
_PREFIXES = rf"""\s+ | \ufeff | \x1b?\[\d\d?(?:;\d+)*m | [│×╰─▶├➤✖❌]+>?
    | \[{_TIME}\]:? | {_TIME}:?(?=\s) | \[\ *\d+\.\d+s?\]
    | \#\d+\ (?:\d+\.\d+(?:\ |$))? | [\w.-]+[_-]\d+\ +\|\s | \#\#\[error\]
    | checking\ .{{0,200}}?\.\.\.\ (?=configure:)
    | (?:[\d.]+[kMG]?\ +){{8}}[-\d:\ ]{{20,28}}\ [\d.]+[kMG]?
    | npm\ (?:ERR!|error)(?!\S) | \[(?:ERROR|FATAL|INFO|error|info)\] | E(?:\ \ |$)"""
_PREFIX = re.compile(f"(?:{_PREFIXES})*+", re.VERBOSE)
# BuildKit repeats a failed step's last lines between two rules, each after its seconds.
_REPEATED = re.compile(rf"(?:\d+\.\d+\ )?(?:{_PREFIXES})*+", re.VERBOSE)
_WARNING = re.compile(
    r"""(?:(?:npm|gyp|\S+:)\ )?\W{0,3}(?:\w*warning|warn|notice|deprecat\w+|debug)\b(?![./-]\w)
      | \S+:\ note:\s | (?:hint|note|help):\s | (?-i:W:|info|npm\ (?:info|http|verb|sill))\s""",
    re.IGNORECASE | re.VERBOSE,
)
_QUOTED = re.compile(
    r"""[\W_]*$ | _{3,}\ .*\ _{3,}$
      # Stack frames and source
      | Traceback\ \( | File\ ".*",\ line\ \d | During\ handling | The\ above\ exception
      | at\ \S.*(?:[:(]\d+\)?|\))(?:\ \{|\ ~?\[.*\])?$ | from\ \S+:\d+:in\s
      | (?:raise|except|throw)\s | >?\ ?\d*\ *\|(?:\ |$)
      # Commands, and their options in a help text
      | --->\s | --?[A-Za-z][\w-]*(?:,?\ \S+){0,3}(?:\ \ |\t)
      | \++\s | Step\ \d+/\d+\ : | (?:>\ )?\[[\w\ -]*\d+/\d+\]\ RUN | The\ command\ '\S*sh\ -c
      # Checks and tests that went well, or were only a trial
      | checking\ .*\.\.\. | --\ (?:Looking\ for|Performing\ Test) | [✓✔√]\s | ok\ +\d
      | (?:\S*/)?(?:conftest|testfile)\.c\w*:\d
      | \S+::.*\ (?:PASSED|SKIPPED|XFAIL|XPASS) | (?:PASS|PASSED|SKIPPED|XFAIL):?\s
      | .*\ \.\.\.\ (?:ok$|skipped) | ===\ RUN | ---\ (?:PASS|SKIP)
      # Progress
      | .{0,80}?(?:\d%\ ?(?:\||\[[\#=>\ .-]{5})|[━█]{4}) | (?:Get|Hit|Ign):\d+\s
      | %\ Total\s | Dload\s
      | (?:Unpacking|Setting\ up|Selecting\ previously|Preparing\ to\ unpack)\s
      | (?:Collecting|Downloading|Downloaded|Compiling|Requirement\ already|copying|inflating:)\s
    """,
    re.VERBOSE,
)
_SECTION = re.compile(r"={3,} (.+) ={3,}$|-{3,} (Captured) .* -{3,}$|_{3,} .* _{3,}$")
# After a failed configure step, debhelper prints its log, which is full of trials that failed.
_DUMP = re.compile(r"==> \S*(?:config\.log|meson-log\.txt|CMake\w+\.(?:txt|log)) <==$")
_DUMP_ENDS = re.compile(r"dh_\w+: |dpkg-\w+: |make\S*: \*\*\*")
_DH_STEP = re.compile(r"dh_\w+(?: -.*)?$|debian/rules (?:override|execute)_")
_IGNORED = re.compile(r"g?make\S*: \[.*\] Error \d+ \(ignored\)$")
_TALLY = re.compile(r"\d+ \w+(?:, \d+ \w+)* in \d")
_ASSERTS = re.compile(
    r"assert |Assertion\w*(?:Error)?\b|Failed: |Expected values |(?:Error: )?expect\("
)
_DIFFERENCE = re.compile(r"[-+?](?!-- FAIL)|$")
_DIFF = re.compile(r"- Expected\b|\+ (?:expected - actual|actual - expected)")
_DIFF_ENDS = re.compile(r"at |● |\d+\) ")
_TEST_SUMMARY = re.compile(r"((?:FAILED|ERROR) \S+?\.py(?:::[^\s\[]+(?:\[.*?\])?)?) - (.*)")
_JSON_TEXT = re.compile(r'(?:"([\w.@-]{1,40})"\s*:\s*)?"((?:[^"\\]++|\\.)*+)"?')
_JSON_START = re.compile(r'(?:(?!assert|[A-Za-z]{3}[:=] ?\[?\{)[^{]){0,80}+(?=\{ ?")')
_JSON_LEVEL = re.compile(
    r'"(?:level|severity|levelname)"\s*:\s*(?:"(?:warn|info|debug|trace)|[1-4]0\b)', re.IGNORECASE
)
_MESSAGE_KEY = re.compile(r"m(?:essa|s)g|err|exc|reason|cause", re.IGNORECASE)


class LogLine(NamedTuple):
    text: str
    voice: Voice
    prefix: str = ""
    """What stood before the text."""


def read_lines(output: str) -> list[LogLine]:
    prefixes = _REPEATED if "------\n > " in output else _PREFIX
    context, lines = _Context(), list[LogLine]()
    for raw, calm in _raw_lines(without_colours(output).replace("\xa0", " ")):
        start = found.end() if (found := prefixes.match(raw)) else 0
        prefix, text = raw[:start][-80:], raw[start:].rstrip()
        voice = context.voice(prefix, text[:_LONGEST])
        voice = "warning" if calm and voice == "said" else voice
        if lines and _IGNORED.match(text):
            lines[-1] = lines[-1]._replace(voice="quoted")
        elif text:
            lines += [LogLine(piece, voice, prefix) for piece in _pieces(text)]
    return _from_last_step(lines)


def _from_last_step(lines: list[LogLine]) -> list[LogLine]:
    """dh names each step and stops at the first that fails, so earlier errors did no harm."""
    steps = (i for i, ln in enumerate(lines) if ln.prefix[-3:] == "   " and _DH_STEP.match(ln.text))
    passed = max(steps, default=-1) + 1
    return [*(line._replace(voice="quoted") for line in lines[:passed]), *lines[passed:]]


def within(room: int, items: Iterable[T], length: Callable[[T], int]) -> list[T]:
    """The first of them, and the next as long as they fit. So an excerpt stays short."""
    kept: list[T] = []
    for item in items:
        room -= length(item)
        if kept and room < 0:
            break
        kept.append(item)
    return kept


class _Context:
    """What earlier lines say about this one."""

    def __init__(self) -> None:
        self._section = ""
        self._in_dump = self._in_report = self._after_frame = self._comparing = False
        self._in_diff = False

    def voice(self, prefix: str, text: str) -> Voice:
        self._in_dump = not _DUMP_ENDS.match(text) if self._in_dump else bool(_DUMP.match(text))
        if self._in_dump:
            return "quoted"
        after_frame, self._after_frame = self._after_frame, text.startswith('File "')
        raised = prefix.split()[-1:] == ["E"]
        if section := _SECTION.match(text):
            self._section, self._comparing = section[1] or section[2] or "", False
            if section[1]:
                self._in_report = section[1] in ("FAILURES", "ERRORS")
        elif _TALLY.match(text):
            self._section, self._in_report = "", False
        goes_on = (prefix.endswith("  ") or _DIFFERENCE.match(text)) and not _DIFF_ENDS.match(text)
        self._in_diff = bool(goes_on if self._in_diff else _DIFF.match(text))
        if self._in_diff or (self._comparing and (raised or _DIFFERENCE.match(text))):
            return "quoted"
        source = self._in_report and not raised and (prefix.endswith("    ") or text[:1] == ">")
        if source or (after_frame and prefix.endswith("    ") and "Error: " not in text):
            return "quoted"
        self._comparing = _ASSERTS.match(text) is not None
        if _QUOTED.match(text):
            return "quoted"
        aside = self._section in ("Captured", "warnings summary")
        return "warning" if not raised and (aside or _WARNING.match(text)) else "said"


def _raw_lines(output: str) -> Iterator[tuple[str, bool]]:
    """Each with whether a structured log gave it a level below an error's."""
    for raw in output.splitlines():
        if "{" in raw and (before := _JSON_START.match(raw)):
            calm = _JSON_LEVEL.search(raw) is not None
            messages = without_colours("\n".join(_messages(raw[before.end() :]))).splitlines()
            yield from ((line, calm) for line in messages or [raw])
        else:
            yield raw, False


def _messages(record: str) -> Iterator[str]:
    """The texts of a JSON record that may tell of an error. It may have been cut short."""
    for key, text in sorted(_JSON_TEXT.findall(record), key=lambda pair: pair[0] != "code"):
        if key == "code" or _MESSAGE_KEY.search(key) or text.count(" ") > 1:
            with suppress(ValueError):
                text = json.loads(f'"{text}"', strict=False)
            yield text


def _pieces(text: str) -> list[str]:
    """A long line in pieces, so that no pattern's time depends on its length."""
    if len(text) > _LONGEST:
        starts = range(0, len(text) - _OVERLAP, _LONGEST - _OVERLAP)
        return [piece for at in starts if (piece := text[at : at + _LONGEST].strip())]
    # pytest's summary puts a test's name and its error on one line, and cuts that to fit.
    if summary := _TEST_SUMMARY.fullmatch(text):
        if text.endswith("..."):
            return [summary[1]]
        return [text] if _ASSERTS.match(summary[2]) else [summary[1], summary[2]]
    return [text]
