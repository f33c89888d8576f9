"""What thinks and what codes: models, the remote Decide endpoint, and coding agents."""

from toedac.domain.errors import BadInput
from toedac.domain.helpers import ReasonerSpec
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
