"""Keys that are reserved for features this release lacks. They are refused, never ignored."""

from typing import Any

from toedac.domain.checks import Check
from toedac.domain.grant import Grant
from toedac.domain.plan import Action
from toedac.domain.spec import Budget, Recovery, TaskSpec

_ALWAYS = object()
# Each key, with the value at which it would ask for nothing that this release does not do.
_RESERVED: dict[type, dict[str, Any]] = {
    TaskSpec: {
        "reasoner": _ALWAYS,
        "notify": _ALWAYS,
        "stop": _ALWAYS,
        "review": [],
        "parallel": 1,
    },
    Action: dict.fromkeys(("agent", "prompt", "task", "stop"), _ALWAYS) | {"approval": False},
    Check: dict.fromkeys(("screenshot", "human", "diff", "judge"), _ALWAYS),
    Budget: dict.fromkeys(("replans", "rounds", "depth", "children", "tokens", "usd"), _ALWAYS),
    Grant: {"sandbox": False, "network": _ALWAYS, "writable": []},
    Recovery: {"explore": 0},
}


def unsupported(model: type, key: str, value: Any) -> str | None:
    """A refusal; "" if the value is harmless; None if the key is not reserved."""
    for owner, keys in _RESERVED.items():
        if issubclass(model, owner) and key in keys:
            return "" if value == keys[key] else "is not supported by this release"
    return None
