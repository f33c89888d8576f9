"""Calling a function by its name. As a script it does so inside a sandbox, from a JSON request."""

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
    """Those of the wanted outputs that the function returns in a dict, as text."""
    module, _, attribute = name.partition(":")
    function: Any = reduce(getattr, attribute.split("."), importlib.import_module(module))
    result = function(**arguments)
    if inspect.iscoroutine(result):
        import asyncio

        result = asyncio.run(result)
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
    sys.path.insert(0, str(Path.cwd()))
    answer.write_text(json.dumps(invoke(**json.loads(Path(sys.argv[1]).read_text()))))
