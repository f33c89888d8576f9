"""The six phases, the table of moves between them, and the steps that run in them."""

from typing import Literal

Phase = Literal["target", "observe", "estimate", "decide", "act", "check"]

TRANSITIONS: dict[tuple[Phase, Phase], str] = {
    ("target", "observe"): "target fixed",
    ("target", "decide"): "failed",
    ("observe", "estimate"): "facts gathered",
    ("observe", "decide"): "failed",
    ("estimate", "decide"): "go",
    ("decide", "target"): "try again",
    ("decide", "observe"): "try again",
    ("decide", "act"): "plan or fix chosen",
    ("decide", "check"): "nothing to do, or try again",
    ("act", "check"): "finished",
    ("act", "decide"): "failed",
    ("check", "act"): "next action",
    ("check", "decide"): "failed, or evidence missing",
}


def may_move(source: Phase, destination: Phase) -> bool:
    return source == destination or (source, destination) in TRANSITIONS


# A step is anything that can fail and be recovered. Its name is "kind:id", such as "action:build".
StepKind = Literal["action", "probe", "criterion"]
TARGET_STEP = "phase:target"
_PHASES: dict[str, Phase] = {
    "phase": "target",
    "probe": "observe",
    "action": "act",
    "criterion": "check",
}


def step_for(kind: StepKind, name: str) -> str:
    return f"{kind}:{name}"


def kind_of(step: str) -> str:
    return step.partition(":")[0]


def name_of(step: str) -> str:
    return step.partition(":")[2]


def phase_of(step: str) -> Phase:
    return _PHASES[kind_of(step)]
