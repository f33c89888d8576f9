"""The credentials in an environment that nobody declared.

Masking an ordinary word would spoil every text and leave out every file that holds it. So both
the variable's name and its value must look the part.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from toedac.domain.variables import names_a_secret

_PASSWORD = r"PASSWORD|PASSWD|PASSPHRASE|PASS|PWD?|SECRET"
_STRONG = re.compile(rf"{_PASSWORD}|TOKEN|(?:API|ACCESS|PRIVATE)_?KEY")
_NAMES_SOMETHING = re.compile(r"(?:USER|USERNAME|DB|DATABASE|NAME)$")
_URL = re.compile(r"[A-Za-z][\w+.:-]{0,40}://")
_LOGIN = re.compile(r"://([^\s:/@]{0,200})(?::([^\s/?]{1,500}))?@")
_PARAMETER = re.compile(
    r"(?:^|[\s?&;])-{0,2}([\w.-]{1,60}) ?= ?"
    r"(?:'((?:[^'\\]|\\.){1,500})'|\"([^\"]{1,500})\"|([^\s&;]+))"
)
_MEMBER = re.compile(r"""(["'])([\w.-]{1,60})\1\s{0,9}:\s{0,9}\1((?:(?!\1)[^\\]|\\.){1,4000})\1""")
_SWITCH = re.compile(r"true|false|yes|no|on|off|none|null|(?:en|dis)abled|[\d.]{0,7}", re.I)
_FILE = re.compile(r"[\w./~-]+\.(?:json|ya?ml|toml|txt|env|ini|pem|key|crt|p12)|[.~]*/[a-z_./-]+")
_WORD = re.compile(r"[A-Z]?[a-z]{1,12}(?:1234?)?|[A-Z]{1,12}|12345678?9?0?")
_STAND_INS = "test testing dummy example fake mock dev local your placeholder changeme postgres"
_FILLERS = "my api access secret key token pass password user admin db here value only 1 123 1234"
_held: dict[str, str] = {}


class Credential(NamedTuple):
    name: str
    value: str
    common: bool
    """It could be an ordinary word, so it is masked only where it is called a password."""


def hold(name: str, value: str | None) -> str:
    """Make known a credential that this process was given other than by its environment.

    Returns the name under which it is held.
    """
    if value and value not in _held.values():
        _held[f"{len(_held)}_{name}" if name in _held else name] = value
    return next((known for known, held in _held.items() if held == value), name)


def surroundings() -> dict[str, str]:
    return _held | dict(os.environ)


def credentials_in(environment: Mapping[str, str]) -> Iterator[Credential]:
    names = {value for name, value in environment.items() if _NAMES_SOMETHING.search(name)}
    names.update(environment.get("PWD", "").split("/"))
    for name, value in sorted(environment.items()):
        label, value = re.sub(r"[^\w-]", "_", name, flags=re.ASCII), value.strip()
        if _is_secret(name, value):
            yield Credential(label, value, value in names or _is_common(name, value))
        met = Counter[str]()
        for part, secret in _parts(name, value):
            met[part] += 1
            part += f"-{met[part]}" * (met[part] > 1)
            user = f"://{secret}:" in value
            for suffix, form in {"-decoded": unquote(secret), "": secret}.items():
                common = user or form in names or _is_common(part, form)
                if not suffix or form != secret:
                    yield Credential(f"{label}.{part}{suffix}", form, common)


def labelled(credentials: list[Credential]) -> re.Pattern[bytes]:
    """Finds their values, as the group `secret`, after their name or a word for password."""
    names = "|".join(re.escape(each.name.rpartition(".")[2]) for each in credentials)
    values = "|".join(re.escape(each.value) for each in credentials)
    before = rf"(?i:{_PASSWORD}|{names})[\"']? ?[=:] ?[\"']?"
    return re.compile(os.fsencode(rf"{before}(?P<secret>{values})(?![\w-])"))


def _is_secret(name: str, value: str) -> bool:
    if not names_a_secret(name) or _SWITCH.fullmatch(value):
        return False
    # Base64 may begin with a slash too.
    is_path = value.startswith(("/", "~/", "./", "../")) and (
        value[0] != "/" or os.path.isdir("/" + value.split("/")[1])  # noqa: PTH112  It takes any name.
    )
    is_reference = value.startswith(("${", "$(", "[masked:"))
    return not (is_path or is_reference or _FILE.fullmatch(value) or _URL.match(value))


def _parts(name: str, value: str) -> Iterator[tuple[str, str]]:
    """What is secret in a URL, a connection string, a list of options or JSON."""
    for place, (user, password) in enumerate(_LOGIN.findall(value)):
        if password and not password.startswith("$"):
            yield f"password{place or ''}", password
        if len(user) >= 20 and user.isalnum() and len(password) < len(user):
            yield f"token{place or ''}", user
    for key, *forms in _PARAMETER.findall(value):
        secret = re.sub(r"\\(.)", r"\1", forms[0]) or forms[1] or forms[2]
        key = "key" if key.lower() in ("sig", "accountkey") else re.sub(r"\W", "_", key)
        key = "password" if key.lower() == "pwd" and ";" in value else key
        if key.isascii() and _is_secret(key, secret):
            yield key, secret
    for _, key, secret in _MEMBER.findall(value):
        key = re.sub(r"\W", "_", key)
        if key.isascii() and key.lower() != "key" and _is_secret(key, secret):
            yield key, secret
            with suppress(ValueError):
                if (plain := json.loads(f'"{secret}"')) != secret and plain.isascii():
                    yield key, plain
    if _URL.match(value) and re.search("WEBHOOK|SECRET", name.upper()):
        last = value.partition("?")[0].rpartition("/")[2]
        if len(last) >= 20 and re.fullmatch(r"[\w-]+", last):
            yield "token", last


def _is_common(name: str, value: str) -> bool:
    strong = _STRONG.search(name.upper())
    if len(value) < (6 if strong else 8) or _WORD.fullmatch(value):
        return True
    if value.isdigit():
        return len(value) < 16 and not re.search(_PASSWORD, name.upper())
    words, stand_ins = set(re.split(r"[-_ .]", value.lower())), set(_STAND_INS.split())
    if words & stand_ins and words <= stand_ins | set(_FILLERS.split()):
        return True
    if value.isascii() and value.isalpha() and value.islower():
        return bool(re.fullmatch(f"(?:{'|'.join(stand_ins)})(?:secret|password|token|key)", value))
    return not strong and len(value) < 16 and bool(re.fullmatch(r"[a-z_.-]+", value))
