"""Putting what was typed, and why it was refused, into the form of a page that has been drawn.

The templates escape every `<`, `>` and quote of a value, so patterns can find their tags.
"""

import re
from collections.abc import Sequence
from functools import partial
from html import escape, unescape
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from toedac.server.console.wording import with_code

SOURCE = "_page"
"""The field in which a refilled form names its page, whose address the browser no longer has."""
_FORM = re.compile(r"(<form\b[^>]*>)(.*?)(?=</form>)", re.DOTALL)
_FIELD = re.compile(r"<input\b[^>]*>|(<(textarea|select)\b[^>]*>)(.*?)(?=</\2>)", re.DOTALL)
_OPTION = re.compile(r"<option\b[^>]*>")
_ATTRIBUTE = re.compile(r'\s([\w-]+)(?:="([^"]*)")?')


class Submission(NamedTuple):
    method: str
    path: str
    fields: Sequence[tuple[str, str]]

    def values(self, name: str | None) -> list[str]:
        return [value for field, value in self.fields if field == name]


def refilled(page: str, address: str, sent: Submission, cause: str) -> str | None:
    """None if a GET came from no form of this page.

    The cause goes on top if a POST's form has gone since, or is only buttons.
    """
    note = (
        '<p id="refused" class="note bad toned" role="alert" tabindex="-1" autofocus '
        f'data-address="{escape(address)}">{with_code(cause)}</p>'
    )
    forms = (form for form in _FORM.finditer(page) if _could_send(form, address, sent))
    form = max(forms, key=partial(_likeness, sent), default=None)
    if form and any(field.get("type") != "hidden" for field in _fields(form)):
        fields = _FIELD.sub(partial(_filled, sent), form[2])
        page = page[: form.start(2)] + fields + note + page[form.end(2) :]
    elif sent.method == "POST":
        page = re.sub(r"<main\b[^>]*>", lambda main: main[0] + note, page, count=1)
    else:
        return None
    source = f'<input type="hidden" name="{SOURCE}" value="{escape(address)}">'
    return _FORM.sub(lambda form: form[0] + source * (_method(form) == "POST"), page)


def _attributes(tag: str) -> dict[str, str]:
    return {name: unescape(value) for name, value in _ATTRIBUTE.findall(tag)}


def _changed(tag: str, name: str, value: str | None) -> str:
    """With that attribute, or without it if the value is None."""
    rest = _ATTRIBUTE.sub(lambda found: found[0] * (found[1] != name), tag)
    return rest if value is None else f'{rest[:-1]} {name}="{escape(value)}">'


def _method(form: re.Match[str]) -> str:
    return _attributes(form[1]).get("method", "get").upper()


def _fields(form: re.Match[str]) -> list[dict[str, str]]:
    return [_attributes(field[1] or field[0]) for field in _FIELD.finditer(form[2])]


def _could_send(form: re.Match[str], address: str, sent: Submission) -> bool:
    buttons = map(unescape, re.findall(r'\sformaction="([^"]*)"', form[2]))
    targets = (_attributes(form[1]).get("action", address), *buttons)
    paths = [unquote(urlsplit(target).path) for target in targets]
    named = any(sent.values(field.get("name")) for field in _fields(form))
    return _method(form) == sent.method and sent.path in paths and (named or sent.method == "POST")


def _likeness(sent: Submission, form: re.Match[str]) -> int:
    """Forms with one target differ in their fields, or in what their hidden ones hold."""
    found = ((field, sent.values(field.get("name"))) for field in _fields(form))
    return sum(
        1 if values and (field.get("type") != "hidden" or field.get("value") in values) else -1
        for field, values in found
    )


def _filled(sent: Submission, field: re.Match[str]) -> str:
    tag = field[1] or field[0]
    attributes = _attributes(tag)
    kind, values = field[2] or attributes.get("type"), sent.values(attributes.get("name"))
    if kind in ("checkbox", "radio"):
        return _changed(tag, "checked", "" if attributes.get("value", "on") in values else None)
    if not values or kind in ("hidden", "password", "range"):
        return field[0]
    if kind == "textarea":  # A browser drops the first line break.
        return f"{tag}\n{escape(values[-1])}"
    if kind == "select":
        return tag + _chosen(field[3], values)
    return _changed(tag, "value", values[-1])


def _chosen(options: str, values: list[str]) -> str:
    def marked(option: re.Match[str]) -> str:
        chosen = _attributes(option[0]).get("value") in values
        return _changed(option[0], "selected", "" if chosen else None)

    offered = {_attributes(option).get("value") for option in _OPTION.findall(options)}
    others = (f"<option selected>{escape(v)}</option>" for v in values if v not in offered)
    return _OPTION.sub(marked, options) + "".join(others)
