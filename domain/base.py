"""The frozen base model and the small value types that every part of the domain uses."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema


class Model(BaseModel):
    # None is left out of stored JSON, so every optional field must default to None.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, serialize_by_alias=True, defer_build=True
    )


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
