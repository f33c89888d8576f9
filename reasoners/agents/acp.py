"""Any Agent Client Protocol agent, through the bridge program in `acp_bridge`."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from toedac.domain.helpers import AgentSpec, Usage
from toedac.engine.reasoning.agent import TurnRequest, TurnResult
from toedac.engine.reasoning.reasoner import Measure
from toedac.experience.diagnosis.outages import in_error
from toedac.reasoners.agents.output import Data, Output, told
from toedac.reasoners.agents.shell import own_program, program_of, with_prompt_on_input
from toedac.reasoners.agents.usage import share


@dataclass(frozen=True)
class Acp:
    start: str
    """The shell command that starts the agent."""
    spec: AgentSpec
    takes_grant: bool = False
    """The grant answers every request, but only some agents are known to ask before a command."""
    measures: tuple[Measure, ...] = ()
    streams: bool = True

    @property
    def program(self) -> str | None:
        return program_of(self.start)

    def command(self, turn: TurnRequest) -> str:
        start = f"{self.start.strip()} {shlex.join(self.spec.args)}".strip()
        words = [*own_program("acp_bridge"), f"--agent={start}"]
        words.append(f"--grant={turn.grant.model_dump_json()}")
        if turn.conversation:
            words.append(f"--session={turn.conversation.id}")
        if self.spec.model:
            words.append(f"--model={self.spec.model}")
        return with_prompt_on_input(words, turn)

    def tell(self, line: str) -> str:
        return told(line, _tell)

    def read(self, turn: TurnRequest, output: str) -> TurnResult:
        events = Output(output)
        conversation = events.last("session")["id"].id
        failure, total = events.last("error"), Usage(usd=events.last("cost")["usd"].amount)
        said, error = events.last("message")["text"].text, failure["message"].text or None
        report = in_error(error or "", datetime.now(UTC), failure["status"].count)
        return TurnResult(
            conversation=conversation,
            said=said,
            usage=share(turn, conversation, total),
            error=error,
            report=report,
            forgotten=bool(turn.conversation) and failure["forgotten"].value is True,
        )


def _tell(event: Data) -> Iterator[str]:
    match event["type"].text:
        case "message":
            yield event["text"].text
        case "tool":
            yield f"> {event['title'].text}"
        case "permission" if event["allowed"].value is not True:
            yield f"! not permitted: {event['title'].text}"
        case "error":
            yield f"! {event['message'].text}"
