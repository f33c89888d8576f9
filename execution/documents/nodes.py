"""A document as a tree that remembers its lines. Every scalar is still the text that was typed."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from toedac.domain.text import json_fault
from toedac.storage.files.bounded import DOCUMENT

MAX_BYTES = DOCUMENT.most
MAX_DEPTH = 50
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s,:{}\[\]"]+')


class Unparsable(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(slots=True)
class Node:
    value: "dict[str, Node] | list[Node] | str | None"
    line: int
    plain: bool = False
    """Whether a scalar was written without quotes."""
    size: int = 1
    depth: int = 0


class JsonToken(NamedTuple):
    kind: Literal["map", "list", "end", "scalar", "alias"]
    line: int
    text: str | None = None
    plain: bool = False
    anchor: str | None = None


def parse(text: str, is_json: bool = False) -> Node:
    if is_json or text.lstrip().startswith("{"):
        try:
            json.loads(text, parse_int=str, parse_float=str)
            return _Builder(_json_tokens(text)).document()
        except RecursionError:
            raise Unparsable(1, f"is nested more than {MAX_DEPTH} levels deep") from None
        except json.JSONDecodeError as error:
            if is_json:
                raise Unparsable(error.lineno, json_fault(error)) from None
    return _Builder(_yaml_tokens(text)).document()


def _json_tokens(text: str) -> Iterator[JsonToken]:
    line = 1
    for token in _JSON_TOKEN.findall(text):
        if token == "\n":
            line += 1
        elif token in "{[":
            yield JsonToken("map" if token == "{" else "list", line)
        elif token in "]}":
            yield JsonToken("end", line)
        elif token.startswith('"'):
            yield JsonToken("scalar", line, json.loads(token))
        else:
            yield JsonToken(
                "scalar", line, None if token == "null" else token, plain=token != "null"
            )


def _yaml_tokens(text: str) -> Iterator[JsonToken]:
    from ruamel.yaml import YAML, events
    from ruamel.yaml.error import MarkedYAMLError
    from ruamel.yaml.reader import ReaderError

    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            line = event.start_mark.line + 1
            if (tag := getattr(event, "tag", None)) and not str(tag).endswith(":str"):
                raise Unparsable(line, f'the YAML tag {tag} is not supported; quote a leading "!"')
            if isinstance(event, events.ScalarEvent):
                plain = event.style is None and not tag
                value = None if plain and not event.value else event.value
                yield JsonToken("scalar", line, value, plain, event.anchor)
            elif isinstance(event, events.AliasEvent):
                yield JsonToken("alias", line, event.anchor)
            elif isinstance(event, events.CollectionStartEvent):
                is_map = isinstance(event, events.MappingStartEvent)
                yield JsonToken("map" if is_map else "list", line, anchor=event.anchor)
            elif isinstance(event, events.CollectionEndEvent):
                yield JsonToken("end", line)
    except MarkedYAMLError as error:
        raise _explained(error, text) from None
    except ReaderError as error:
        message = f"holds the control character U+{error.character:04X}; write it as an escape"
        raise Unparsable(text.count("\n", 0, error.position) + 1, message) from None
    except (ValueError, OverflowError, AssertionError) as error:
        raise Unparsable(1, f"invalid YAML: {error}") from None


def _explained(error: Any, text: str) -> Unparsable:
    unclosed = error.context_mark and re.search("quoted scalar|simple key", error.context or "")
    line = (error.context_mark if unclosed else error.problem_mark or error.context_mark).line + 1
    message = f"invalid YAML: {error.problem or error.context}"
    if "'\\t'" in message:
        message = "invalid YAML: a tab is not allowed here; use spaces"
    elif "mapping values" in message:
        message += '; check the indentation, and quote text that holds ": "'
    elif error.context_mark and error.context:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    return Unparsable(min(line, text.rstrip().count("\n") + 1), message)


class _Builder:
    def __init__(self, tokens: Iterable[JsonToken]) -> None:
        self._tokens = iter(tokens)
        self._anchors: dict[str | None, Node] = {}

    def document(self) -> Node:
        first = next(self._tokens, None)
        root = self._node(first, 0) if first else Node(None, 1)
        for token in self._tokens:
            if token.kind != "scalar" or token.text is not None:
                raise Unparsable(token.line, "a second document begins; a file holds one")
        return root

    def _node(self, token: JsonToken, level: int) -> Node:
        if token.kind == "alias":
            if token.text not in self._anchors:
                message = f'*{token.text} names no earlier anchor; quote a leading "*"'
                raise Unparsable(token.line, message)
            node = self._anchors[token.text]
        elif token.kind == "scalar":
            node = Node(token.text, token.line, token.plain, len(token.text or "") + 1)
        elif level < MAX_DEPTH:
            node = self._collection(token, level)
        else:
            node = Node(None, token.line, depth=1)
        if level + node.depth > MAX_DEPTH:
            raise Unparsable(token.line, f"is nested more than {MAX_DEPTH} levels deep")
        if token.anchor:
            self._anchors[token.anchor] = node
        return node

    def _collection(self, opening: JsonToken, level: int) -> Node:
        items, size = [], 1
        while (token := next(self._tokens)).kind != "end":
            items.append(self._node(token, level + 1))
            size += items[-1].size
            if size > MAX_BYTES:
                raise Unparsable(token.line, "is larger than 4 MB with its aliases expanded")
        depth = 1 + max((item.depth for item in items), default=0)
        value = items if opening.kind == "list" else _pairs(items)
        return Node(value, opening.line, size=size, depth=depth)


def _pairs(items: list[Node]) -> dict[str, Node]:
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, item in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key.value, str):
            raise Unparsable(key.line, 'a key must be text; quote a value that starts with "{"')
        if key.plain and re.search(r"\A\xa0|:\xa0|\xa0\Z", key.value):
            raise Unparsable(key.line, f'"{key.value}" is not a key as it stands')
        if key.value == "<<" and key.plain:
            for source in item.value if isinstance(item.value, list) else [item]:
                if not isinstance(source.value, dict):
                    raise Unparsable(key.line, "<< can only merge mappings")
                merged = source.value | merged
        elif key.value in own:
            first = own[key.value].line
            raise Unparsable(key.line, f'duplicate key "{key.value}", first used on line {first}')
        else:
            own[key.value] = Node(item.value, key.line, item.plain, item.size, item.depth)
    return merged | own
