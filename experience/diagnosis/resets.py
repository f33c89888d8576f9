"""Reading when a limit resets, as programs write it for people."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_LEAD = (
    r"(?i)(?:retry.?(?:after|delay)(?P<ms>.ms)?(?:.seconds)?|limit reached(?=\|)|wait(?: for)?"
    r"|(?:try again|retry|come back|available(?: again)?|until|renews?|refresh(?:es)?"
    r"|regain access|restored|resumes?|resets?(?:.at|.in.seconds)?))[^\w\n]{1,4}"
    r"(?:(?:in|at|on|after|about|around|approximately|another)\b[^\w\n]{1,3}){0,3}"
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_ONES = "one two three four five six seven eight nine ten eleven twelve"
_AMOUNTS: dict[str, float] = {
    **{word: number for number, word in enumerate(_ONES.split(), 1)},
    **{"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60},
    **{"half an": 0.5, "half a": 0.5, "an": 1, "a": 1},
}
_AMOUNT = "|".join(_AMOUNTS)
_PART = (
    rf"(?i)(\d+(?:\.\d+)? ?|(?:(?:{_AMOUNT})[ -]){{1,2}})"
    r"(ms|milliseconds?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?"
    r"|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?![a-z])(?:,? (?:and )?)?"
)
# Two parts are minutes and seconds: to wake too early costs one try.
_COUNTDOWN = r"(?i)(?:(\d+):)?(\d+):(\d\d)(?![\d:]| ?[ap]\.?m\b)"
_ISO = r"(?i)(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::[\d.]*\d)?)"
_NUMBER = r"(\d{1,13}(?:\.\d+)?)(?![\w:/-]|\.\d| of )"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH, _GAP = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?", r"\b,? ?(?:(?:at|on) )?"
_DAY = rf"""(?ix)(?:(?:this\ |(?P<next>next)\ )?
        (?P<word>today|tomorrow|(?:{"|".join(_WEEKDAYS)})[a-z]*)\b,?\ ?(?:at\ )?)?
    (?:(?:(?P<month>{_MONTH})\ (?P<day>\d\d?)(?:st|nd|rd|th)?
        | (?P<day2>\d\d?)(?:st|nd|rd|th)?\ (?P<month2>{_MONTH}))
        (?:,?\ (?P<year>\d{{4}}))?(?-x:{_GAP})
      | (?P<digits>\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.]\d{{4}})(?-x:{_GAP}))?"""
_CLOCK = (
    r"(?i)(?:(?P<hour>\d\d?)(?=:\d\d|h(?:\d\d)?\b|(?:\.\d\d)? ?[ap]\.?m\b)"
    r"(?:[:.h](?P<minute>\d\d)|h)?"
    r"(?::(?P<second>\d\d))?(?: ?(?P<half>[ap])\.?m\b\.?)?|(?P<word>midnight|noon))"
)
_ZONE = (
    r" ?\(?(?:(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b"
    r"|(?P<name>[A-Z][A-Za-z]+(?:/[\w+-]+){1,2}|[A-Z]{1,4}\b|Pacific|Eastern|Central|Mountain))"
)
# People write PST all year, so most short names stand for a place and not for an offset.
_PLACES = {
    "UTC": "Z GMT",
    "America/Los_Angeles": "PT PST PDT Pacific",
    "America/Denver": "MT MST MDT Mountain",
    "America/Chicago": "CT CST CDT Central",
    "America/New_York": "ET EST EDT Eastern",
    "America/Sao_Paulo": "BRT",
    "Europe/London": "BST",
    "Europe/Lisbon": "WET WEST",
    "Europe/Berlin": "CET CEST",
    "Europe/Athens": "EET EEST",
    "Europe/Moscow": "MSK",
    "Asia/Kolkata": "IST",
    "Asia/Singapore": "SGT HKT AWST",
    "Asia/Tokyo": "JST KST",
    "Australia/Sydney": "AEST AEDT",
    "Pacific/Auckland": "NZST NZDT",
}
_JUST_PASSED, _SOON = timedelta(minutes=10), timedelta(minutes=1)
_EPOCH_SECONDS, _EPOCH_MILLISECONDS = 1e9, 1e12


def reset_time(error: str, now: datetime) -> datetime | None:
    """The last that the text names. A time of day with no zone is this machine's."""
    error = re.sub(r"[^\S\n]+", " ", error)
    for lead in reversed(list(re.finditer(_LEAD, error))):
        rest = error[lead.end() : lead.end() + 120]
        with suppress(ValueError, OverflowError, OSError):
            found = _stamp(rest) or _delay(lead[0], rest, now) or _written(rest, now)
            if found := found or _number(lead, rest, now):
                return found.astimezone(UTC)
    return None


def as_epoch(number: float) -> datetime | None:
    """The moment, if the number is large enough to count seconds or milliseconds since 1970."""
    seconds = number / (1e3 if number >= _EPOCH_MILLISECONDS else 1)
    return datetime.fromtimestamp(seconds, UTC) if number >= _EPOCH_SECONDS else None


def _stamp(text: str) -> datetime | None:
    found = re.match(_ISO, text)
    if not found or re.match(r"(?i) ?[ap]m\b", text[found.end() :]):
        return None
    moment = datetime.fromisoformat(f"{found[1]}T{found[2]}")
    return moment.replace(tzinfo=_zone(text[found.end() :]))


def _delay(lead: str, text: str, now: datetime) -> datetime | None:
    """The words before it tell 15:30 or 15h30 as a length of time from the time of day."""
    words = set(re.findall("[a-z]+", lead.lower()))
    length = bool(words & {"in", "wait"})
    if words & {"at", "until"} and re.match(_CLOCK, text):
        return None
    if length or "after" in words:
        text = re.sub(r"^(\d+h\d\d)\b", r"\1m", text)
        length = length or bool(re.match(r"00:(?!00:00)\d\d:\d\d(?! ?\(?[A-Z]{3})", text))
    elif re.match(r"\d\d?h\d\d\b", text):
        return None
    parts = []
    while found := re.match(_PART, text):
        amount, unit = found[1], found[2].lower()
        size = _SECONDS["ms" if unit.startswith(("ms", "mil")) else unit[0]]
        spelt = re.findall(rf"\b(?:{_AMOUNT})\b", amount.lower())
        parts.append(size * (sum(_AMOUNTS[word] for word in spelt) or float(amount)))
        text = text[found.end() :]
    if length and (found := re.match(_COUNTDOWN, text)):
        parts.append(int(found[1] or 0) * 3600 + int(found[2]) * 60 + int(found[3]))
    return now + timedelta(seconds=sum(parts)) if parts else None


def _number(lead: re.Match[str], text: str, now: datetime) -> datetime | None:
    if not (found := re.match(_NUMBER, text)):
        return None
    if moment := as_epoch(number := float(found[1])):
        return moment
    in_seconds = re.match(r"(?i)retry.?after|resets?.in.seconds", lead[0])
    return now + timedelta(seconds=number / (1e3 if lead["ms"] else 1)) if in_seconds else None


def _written(text: str, now: datetime) -> datetime | None:
    """A day, a time of day, or both in either order: the next moment that fits."""
    day, text = _take(_DAY, text)
    clock, text = _take(_CLOCK, text)
    if not (day or clock):
        return None
    zone = _zone(text)
    if not day:
        day, _ = _take(_DAY, re.sub(rf"^(?:{_ZONE}\)?)?,? (?:on )?", "", text))
    at = _time_of_day(clock)
    moments = [
        datetime.combine(each, at.replace(fold=fold), zone).astimezone(UTC)
        for each in _days(day, now.astimezone(zone).date())
        for fold in (0, 1)  # When clocks go back, an hour comes twice.
    ]
    moment = min((each for each in moments if each > now - _JUST_PASSED), default=None)
    # Programs cut the seconds off, and clocks differ. What has just passed is not tomorrow's.
    return moment and (moment if moment > now else now + _SOON)


def _take(pattern: str, text: str) -> tuple[dict[str, str], str]:
    found = re.match(pattern, text)
    parts = {k.rstrip("2"): v.lower() for k, v in found.groupdict().items() if v} if found else {}
    return parts, text[found.end() :] if found else text


def _time_of_day(clock: dict[str, str]) -> time:
    hour = int(clock.get("hour", 12 if clock.get("word") == "noon" else 0))
    if half := clock.get("half"):
        hour = hour % 12 + (12 if half == "p" else 0)
    return time(hour, int(clock.get("minute", 0)), int(clock.get("second", 0)))


def _days(day: dict[str, str], today: date) -> Iterator[date]:
    word = day.get("word", "")[:3]
    if "digits" in day:
        a, b, c = map(int, re.split(r"\D", day["digits"]))
        # With the year last, either the month or the day comes first.
        for parts in [(a, b, c)] if a > 31 else [(c, b, a), (c, a, b)]:
            with suppress(ValueError):
                yield date(*parts)
    elif "month" in day:
        for year in [int(day["year"])] if "year" in day else [today.year, today.year + 1]:
            with suppress(ValueError):
                yield date(year, _MONTHS.index(day["month"][:3]) + 1, int(day["day"]))
    else:
        ahead = {"tod": [0], "tom": [1]}.get(word, range(1 if "next" in day else -1, 8))
        days = (today + timedelta(days=number) for number in ahead)
        yield from (d for d in days if word not in _WEEKDAYS or word == _WEEKDAYS[d.weekday()])


def _zone(text: str) -> tzinfo | None:
    """None is this machine's, which also has the first claim to a name such as CST or IST."""
    if not (found := re.match(_ZONE, text)):
        return None
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        return timezone(-offset if found["sign"] == "-" else offset)
    if (name := found["name"]) == datetime.now().astimezone().tzname():
        return None
    place = next((place for place, names in _PLACES.items() if name in names.split()), name)
    with suppress(KeyError):
        return UTC if place == "UTC" else ZoneInfo(place)
    return None
