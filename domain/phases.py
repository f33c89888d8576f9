"""The six phases, the table of moves between them, and the steps that run in them."""

from typing import Literal, cast

Phase = Literal["target", "observe", "estimate", "decide", "act", "check"]

TRANSITIONS: dict[tuple[Phase, Phase], str] = {
    ("target", "observe"): "target fixed",
    ("target", "decide"): "failed",
    ("observe", "estimate"): "facts gathered",
    ("observe", "decide"): "failed",
    ("estimate", "observe"): "observe more",
    ("estimate", "decide"): "go, or failed",
    ("decide", "target"): "try again",
    ("decide", "observe"): "replan, or try again",
    ("decide", "estimate"): "try again",
    ("decide", "act"): "plan or fix chosen",
    ("decide", "check"): "nothing to do, or try again",
    ("act", "check"): "finished",
    ("act", "decide"): "failed",
    ("check", "act"): "next action",
    ("check", "decide"): "failed, or evidence missing",
    ("observe", "target"): "amended",
    ("estimate", "target"): "amended",
    ("act", "target"): "amended",
    ("check", "target"): "amended",
}


def may_move(source: Phase, destination: Phase) -> bool:
    return source == destination or (source, destination) in TRANSITIONS


# A step is anything that can fail and be recovered. Its name is "kind:id", such as "action:build".
StepKind = Literal["action", "probe", "criterion"]
TARGET_STEP, OBSERVE_STEP, ESTIMATE_STEP = "phase:target", "phase:observe", "phase:estimate"
PLAN_STEP, RESULT_STEP, METRIC_STEP = "phase:decide", "phase:check", "metric:metric"
ADDITION_STEP = "addition:criteria"
_PHASES: dict[str, Phase] = {
    "metric": "check",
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
    return cast(Phase, name_of(step)) if kind_of(step) == "phase" else _PHASES[kind_of(step)]
