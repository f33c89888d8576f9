"""JSON Schemas of what users write and what toedac stores or prints."""

import ast
import inspect
import textwrap
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from toedac.domain.checks import Check
from toedac.domain.errors import BadInput, suggest
from toedac.domain.events import EVENTS
from toedac.domain.failures import Handling
from toedac.domain.helpers import AgentSpec, ReasonerSpec
from toedac.domain.plan import Action
from toedac.domain.record import record_type
from toedac.domain.spec import TaskSpec
from toedac.domain.state import TaskState
from toedac.projections.report import Report
from toedac.reasoners.remote import DecideReply, DecideRequest
from toedac.settings import Settings

TYPES: dict[str, Any] = {
    "task": TaskSpec,
    "state": TaskState,
    "plan": list[Action],
    "action": Action,
    "check": Check,
    "handling": Handling,
    "report": Report,
    "settings": Settings,
    "decide-request": DecideRequest,
    "decide-reply": DecideReply,
}


def names() -> list[str]:
    return [*TYPES, *EVENTS]


def schema(name: str) -> dict[str, Any]:
    if name not in names():
        raise BadInput(f'there is no schema "{name}"{suggest(name, names()) or "; try: task"}')
    kind = TYPES[name] if name in TYPES else record_type(EVENTS[name])
    found = TypeAdapter(kind).json_schema(schema_generator=_Described)
    return {"$schema": _Described.schema_dialect, **found, "title": name}


class _Described(GenerateJsonSchema):
    """Adds fields' docstrings here; pydantic's own option would parse source at every start."""

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        found = super().model_schema(schema)
        for name, field in schema["cls"].model_fields.items():
            entry = found["properties"][field.alias or name]
            entry.pop("title", None)
            if text := descriptions(schema["cls"]).get(name):
                entry["description"] = text
        if schema["cls"] in (AgentSpec, ReasonerSpec):  # A name alone will do.
            found["type"] = ["object", "string"]
        return found


@cache
def descriptions(model: type[BaseModel]) -> dict[str, str]:
    found: dict[str, str] = {}
    for ancestor in reversed(model.__mro__):
        if ancestor.__module__.startswith("toedac.") and "[" not in ancestor.__name__:
            definition: Any = ast.parse(textwrap.dedent(inspect.getsource(ancestor))).body[0]
            for field, after in pairwise(definition.body):
                if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                    found[ast.unparse(field.target)] = ast.literal_eval(after.value)
    return found
