"""Drivers for coding agents. To add one, write its module and name it in the table."""

from collections.abc import Callable
from functools import partial

from toedac.domain.helpers import AgentSpec
from toedac.engine.reasoning.agent import Driver
from toedac.reasoners.agents.acp import Acp
from toedac.reasoners.agents.claude import ClaudeCode
from toedac.reasoners.agents.codex import Codex
from toedac.reasoners.agents.mini import MiniSweAgent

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
