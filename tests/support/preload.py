"""What every command would import and build for itself, done once before `warm` forks."""

import gc
import importlib
import pkgutil
import tomllib
from functools import cache
from pathlib import Path

import httpx2
import typer

import certificates
from toedac.domain.base import Model
from toedac.domain.commands.base import Intent
from toedac.domain.events import EVENTS
from toedac.domain.record import record_type
from toedac.execution.patterns import Patterns
from toedac.execution.secrets.shapes import SECRET_FILES
from toedac.execution.secrets.vault import Vault
from toedac.experience.diagnosis import rulebook
from toedac.experience.diagnosis.classify import Classifier
from toedac.experience.diagnosis.fingerprint import fingerprint
from toedac.experience.remedies.catalogue import shipped

PYPROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
# Programs of their own, and what only a few commands need and every fork would have to copy.
LEFT_OUT = ("__main__", "mini_runner", "acp_bridge", "cli.output.plot", "server.mcp")
OTHERS = (
    "anyio._backends._asyncio",
    "genai_prices.data",
    "openai.resources.chat.chat",
    "pydantic_ai.models.openai",
    "ruamel.yaml",
)


def load(name):
    if not any(part in name for part in LEFT_OUT):
        for found in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", ())):
            load(f"{name}.{found.name}")


def subclasses(kind):
    for each in kind.__subclasses__():
        yield each
        yield from subclasses(each)


def build_parameters(command):
    for parameter in command.params:
        if hasattr(parameter, "get_runtime_param"):  # Older releases of typer build none.
            parameter.get_runtime_param()
    for each in getattr(command, "commands", {}).values():
        build_parameters(each)


for name in PYPROJECT["tool"]["setuptools"]["package-dir"]:
    load(name)
for name in OTHERS:
    importlib.import_module(name)
for event in EVENTS.values():
    record_type(event)
for model in subclasses(Model):
    model.model_rebuild(raise_errors=False)
for intent in subclasses(Intent):
    intent.__new__(intent)  # Its first use makes it a dataclass.
certificates.read_once()
httpx2.Client().close()
# These leave their regular expressions compiled.
for rule in rulebook.rules():
    for pattern in rule.patterns:
        rulebook.compiled(pattern)
shipped()
Classifier().classify("error")
Patterns(SECRET_FILES)
fingerprint(Vault((), {}).scrub("error at https://a:b@c"))
typer.main.get_command = cache(typer.main.get_command)
build_parameters(typer.main.get_command(importlib.import_module("toedac.cli.main").app))
gc.freeze()
