"""Drivers for coding agents. To add one, write its module and name it in the table."""

from collections.abc import Callable
from functools import partial

from toedac.domain.errors import BadInput, suggest
from toedac.domain.helpers import AgentSpec
from toedac.engine.reasoning.agent import Driver
from toedac.reasoners.agents.acp import Acp
from toedac.reasoners.agents.claude import ClaudeCode
from toedac.reasoners.agents.codex import Codex
from toedac.reasoners.agents.mini import MiniSweAgent
from toedac.reasoners.agents.template import CommandAgent

AGENTS: dict[str, Callable[[AgentSpec], Driver]] = {
    "claude": ClaudeCode,
    "claude-code": ClaudeCode,
    "codex": Codex,
    "gemini": partial(Acp, "gemini --acp"),
    "goose": partial(Acp, "goose acp"),
    "kimi": partial(Acp, "kimi acp"),
    "mini-swe-agent": MiniSweAgent,
    # Left alone, opencode runs commands without asking.
    "opencode": partial(
        Acp, """OPENCODE_PERMISSION='{"bash":"ask","edit":"ask"}' opencode acp""", takes_grant=True
    ),
    "qwen": partial(Acp, "qwen --acp"),
}


def driver_for(spec: AgentSpec) -> Driver:
    if sum(bool(value and value.strip()) for value in (spec.name, spec.acp, spec.command)) != 1:
        raise BadInput("an agent needs exactly one of name, acp and command")
    if spec.command:
        if spec.model or spec.args:
            raise BadInput("an agent's command takes no model or args; write them in the command")
        return CommandAgent(spec.command)
    if spec.acp:
        return Acp(spec.acp, spec)
    name = spec.name or ""
    if name not in AGENTS:
        raise BadInput(
            f'unknown agent "{name}"{suggest(name, AGENTS)}\n'
            "For any other program, give --agent-command CMD, or `agent: {command: CMD}` in a file."
        )
    return AGENTS[name](spec)
