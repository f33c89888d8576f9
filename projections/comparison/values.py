"""What two runs were given and what they saw: task files, inputs, probes and outputs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toedac.domain.checkpoint import Checkpoint
from toedac.domain.checks import CheckResult
from toedac.domain.spec import TaskSpec
from toedac.domain.text import at_most
from toedac.domain.variables import concealed
from toedac.projections.changes.diff import unequal
from toedac.projections.changes.files import file_changes
from toedac.projections.comparison.history import RunHistory, RunPair
from toedac.projections.comparison.model import ComparedValues, ValueChange
from toedac.storage.blobs import Blobs

_MASKED = re.compile(r"\[masked:([^\]]+)\]")


def compare_task_files(pair: RunPair) -> ComparedValues:
    old, new = (history.authorised for history in pair.both)
    changes = list(_spec_changes("", old.spec, new.spec, {"inputs"}))
    for name in old.library.keys() & new.library.keys():
        changes += _spec_changes(f"{name}: ", old.library[name].spec, new.library[name].spec, set())
    return _verdict(changes)


def compare_inputs(pair: RunPair) -> ComparedValues:
    if any(history.state.attached for history in pair.both):
        return ComparedValues(verdict="not recorded", note="`exec` keeps no environment")
    old, new = (history.authorised.spec for history in pair.both)
    masked = _MASKED.findall(" ".join(map(str, new.inputs.values())))
    secrets = ", ".join(at_most(5, list(dict.fromkeys((*new.secrets, *masked)))))
    note = f"the values of secrets are not recorded: {secrets}" if secrets else None
    return _verdict(
        [_change(name, *values) for name, *values in unequal(old.inputs, new.inputs)], note
    )


def compare_outputs(pair: RunPair) -> ComparedValues:
    changes = [
        _change(each.path + name, before, after)
        for each in pair.family()
        for name, before, after in unequal(each.before.state.outputs, each.after.state.outputs)
        if None not in (before, after)
    ]
    if any(each.before.state.outputs.keys() & each.after.state.outputs for each in pair.family()):
        return _verdict(changes)
    return ComparedValues(verdict="not recorded", note="they have none in common")


def compare_probes(pair: RunPair, blobs: Blobs) -> ComparedValues:
    changes, unseen, seen = [], [], 0
    for each in pair.family():
        for name in each.before.state.probes | each.after.state.probes | _facts(each.both):
            old, new = (history.facts.get(name) for history in each.both)
            if not (old and new):
                unseen.append(each.path + name)
                continue
            seen += 1
            if change := _probe_change(each.path + name, old, new, blobs):
                changes.append(change)
    note = f"no pair of results for {', '.join(at_most(5, unseen))}" if unseen else None
    if seen:
        return _verdict(changes, note)
    return ComparedValues(verdict="not recorded", note=note or "neither task has one")


def _facts(histories: Sequence[RunHistory]) -> dict[str, Any]:
    return {name: fact for history in histories for name, fact in history.facts.items()}


def _probe_change(
    name: str, old: CheckResult, new: CheckResult, blobs: Blobs
) -> ValueChange | None:
    """A finding is only an output's last line, so the evidence is compared too."""
    before, after = (
        fact.detail if fact.verdict == "met" else f"{fact.verdict}: {fact.detail}"
        for fact in (old, new)
    )
    saw = [
        Checkpoint(files={f"{name}/{item.name}": item.hash for item in f.evidence})
        for f in (old, new)
    ]
    differing = file_changes(blobs, saw[0], saw[1])
    if before == after and not differing:
        return None
    patch = "".join(file.patch or "" for file in differing)
    lines = [line[1:].strip() for line in patch.split("\n")[2:] if line.startswith(("-", "+"))]
    says_more = before == after or any(line not in f"{before}\n{after}" for line in lines)
    return ValueChange(name=name, before=before, after=after, patch=patch * says_more or None)


def _spec_changes(
    prefix: str, old: TaskSpec, new: TaskSpec, without: set[str]
) -> Iterator[ValueChange]:
    before, after = (s.model_dump(mode="json", by_alias=True, exclude=without) for s in (old, new))
    terse = (
        s.model_dump(mode="json", by_alias=True, exclude=without, exclude_defaults=True)
        for s in (old, new)
    )
    return _nested(prefix, before, after, *terse)


def _nested(prefix: str, old: Any, new: Any, *terse: Any) -> Iterator[ValueChange]:
    """Down to the keys that differ. What has no such keys is given without its defaults."""
    for key, before, after in unequal(old, new):
        written = [side.get(key) if isinstance(side, Mapping) else None for side in terse]
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _nested(f"{prefix}{key}.", before, after, *written)
        elif _have_ids(before) and _have_ids(after):
            first, second, *rest = map(_by_id, (before, after, *written))
            yield from _nested(f"{prefix}{key}.", first, second, *rest)
            orders = [name for name in first if name in second], [n for n in second if n in first]
            if orders[0] != orders[1]:
                yield _change(f"{prefix}{key} (order)", *orders)
        else:
            shown = (
                w if w is not None else v for w, v in zip(written, (before, after), strict=True)
            )
            yield _change(prefix + key, *shown)


def _have_ids(value: Any) -> bool:
    return (
        isinstance(value, list)
        and all(isinstance(item, dict) and isinstance(item.get("id"), str) for item in value)
        and len(_by_id(value)) == len(value)
    )


def _by_id(items: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {item["id"]: item for item in items or ()}


def _change(name: str, before: Any, after: Any) -> ValueChange:
    key = re.split(r"[./]", name)[-1]
    return ValueChange(name=name, before=_hidden(key, before), after=_hidden(key, after))


def _hidden(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _hidden(name, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_hidden("", item) for item in value]
    return concealed({key: value})[key] if value is not None else None


def _verdict(changes: Sequence[ValueChange], note: str | None = None) -> ComparedValues:
    verdict: Any = "differs" if changes else "same"
    return ComparedValues(verdict=verdict, note=note, changes=tuple(changes))
