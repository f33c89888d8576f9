"""Learning a template from one fix, and applying it to another failure. Nothing here is stored."""

import re
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from toedac.domain.failures import Remedy
from toedac.experience.diagnosis.masks import mask_particulars
from toedac.experience.fixes.slots import SLOT, render
from toedac.experience.fixes.words import FULL_PATH, occurrences
from toedac.experience.reports import record_id
from toedac.experience.templates.places import replaced, with_slot, with_workspace_slot
from toedac.experience.templates.things import Named, Thing, arguments

# For these the rule says all: a missing module is one, whichever program misses it.
_SAID_BY_THE_RULE = re.compile(r"(module|command|package)\d*(\.top)?|workspace")
_PLACE_IN_SOURCE = re.compile(r"^[\w./-]+(:\d+)+:")
_LONGEST = 1000


class Template(NamedTuple):
    rule: str
    """The diagnosis rule of its failure; empty if none knew it."""
    shape: str
    """Equal for failures that differ only in its slots. Empty if the rule is enough."""
    error: str
    """The cause with its slots, for people."""
    kind: Literal["run", "instead", "set"]
    text: str
    doubtful: bool
    """Whether it must cure a second value before it runs unattended."""

    @property
    def id(self) -> str:
        return record_id("template", self.rule, self.shape, self.kind, self.text)


class Applied(NamedTuple):
    fix: Remedy
    same_shape: bool


def learn(fix: Remedy, named: Named, workspace: str | None) -> Template | None:
    if SLOT.search(fix.command) or len(fix.command) > _LONGEST:
        return None
    text = with_workspace_slot(fix.command, workspace)
    if any(path in f"{named.cause} {named.command}" for path in FULL_PATH.findall(text)):
        return None  # It is about a place outside the workspace, which another failure lacks.
    for thing in named.things:
        if thing.source == "guess" and (_filling(named, text) or f".{thing.text}" in text):
            continue
        if thing.source == "argument" and _is_subcommand(thing, fix.command, named.command):
            continue
        before = text
        for slot, value in thing.values.items():
            text = with_slot(text, slot, value) or text
        if thing.source == "guess" and text != before:
            break
    if text == fix.command:
        return None
    slots = set(SLOT.findall(text))
    enough = slots != {"workspace"} and all(map(_SAID_BY_THE_RULE.fullmatch, slots))
    shape = "" if enough and fix.kind != "instead" else _shape(named, fix.kind, text)
    doubtful = any(_is_doubtful(thing, named, text) for thing in _filling(named, text))
    return Template(
        named.rule,
        shape,
        _outline(named.cause or named.command, named, text),
        fix.kind,
        text,
        doubtful,
    )


def apply(template: Template, named: Named, workspace: str | None) -> Applied | None:
    """Another shape under the same rule is a look-alike, if only subjects fill the slots."""
    values = named.values | ({"workspace": workspace} if workspace else {})
    if template.rule != named.rule or not (command := render(template.text, values)):
        return None
    same = template.shape in ("", _shape(named, template.kind, template.text))
    by_subjects = all(thing.source == "subject" for thing in _filling(named, template.text))
    if same or (named.rule and by_subjects and template.kind != "instead"):
        return Applied(Remedy(kind=template.kind, command=command), same)
    return None


def _is_doubtful(thing: Thing, named: Named, text: str) -> bool:
    """Another host or port is another service, and a plain word may be a subcommand."""
    if thing.source == "guess":
        return arguments(text)[:1] == (f"{{{thing.slot}}}",)
    return thing.slot.startswith(("host", "port")) and not occurrences(named.command, thing.text)


def _is_subcommand(thing: Thing, fix: str, command: str) -> bool:
    """As `run` is in `npm run build`, if the fix is `npm run generate`."""
    alike = fix.split()[:2] == command.split()[:2]
    return alike and thing.slot == "arg1" and len(arguments(command)) > 1


def _filling(named: Named, text: str) -> list[Thing]:
    slots = set(SLOT.findall(text))
    return [thing for thing in named.things if not slots.isdisjoint(thing.values)]


def _shape(named: Named, kind: str, text: str) -> str:
    used, cause = _filling(named, text), _outline(named.cause, named, text)
    kept = sorted({_outline(mark, named, text) for mark in named.particulars})
    bound = kind == "instead" or any(thing.source == "argument" for thing in used)
    outlines = [_outlined(thing, text) for thing in used]
    command = _outline(named.command, named, text) if bound else ""
    return record_id(mask_particulars(_PLACE_IN_SOURCE.sub("", cause)), kept, outlines, command)


def _outline(line: str, named: Named, text: str) -> str:
    for thing in _filling(named, text):
        line = replaced(line, thing.slot, thing.text)
        line = line.replace(f"{{{thing.slot}}}", _outlined(thing, text))
    return line


def _outlined(thing: Thing, text: str) -> str:
    """What of a thing is free to differ. A name inside a path leaves the rest of it fixed."""
    slots = [slot for slot in thing.values if f"{{{slot}}}" in text]
    if thing.slot in slots and _holds_content(text) and not _SAID_BY_THE_RULE.match(thing.slot):
        suffix = PurePosixPath(thing.text).suffix
        return f"{{{thing.slot}}}" + f" ({suffix})" * suffix[1:].isalpha()
    if thing.slot in slots or slots[-1].endswith((".folder", ".top")):
        return f"{{{thing.slot}}}"
    outline = thing.text
    for slot in slots:
        outline = replaced(outline, slot, thing.values[slot])
    return outline


def _holds_content(text: str) -> bool:
    """Whether it names a file of its own, or writes. What makes a.csv will not make b.json."""
    return any(re.search(r"[./>]", word) for word in text.split() if not SLOT.search(word))
