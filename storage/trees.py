"""The stored form of a checkpoint: a tree of blobs, so that a small change stores little.

A leaf is the checkpoint of a run of neighbouring paths, and any other node lists its `parts`. Where
a run ends depends on the paths alone, so equal workspaces give equal trees, and one that differs in
a file shares all but the way to it. A small checkpoint is a single leaf, as all of 0.1.0's are.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from zlib import crc32

from pydantic import ValidationError
from pydantic_core import to_json

from toedac.domain.base import Digest
from toedac.domain.checkpoint import Checkpoint
from toedac.domain.errors import Pruned, Unreadable
from toedac.storage.blobs import digest

_SHORTEST_RUN, _LONGEST_RUN, _BITS = 32, 128, 5
_MOST_FILES_IN_0_1 = 50_000
_ABOUT_FILES = ("modes", "links", "left_out")


class CheckpointNode(Checkpoint):
    parts: tuple[Digest, ...] = ()


def as_tree(checkpoint: Checkpoint) -> tuple[bytes, dict[str, bytes]]:
    """The root, and by hash the parts below it."""
    sections = {name: getattr(checkpoint, name) for name in ("files", "folders", "guarded")}
    sections["ignored"] = checkpoint.ignored
    if sum(map(len, sections.values())) <= _LONGEST_RUN:
        return checkpoint.encode(), {}
    parts: dict[str, bytes] = {}

    def keep(**fields: Any) -> str:
        content = to_json({"files": {}} | fields)
        parts[key := digest(content)] = content
        return key

    tops: list[str] = []
    for name, section in sections.items():
        level = {first: keep(**leaf) for first, leaf in _leaves(checkpoint, name, section)}
        height = 0
        while len(level) > _SHORTEST_RUN:
            paths, keys, height = list(level), list(level.values()), height + 1
            level = {paths[run.start]: keep(parts=keys[run]) for run in _runs(paths, height)}
        tops += level.values()
    return to_json({"files": {}, "stored": checkpoint.stored, "parts": tops}), parts


def nodes(
    get: Callable[[str], bytes], root: str, seen: set[str]
) -> Iterator[tuple[str, CheckpointNode]]:
    """The root and then its parts, in order. What was ``seen`` is passed over with all below it."""
    unread = [root]
    while unread:
        if (key := unread.pop()) not in seen:
            seen.add(key)
            try:
                node = CheckpointNode.model_validate_json(get(key))
            except Pruned as error:
                raise Pruned(f"checkpoint {root[:12]}, with its files, was", error.note) from None
            except ValidationError:
                what = f"blob {key} is not a checkpoint that this release can read"
                raise Unreadable(what) from None
            yield key, node
            unread += reversed(node.parts)


def joined(tree: Sequence[CheckpointNode]) -> Checkpoint:
    """The root comes first."""
    fields: dict[str, Any] = {
        name: {path: value for node in tree for path, value in getattr(node, name).items()}
        for name in ("files", "folders", "guarded", *_ABOUT_FILES)
    }
    ignored = frozenset[str]().union(*(node.ignored for node in tree))
    fields["cut_short"] = len(tree[0].files) >= _MOST_FILES_IN_0_1
    return Checkpoint.model_construct(stored=tree[0].stored, ignored=ignored, **fields)


def _runs(paths: list[str], height: int) -> Iterator[slice]:
    """Each height looks at other bits of the paths' checksums."""
    bits, start = (2**_BITS - 1) << (_BITS * height), 0
    while start < len(paths):
        last = min(start + _LONGEST_RUN, len(paths))
        ends = range(start + _SHORTEST_RUN, last)
        end = next((place for place in ends if not crc32(paths[place].encode()) & bits), last)
        yield slice(start, end)
        start = end


def _leaves(
    checkpoint: Checkpoint, name: str, section: dict[str, Any] | frozenset[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The first path and the fields of each."""
    paths = sorted(section)
    if isinstance(section, frozenset):
        yield from ((paths[run.start], {name: paths[run]}) for run in _runs(paths, 0))
        return
    values = list(section.values() if paths == list(section) else map(section.get, paths))
    for run in _runs(paths, 0):
        leaf: dict[str, Any] = {name: dict(zip(paths[run], values[run], strict=True))}
        if name == "files":
            leaf["stored"] = checkpoint.stored
            for field in _ABOUT_FILES:
                said = getattr(checkpoint, field)
                if said and (some := list(filter(said.__contains__, paths[run]))):
                    leaf[field] = {path: said[path] for path in some}
        yield paths[run.start], leaf
