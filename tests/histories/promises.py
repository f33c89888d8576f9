"""What a release commits to beside its events: migrations, event schemas and public names."""

import asyncio
import inspect
from hashlib import sha256

import typer.main
from pydantic import BaseModel

import toedac
from harness import ROOT
from toedac import schemas
from toedac.cli.main import app
from toedac.domain.events import EVENTS
from toedac.server.mcp.server import build_server
from toedac.server.routes import ROUTERS
from toedac.settings import Environment

_COLUMNS = r"""
SELECT table_name, ordinal_position, column_name, data_type FROM information_schema.columns
WHERE table_schema = 'toedac' AND table_name LIKE 'v\_%'
"""


def migrations():
    files = sorted((ROOT / "storage/migrations").glob("*.sql"))
    return {file.name: sha256(file.read_bytes()).hexdigest() for file in files}


def event_schemas():
    """Of each type of event and of each model inside one, without the prose."""
    found = {}
    for name, event in EVENTS.items():
        schema = _without_prose(schemas.schema(name))
        found |= schema.pop("$defs")
        found[name] = {"schema_version": event.schema_version, **schema["properties"].pop("data")}
        found["(envelope)"] = found.get("(envelope)", schema)
    return dict(sorted(found.items()))


def _without_prose(schema, named=False):
    """``named`` says that the keys are names of fields, one of which may be `title`."""
    if isinstance(schema, list):
        return [_without_prose(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_prose(value, not named and key in ("properties", "$defs"))
        for key, value in schema.items()
        if named or key not in ("title", "description")
    }


def surface(project):
    """One line for each public name. The project's database must have been set up."""
    found = {*_commands(typer.main.get_command(app), "toedac"), *_python(), *_routes(), *_tools()}
    for name in ("task", "settings", "report", "decide-request", "decide-reply"):
        schema = schemas.schema(name)
        found |= {f"key {path}" for path in _keys(schema, schema.get("$defs", {}), name)}
    found |= {f"schema {name}" for name in schemas.names()}
    found |= {f"variable TOEDAC_{name.upper()}" for name in Environment.model_fields}
    found |= {"view {} {:02} {} {}".format(*row) for row in project.sql(_COLUMNS)}
    return sorted(found)


def _commands(command, path):
    yield f"command {path}"
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    yield from (f"command {path} (argument {n})" for n in range(1, len(arguments) + 1))
    for option in (p for p in command.params if p not in arguments):
        yield from (f"command {path} {name}" for name in (*option.opts, *option.secondary_opts))
    for name, below in getattr(command, "commands", {}).items():
        yield from _commands(below, f"{path} {name}")


def _python():
    for name in toedac.__all__:
        yield f"python {name}"
        if issubclass(kind := getattr(toedac, name), BaseModel):
            yield from (f"python {name}.{field}" for field in kind.model_fields)
        elif not issubclass(kind, Exception):
            for method, function in inspect.getmembers(kind, inspect.isfunction):
                if method == "__init__" or not method.startswith("_"):
                    yield f"python {name}.{method}()"
                    given = list(inspect.signature(function).parameters.values())[1:]
                    named = (
                        p.name for p in given if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
                    )
                    yield from (f"python {name}.{method}({each})" for each in named)


def _routes():
    for route in (route for router in ROUTERS for route in router.routes):
        for start in (f"http {method} {route.path}" for method in route.methods):
            yield start
            yield from (f"{start} ?{each.alias}" for each in route.dependant.query_params)


def _tools():
    for tool in asyncio.run(build_server("agent", (), ()).list_tools()):
        yield f"mcp {tool.name}"
        yield from (f"mcp {tool.name} {name}" for name in tool.input_schema.get("properties", ()))


def _keys(schema, models, path, above=()):
    """Paths of keys, which unlike the names of models are what users see."""
    if not isinstance(schema, dict):
        return
    if (model := schema.get("$ref", "").rpartition("/")[2]) and model not in above:
        whole = {"TaskSpec", "Report"}  # Listed under their own names.
        if model not in whole or "." not in path:
            yield from _keys(models[model], models, path, (*above, model))
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _keys(field, models, f"{path}.{name}", above)
    for inner in (
        *schema.get("anyOf", ()),
        schema.get("items"),
        schema.get("additionalProperties"),
    ):
        yield from _keys(inner, models, path, above)
