"""What every command would import and build for itself, done once before `warm` forks."""

import gc
import importlib
import pkgutil
from functools import cache

import typer

from toedac.domain.base import Model
from toedac.domain.events import EVENTS
from toedac.domain.record import record_type
from toedac.execution.secrets import Vault
from toedac.experience.diagnosis.classify import Classifier
from toedac.experience.diagnosis.fingerprint import fingerprint

LAYERS = (
    "domain",
    "storage",
    "projections",
    "experience",
    "execution",
    "engine",
    "reasoners",
    "cli",
)
LAYERS += ("archive", "service", "taskfile")
# Programs of their own, and what only a few commands need and every fork would have to copy.
LEFT_OUT = ("__main__", "mini_runner", "acp_bridge", "cli.plot")
OTHERS = ("pydantic_ai.models.openai", "openai.resources.chat")
OTHERS += ("ruamel.yaml", "toedac.schemas")


def build(model):
    for each in model.__subclasses__():
        each.model_rebuild(raise_errors=False)
        build(each)


for layer in LAYERS:
    package = importlib.import_module(f"toedac.{layer}")
    for found in pkgutil.walk_packages(package.__path__, f"toedac.{layer}."):
        if not any(part in found.name for part in LEFT_OUT):
            importlib.import_module(found.name)
for name in OTHERS:
    importlib.import_module(name)
for event in EVENTS.values():
    record_type(event)
build(Model)
# These leave their regular expressions compiled.
Classifier().classify("error")
fingerprint(Vault((), {}).scrub("error at https://a:b@c"))
typer.main.get_command = cache(typer.main.get_command)
typer.main.get_command(importlib.import_module("toedac.cli.main").app)
gc.freeze()
