"""The frozen base model and the small value types that every part of the domain uses."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

_set_fields, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in (
        "__dict__",
        "__pydantic_fields_set__",
        "__pydantic_extra__",
        "__pydantic_private__",
    )
)


class Model(BaseModel):
    # None is left out of stored JSON, so every optional field must default to None.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, serialize_by_alias=True, defer_build=True
    )

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """As pydantic's, less the extras and private attributes that no model here has.

        Every event makes several copies, and this way takes a third of the time.
        """
        if deep or not update:
            return super().model_copy(update=update, deep=deep)
        twin, given = object.__new__(type(self)), self.__pydantic_fields_set__
        _set_fields(twin, self.__dict__ | update)  # type: ignore[operator]
        _set_given(twin, given if given.issuperset(update) else given.union(update))
        _set_extra(twin, None)
        _set_private(twin, None)
        return twin


_UNITS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_PART = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*(ms|s|m|h|d)\s*")


def parse_duration(value: object) -> object:
    """Turn ``1h30m`` into seconds. A bare number is seconds already."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text and not _PART.sub("", text):
        return sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(text))
    try:
        return float(text)
    except ValueError:
        raise ValueError(f'"{value}" is not a duration; write 500ms, 30s, 10m, 2h or 1d') from None


def format_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{round(seconds, 2 if seconds < 1 else 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return "".join(f"{n}{unit}" for n, unit in ((hours, "h"), (minutes, "m"), (rest, "s")) if n)


Duration = Annotated[
    float,
    Field(gt=0, le=10 * 365 * 86400),
    BeforeValidator(parse_duration),
    WithJsonSchema({"type": ["number", "string"]}),
]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Scalar = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]
