"""What thinks and what codes: models, the remote Decide endpoint, and coding agents."""

from toedac.domain.errors import BadInput, suggest
from toedac.domain.helpers import AgentSpec, ReasonerSpec
from toedac.engine.reasoning.agent import Driver
from toedac.engine.reasoning.reasoner import Reasoner


def reasoner_for(spec: ReasonerSpec) -> Reasoner:
    """Refuse a spec that cannot work, without making a request."""
    if (spec.model is None) == (spec.url is None):
        raise BadInput("reasoner: give exactly one of model and url; base_url goes with model")
    if spec.url is not None:
        for key in ("base_url", "output", "price"):
            if getattr(spec, key) is not None:
                raise BadInput(f"reasoner.{key}: only goes with model, not with url")
        from toedac.reasoners.remote import RemoteReasoner

        return RemoteReasoner(spec)
    # Imported here because pydantic-ai and the providers' SDKs take seconds to load.
    from toedac.reasoners.model import ModelReasoner

    return ModelReasoner(spec)


def driver_for(spec: AgentSpec) -> Driver:
    from toedac.reasoners.agents import AGENTS
    from toedac.reasoners.agents.acp import Acp
    from toedac.reasoners.agents.template import CommandAgent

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
