"""An immutable map whose updates do not copy it.

Copying a dict at every event would make a step cost more as the plan grows, and the domain may
use no library but pydantic.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Generic, TypeVar, get_args

from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema

V = TypeVar("V")
_WIDTH = 64
_NO_BUCKET: dict[str, Any] = {}
_NO_BRANCH = (_NO_BUCKET,) * _WIDTH
_EMPTY = (_NO_BRANCH,) * _WIDTH


class FrozenMap(Mapping[str, V], Generic[V]):
    """Two levels of tuples over small dicts; an update copies one path.

    A key's hash picks the path. It differs between processes, and never shows: keys come sorted.
    """

    __slots__ = ("_root", "_size")

    def __init__(self, items: Mapping[str, V] | None = None) -> None:
        self._root: tuple[tuple[dict[str, V], ...], ...] = _EMPTY
        self._size = 0
        if items:
            branches: list[list[dict[str, V]]] = [list(_NO_BRANCH) for _ in range(_WIDTH)]
            for key, value in items.items():
                branch, low = branches[hash(key) // _WIDTH % _WIDTH], hash(key) % _WIDTH
                branch[low] = branch[low] | {key: value}
            self._root, self._size = tuple(map(tuple, branches)), len(items)

    def __getitem__(self, key: str) -> V:
        if (value := self.get(key)) is None:
            raise KeyError(key)
        return value

    def __contains__(self, key: Any) -> bool:
        return self.get(key) is not None

    def get(self, key: str) -> V | None:  # type: ignore[override]
        if not self._size:
            return None
        code = hash(key)
        return self._root[code // _WIDTH % _WIDTH][code % _WIDTH].get(key)

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenMap, (dict(self),)

    def __iter__(self) -> Iterator[str]:
        branches = (branch for branch in self._root if branch is not _NO_BRANCH)
        return iter(sorted(key for branch in branches for bucket in branch for key in bucket))

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"FrozenMap({dict(self)!r})"

    def set(self, key: str, value: V | None) -> "FrozenMap[V]":
        """A map with ``key`` set, or without it if ``value`` is None."""
        high, low = hash(key) // _WIDTH % _WIDTH, hash(key) % _WIDTH
        root, branch = list(self._root), list(self._root[high])
        before = branch[low]
        branch[low] = bucket = before.copy()
        if value is None:
            bucket.pop(key, None)
        else:
            bucket[key] = value
        changed: FrozenMap[V] = FrozenMap()
        if size := self._size + len(bucket) - len(before):
            root[high] = tuple(branch)
            changed._root, changed._size = tuple(root), size
        return changed

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: Any, handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        plain = core_schema.dict_schema(
            core_schema.str_schema(), handler.generate_schema(get_args(source)[0])
        )
        as_dict = core_schema.plain_serializer_function_ser_schema(dict, return_schema=plain)
        return core_schema.no_info_after_validator_function(cls, plain, serialization=as_dict)
