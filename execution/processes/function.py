"""Calling a function by its name. As a script it does so apart, from a JSON request."""

import importlib
import inspect
import json
import os
import sys
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any


def invoke(name: str, arguments: Mapping[str, Any], outputs: Sequence[str]) -> dict[str, str]:
    module, _, attribute = name.partition(":")
    function: Any = reduce(getattr, attribute.split("."), importlib.import_module(module))
    result = function(**arguments)
    if inspect.iscoroutine(result):
        import asyncio

        result = asyncio.run(result)
    return outputs_of(name, result, outputs)


def outputs_of(name: str, result: object, outputs: Sequence[str]) -> dict[str, str]:
    """Those of the wanted outputs that the function returned in a dict, as text."""
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError(f"{name} is a generator, so calling it did nothing")
    given = result if isinstance(result, Mapping) else {}
    return {
        key: value if isinstance(value := given[key], str) else json.dumps(value, default=str)
        for key in outputs
        if key in given
    }


if __name__ == "__main__":
    answer = Path(os.environ["TOEDAC_OUTPUT"])
    request = json.loads(Path(sys.argv[1]).read_text())
    sys.path[:0] = [str(Path.cwd()), *request.pop("path")]
    answer.write_text(json.dumps(invoke(**request)))
