"""mini-swe-agent. It keeps no conversation, so each turn starts from the prompt alone."""

import os
import shlex
from dataclasses import dataclass
from datetime import UTC, datetime

from toedac.domain.helpers import AgentSpec, Usage
from toedac.engine.reasoning.agent import TurnRequest, TurnResult
from toedac.engine.reasoning.reasoner import Measure
from toedac.experience.diagnosis.outages import in_error
from toedac.reasoners.agents.output import Output
from toedac.reasoners.agents.shell import own_program, prompt_path

# A limit ends the turn, and the checks say whether the work is done.
_ORDINARY_ENDS = ("", "Submitted", "LimitsExceeded", "TimeExceeded")
_SMALLEST_LIMIT = 0.000001  # Zero means no limit.


@dataclass(frozen=True)
class MiniSweAgent:
    spec: AgentSpec
    takes_grant: bool = False
    streams: bool = False
    program: str = "mini-swe-agent"

    @property
    def measures(self) -> tuple[Measure, ...]:
        settings = (*self.spec.args, os.environ.get("MSWEA_COST_TRACKING", ""))
        unpriced = any(setting.endswith("ignore_errors") for setting in settings)
        return ("tokens",) if unpriced else ("tokens", "usd")

    def command(self, turn: TurnRequest) -> str:
        words = [*own_program("mini_runner"), "mini-swe-agent", "--agent-class=default"]
        if self.spec.model:
            words.append(f"--model={self.spec.model}")
        if turn.usd_left is not None:
            words.append(f"--cost-limit={max(turn.usd_left, _SMALLEST_LIMIT):.6f}")
        task = f'--task="$(cat {prompt_path(turn)})"'
        return f"exec {shlex.join([*words, *self.spec.args])} {task}"

    def tell(self, line: str) -> str:
        return "" if Output(line).last("trajectory") else line

    def read(self, turn: TurnRequest, output: str) -> TurnResult:
        summary = Output(output).last("trajectory")
        status = summary["status"].text
        failure = f"{status}: {summary['exception'].text}".removesuffix(": ")
        error = None if status in _ORDINARY_ENDS else failure
        return TurnResult(
            said=summary["said"].text,
            usage=Usage(
                input_tokens=summary["input_tokens"].count,
                output_tokens=summary["output_tokens"].count,
                usd=summary["usd"].amount or None,
            ),
            error=error,
            report=in_error(error or "", datetime.now(UTC)),
        )
