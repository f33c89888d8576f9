"""`contains`, `at_least` and `at_most`, for whatever a check has read."""

import math
import re

from toedac.domain.checks import Check
from toedac.domain.text import as_shown, shorten
from toedac.execution.checks.finding import Finding
from toedac.execution.shell import Shell, Unset
from toedac.storage.files.decoding import decode, readings

_NUMBER = re.compile(
    r"(?<![\w.])[-+−]?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
    r"(?![.]?\d)|\b(?:nan|inf|infinity)\b",
    re.IGNORECASE,
)


def wanted_text(check: Check, shell: Shell) -> str:
    text = shell.expand(check.contains, strict=False) if check.contains else ""
    if check.contains and not text:
        raise Unset(f"contains {check.contains} is empty, so it could never fail")
    return text


def judge_text(check: Check, shell: Shell, what: str, found: bool, finding: Finding) -> None:
    quoted = f'"{shorten(shell.say(wanted_text(check, shell)), 80)}"'
    if found:
        finding.note(f"{what} contains {quoted}")
    else:
        finding.unmet(f"{what} does not contain {quoted}", "assertion")


def judge_last_line(check: Check, shell: Shell, text: str, finding: Finding) -> None:
    line = shell.say(text.strip().rpartition("\n")[2][-1000:])
    numbers = _NUMBER.findall(line)
    values = [float(number.replace(",", "").replace("−", "-")) for number in numbers]
    if len(values) == 1 and math.isfinite(values[0]):
        finding.observed["value"] = values[0]
        judge_value(check, values[0], f"{values[0]:.10g}", finding)
        return
    # Guessing among several could take a duration for the score.
    trouble = "several numbers" if len(values) > 1 else "no finite number"
    why = f'the measurement failed: the last line has {trouble}: "{shorten(line, 80)}"'
    finding.unmet(why, "invalid-output")


def judge_value(check: Check, value: float, shown: str, finding: Finding) -> None:
    if check.at_least is not None and value < check.at_least:
        finding.unmet(f"{shown} is below {check.at_least:.10g}", "assertion")
    elif check.at_most is not None and value > check.at_most:
        finding.unmet(f"{shown} is above {check.at_most:.10g}", "assertion")
    else:
        finding.note(shown)


def holds(content: bytes, wanted: str, charset: str | None = None) -> bool:
    """As its very bytes, or in any reading: a short text can be valid in several charsets."""
    return wanted.encode(errors="surrogatepass") in content or any(
        wanted in as_shown(each.text) for each in readings(content, charset)
    )


def judge_content(
    check: Check,
    shell: Shell,
    what: str,
    content: bytes,
    finding: Finding,
    charset: str | None = None,
) -> None:
    if check.contains:
        judge_text(check, shell, what, holds(content, wanted_text(check, shell), charset), finding)
    if check.bounded:
        judge_last_line(check, shell, as_shown(decode(content, charset)), finding)
