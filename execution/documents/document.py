"""A YAML or JSON file that is read into a model."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from toedac.domain.errors import BadInput
from toedac.domain.text import at_most, clean, shorten
from toedac.domain.validation import Location, Problem
from toedac.execution.documents.nodes import MAX_BYTES, Node, Unparsable, parse
from toedac.execution.documents.shape import Shaper
from toedac.execution.documents.source import document_text, slips
from toedac.storage.files.bounded import DOCUMENT, read_path

M = TypeVar("M", bound=BaseModel)
_SHOWN = 10


class Document:
    def __init__(
        self, name: str, root: Node, lines: bool = True, at: Location = (), text: str = ""
    ) -> None:
        self._name, self.root, self._lines, self._at, self._text = name, root, lines, at, text
        self.inline: dict[str, Document] = {}

    @classmethod
    def read(cls, path: Path) -> "Document":
        content, text = read_path(path, DOCUMENT), ""
        try:
            text = document_text(content)
            return cls(str(path), parse(text, is_json=path.suffix.lower() == ".json"), text=text)
        except Unparsable as error:
            why = f"{path}:{error.line}: {shorten(clean(str(error)), 400)}"
            raise _refusal(str(path), text, [why]) from None

    @classmethod
    def from_data(cls, name: str, data: Mapping[str, Any]) -> "Document":
        try:
            text = json.dumps(dict(data), allow_nan=False, ensure_ascii=False, default=_path_text)
            if len(text) > MAX_BYTES:
                raise Unparsable(1, "is larger than the limit of 4 MB")
            return cls(name, parse(text, is_json=True), lines=False)
        except (TypeError, ValueError, RecursionError, Unparsable) as error:
            raise BadInput(f"{name}: {shorten(clean(str(error)), 400)}") from None

    @classmethod
    def from_options(cls, option: str, values: dict[str, str]) -> "Document":
        nodes = {key: Node(value, 0, plain=False) for key, value in values.items()}
        return cls(option, Node(nodes, 0), lines=False)

    def to(self, model: type[M]) -> M:
        shaper = Shaper()
        data = shaper.data(self.root, model)
        self.refuse(shaper.problems)
        for name, (where, node) in shaper.inline.items():
            at = (*self._at, *where)
            self.inline[name] = Document(self._name, node, self._lines, at, self._text)
        try:
            return model.model_validate(data)
        except ValidationError as error:
            self.refuse(Problem(item["loc"], _reworded(item)) for item in error.errors())
            raise

    def refuse(self, problems: Iterable[Problem]) -> None:
        found = sorted(
            ((self._line(p.where), Problem((*self._at, *p.where), p.message)) for p in problems),
            key=lambda pair: pair[0],
        )
        lines = [
            f"{self._name}{f':{line}' if self._lines else ''}: {shorten(clean(str(problem)), 400)}"
            for line, problem in found
        ]
        if lines:
            raise _refusal(self._name, self._text, lines)

    def _line(self, where: Location) -> int:
        node: Any = self.root
        for part in where:
            try:
                child = node.value[part]
            except (LookupError, TypeError):
                break
            node = child if isinstance(child, Node) else node
        return int(node.line)


def _refusal(name: str, text: str, errors: list[str]) -> BadInput:
    causes = [f"{name}:{line}: {shorten(message)}" for line, message in slips(text)]
    return BadInput("\n".join([*at_most(_SHOWN, errors), *causes]))


def _path_text(value: object) -> str:
    if not isinstance(value, Path):
        raise TypeError(f"holds a {type(value).__name__}, which JSON cannot")
    return str(value)


def _reworded(error: Any) -> str:
    if error["type"] == "missing":
        return "is required"
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    message = error["msg"].replace("Input should", "must").partition(", unable to")[0]
    message = message.replace("a valid boolean", "true or false").replace("a valid ", "a ")
    return f'{message.replace("a integer", "a whole number")}, not "{error["input"]}"'
