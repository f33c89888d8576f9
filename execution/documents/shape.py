"""Fitting a document's tree to a model, and naming what does not fit."""

import math
import re
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, JsonValue

from toedac.domain.errors import suggest
from toedac.domain.helpers import AgentSpec, Notify, ReasonerSpec
from toedac.domain.plan import Action
from toedac.domain.text import clean
from toedac.domain.validation import Location, Problem
from toedac.execution.documents.nodes import Node

_NULLS = ("null", "Null", "NULL", "~")
_BOOLEANS = {
    "true": True,
    "True": True,
    "TRUE": True,
    "false": False,
    "False": False,
    "FALSE": False,
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_EXECUTED = ("run", "instead", "undo", "inputs")


class Shaper:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.inline: dict[str, tuple[Location, Node]] = {}
        """Child tasks that are written in place, by the name that stands in for each."""

    def data(self, node: Node, annotation: Any, where: Location = ()) -> Any:
        kind = _bare(annotation)
        if kind is JsonValue:
            return _typed(node)
        if kind in (AgentSpec, ReasonerSpec) and not isinstance(node.value, dict):
            return self._scalar(node, where)
        if _is_model(kind) or get_origin(kind) is dict:
            if not isinstance(node.value, dict):
                return self._refuse(where, f"must be keys with values, not {_describe(node)}")
            if _is_model(kind):
                return self._fields(node.value, kind, where)
            item = get_args(kind)[1]
            return {clean(k): self.data(v, item, (*where, k)) for k, v in node.value.items()}
        if get_origin(kind) is tuple:
            if not isinstance(node.value, list):
                return self._refuse(where, f"must be a list, not {_describe(node)}")
            return [self.data(v, get_args(kind)[0], (*where, i)) for i, v in enumerate(node.value)]
        return self._scalar(node, where)

    def _fields(self, nodes: dict[str, Node], model: Any, where: Location) -> dict[str, Any]:
        fields, found = _annotations(model), {}
        if model is Notify and "on" not in nodes:  # A YAML 1.1 reader has made `on` into true.
            nodes = {"on" if key == "true" else key: node for key, node in nodes.items()}
        for key, node in nodes.items():
            if model is Action and key == "task" and isinstance(node.value, dict):
                found[key] = f"#{len(self.inline)}"
                self.inline[found[key]] = ((*where, key), node)
            elif model is Action and key == "with" and "task" in nodes and node.value is not None:
                found[key] = self.data(node, dict[str, str], (*where, key))
            elif key in fields:
                if not _left_out(node, _bare(fields[key])):
                    found[key] = self.data(node, fields[key], (*where, key))
            else:
                self._refuse((*where, key), f"unknown key{suggest(key, fields)}")
        return found

    def _scalar(self, node: Node, where: Location) -> str | None:
        if node.value is None:
            self._refuse(where, 'has no value; quote text that starts with "#" or "!"')
        elif not isinstance(node.value, str):
            self._refuse(where, f"must be a single value, not {_describe(node)}; quote it if text")
        elif (text := _joined(node.value)) != clean(text) and {where[0], where[-1]} & {*_EXECUTED}:
            self._refuse(where, "holds a NUL or a lone surrogate, which no command can be given")
        else:
            return clean(text)
        return None

    def _refuse(self, where: Location, message: str) -> None:
        self.problems.append(Problem(where, message))


@cache
def _annotations(model: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _bare(annotation: Any) -> Any:
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = next(part for part in get_args(annotation) if part is not NoneType)
    return annotation


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _left_out(node: Node, kind: Any) -> bool:
    """A section with nothing under it, or an explicit null where no text is expected."""
    section = _is_model(kind) or get_origin(kind) in (tuple, dict)
    if node.value is None:
        return section or not node.plain
    return node.plain and node.value in _NULLS and kind is not str


def _describe(node: Node) -> str:
    kinds = {dict: "keys with values", list: "a list", str: "a single value", NoneType: "nothing"}
    return kinds[type(node.value)]


def _joined(text: str) -> str:
    """YAML leaves an emoji that is written as two \\u escapes in two halves."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _typed(node: Node) -> JsonValue:
    """Free-form data, such as a function's arguments, where unquoted numbers are numbers."""
    value = node.value
    if isinstance(value, dict):
        return {clean(_joined(key)): _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if value is None or (node.plain and value in _NULLS):
        return None
    if node.plain and _INTEGER.fullmatch(value):
        return int(value)
    if node.plain and _DECIMAL.fullmatch(value) and math.isfinite(float(value)):
        return float(value)
    return _BOOLEANS.get(value, clean(value)) if node.plain else clean(_joined(value))
