"""Taking out of a line what differs from one run or checkout to the next."""

import re
from functools import lru_cache

from toedac.experience.diagnosis.found import Subject

_EPHEMERAL = 32768
"""The system hands out ports from here up."""
_DATE = r"\d{4}-\d\d-\d\d(?:[T _]\d\d[:_-]\d\d(?:[:_-]\d\d)?[.,_\d]*(?:Z|[+-]\d\d:?\d\d)?)?"
_DAY = r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\d+ )?[A-Z][a-z]{2}\b"
_UUID = r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"
_HEX = r"\b0x[0-9a-fA-F]+\b|\b(?=[a-f]*\d)[0-9a-f]{6,}\b|\b[0-9a-f]{8,}\b"
_TEMPORARY = r"\btmp\w{8}\b|\btmp\.\w{10}\b"
_FOR_SEARCH = [
    (f"{_DATE}|{_DAY}", "<time>"),
    (r"\b\w+://[^\s'\"<>)]+", "<url>"),
    (r"(?:[A-Za-z]:)?(?<![\w.~@+-])[\w.~@+-]*+(?:[/\\][\w.~@+-]+)+/?", "<path>"),
    (rf"{_UUID}|{_HEX}|\b(?=[A-Za-z]*\d)[A-Za-z\d]{{12,}}\b|{_TEMPORARY}", "<n>"),
    (r"\d+(?:[.,:]\d+)*", "<n>"),
    (r"\s+", " "),
]
# Digits in three places make an id. A name such as libboost1 or Base64Encoder has them in fewer.
_RANDOM = r"\b(?=(?:[A-Za-z]*+\d++){3})[A-Za-z\d]{10,}\b|\bcc\w{6}(?=\.[os]\b)"
_SCRATCH = r"\b(?:pip-[a-z-]+-\w{8}|pytest-\d+|cmTC_\w+)\b"
_PASSING = f"{_DATE}|{_DAY}|{_UUID}|{_HEX}|{_TEMPORARY}|{_RANDOM}|{_SCRATCH}|" + r"\d{5,}(?:\.\d+)?"
_PLACE = (
    r"\[IP: [^\]]*\]|[(|]\d+(?:\.\d+){3}[)|]|"
    r"(?<=[A-Za-z])(?::\d+){1,2}\b|\(\d+,\d+\)|:\[\d+,\d+\]"
    r"|\b(?:line|pid|process|PID)[ =](?:\d+|<n>)"
    r"|\b\d+(?:\.\d+)? ?(?:ms|s|sec|seconds)\b|\b\d\d:\d\d:\d\d\S*|^\d+\) |^not ok \d+|\(\d+\) pan"
)
_NOISE = (
    rf"{_PASSING}|\b\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|seconds?)\b|\b\d+m\d|\b\d+:\d\d:\d\d\S*"
    r"|(?i:\b(?:pid|process|seed|duration\w*|time|elapsed|took)\W{1,3}\d[\d.:]*)"
)
_NUMBER = (
    r"(?P<kept>\b\d+(?:\.\d+){3}\b|(?i:HTTP\S*|status(?: code)?|error|code)\W+[45]\d\d\b"
    r"|(?<![\w-])[A-Za-z_](?:[\w.-]*\.[a-z]+\b|\w*+))|\d+(?:[.,:]\d+)*"
)
_URL = r"\b\w+://(?:[^\s/@]+@)?(?P<host>[^\s/:'\"<>)]*)(?::\d+)?(?P<path>[^\s'\"<>)?]*)\S*"
_PORT = r"(?:\b[Pp]ort[ =:]+|(?:localhost|\.\d{1,3}|://[\w.-]+):)(\d{1,5})\b"
_ABSOLUTE = r"(?<![\w.~@+>/-])(?:[A-Za-z]:\\|~?/)[\w.~@+<>/\\-]+"
_SYSTEM = ("/etc/", "/dev/", "/sys/", "/bin/", "/usr/bin/")


@lru_cache(64)
def mask_particulars(line: str) -> str:
    """For the embedding model, which any path or number would only distract."""
    for pattern, placeholder in _FOR_SEARCH:
        line = re.sub(pattern, placeholder, line)
    return line


def steady(line: str, numbers: bool = False) -> str:
    """What stays the same while the cause does. ``numbers`` keeps values and versions."""
    ports = [found for found in re.findall(_PORT, line) if int(found) < _EPHEMERAL]
    line = re.sub(_URL, lambda url: f"{url['host']} {_last_part(url['path'])}", line)
    line = re.sub(r"""(?<=['"])/[^'"]* [^'"]*/""", "/", line)
    line = re.sub(_ABSOLUTE, _file_name, re.sub(_PASSING, "<n>", line))
    line = re.sub(_PLACE, "", line)
    if not numbers:
        line = re.sub(_NUMBER, lambda found: found["kept"] or "<n>", line)
    return " ".join([*line.split(), *(f"port:{port}" for port in ports)])


def calm(output: str) -> list[str]:
    """Its lines in any order, less only the times, ids and seeds that differ on every run."""
    return sorted(" ".join(line.split()) for line in re.sub(_NOISE, "", output).splitlines())


def steady_name(subject: Subject) -> str:
    kind, text = subject
    if kind == "port":
        return text if text.isdecimal() and int(text[:6]) < _EPHEMERAL else "<port>"
    if kind in ("module", "package", "variable", "host") and not text.startswith("/"):
        return text
    text = re.sub(_PASSING, "<n>", text).removeprefix("./")
    # Where a checkout begins is not known, so only the last part is sure to be the same in another.
    anywhere = re.match(r"~?/|[A-Za-z]:\\|\w+://", text) and not text.startswith(_SYSTEM)
    return _last_part(text) if anywhere else text


def _file_name(found: re.Match[str]) -> str:
    """A folder may be the checkout itself."""
    name = _last_part(found[0].rstrip("."))
    return found[0] if found[0].startswith(_SYSTEM) else name if "." in name else "<path>"


def _last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/"))[-1]
