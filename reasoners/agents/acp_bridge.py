"""A program: gives an Agent Client Protocol agent one prompt, and prints JSON lines.

The prompt is on standard input. Each line is printed as soon as it is known, so that the
session's id and its cost outlive a crash.
"""

import argparse
import asyncio
import json
import os
import sys
import time
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, ValidationError

if __name__ == "__main__":  # A turn uses few of the protocol's models, and all take a second.
    BaseModel.model_config["defer_build"] = True

from acp import PROTOCOL_VERSION, Client, RequestError, schema, spawn_agent_process
from acp.client.connection import ClientSideConnection

from toedac.domain.grant import Grant
from toedac.domain.shell import NOT_RUNNABLE
from toedac.reasoners.agents.acp_permission import merge, permits
from toedac.reasoners.agents.output import Data

_NEEDS_SIGN_IN = RequestError.auth_required().code
_NO_SUCH_METHOD = RequestError.method_not_found("").code
# Gemini gives the HTTP status as an error's code, and 500 for any error that has none.
_STATUSES = (402, 429, *range(502, 600))
_PULSE_SECONDS = 0.5


class Failed(Exception):
    def __init__(self, message: str, forgotten: bool = False) -> None:
        super().__init__(message)
        self.forgotten = forgotten


def emit(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


class Listener:
    """The client's side. It offers no files and no terminal: the agent uses its own."""

    def __init__(self, grant: Grant) -> None:
        self.prompted = False
        self._grant, self._heard = grant, time.monotonic()
        self._words: list[str] = []
        self._calls: dict[str, dict[str, Any]] = {}

    async def session_update(self, session_id: str, update: object, **_: object) -> None:
        if not self.prompted:  # Loading a session replays its history.
            return
        if time.monotonic() - self._heard > _PULSE_SECONDS:  # Thinking is no silence.
            self._heard = time.monotonic()
            emit("alive")
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._words.append(text)
            case schema.ToolCallStart():
                self.end_message()
                emit("tool", title=update.title)
                self._note(update)
            case schema.ToolCallProgress():
                self._note(update)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=amount)):
                emit("cost", usd=amount)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: object,
    ) -> schema.RequestPermissionResponse:
        call = self._note(tool_call)
        offered = {option.kind: option.option_id for option in options}
        allowed = "allow_once" in offered and permits(self._grant, Path.cwd(), call)
        emit("permission", title=call["title"].text, allowed=allowed)
        choice = offered.get("allow_once" if allowed else "reject_once")
        return schema.RequestPermissionResponse(
            outcome=schema.DeniedOutcome(outcome="cancelled")
            if choice is None
            else schema.AllowedOutcome(outcome="selected", option_id=choice)
        )

    def end_message(self) -> None:
        if self._words:
            emit("message", text="".join(self._words))
            self._words.clear()

    def _note(
        self, update: schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate
    ) -> Data:
        """All that is known of a call. Each update has only the fields that changed."""
        call = self._calls.setdefault(update.tool_call_id, {})
        return merge(call, update.model_dump(by_alias=True, exclude_none=True))


async def open_session(agent: ClientSideConnection, known: str | None, model: str | None) -> str:
    hello = await agent.initialize(protocol_version=PROTOCOL_VERSION)
    able = hello.agent_capabilities or schema.AgentCapabilities()
    resumes = able.session_capabilities and able.session_capabilities.resume is not None
    folder = str(Path.cwd())
    opened: schema.NewSessionResponse | schema.LoadSessionResponse | schema.ResumeSessionResponse
    if known is None:
        opened = await agent.new_session(cwd=folder)
        session = opened.session_id
    elif resumes or able.load_session:
        session = known
        try:
            reopen = agent.resume_session if resumes else agent.load_session
            opened = await reopen(session_id=session, cwd=folder, mcp_servers=[])
        except RequestError as error:
            raise Failed(describe(error), forgotten=error.code != _NEEDS_SIGN_IN) from error
    else:
        raise Failed("the agent cannot go on with a conversation", forgotten=True)
    if resumes or able.load_session:
        emit("session", id=session)
    if model:
        choices = [option for option in opened.config_options or () if option.category == "model"]
        if choices:
            await agent.set_config_option(config_id=choices[0].id, session_id=session, value=model)
        else:
            await set_model(agent, session, model)
    return session


async def set_model(agent: ClientSideConnection, session: str, model: str) -> None:
    """For agents that offer `models`, which the protocol's library no longer knows."""
    try:
        await agent._conn.send_request(
            "session/set_model", {"sessionId": session, "modelId": model}
        )
    except RequestError as error:
        if error.code != _NO_SUCH_METHOD:
            raise
        raise Failed("the agent offers no choice of model; name the model in its args") from error


async def converse(
    agent: ClientSideConnection, listener: Listener, session: str, text: str
) -> None:
    listener.prompted = True
    try:
        block = schema.TextContentBlock(type="text", text=text)
        reply = await agent.prompt(session_id=session, prompt=[block])
    finally:
        listener.end_message()
    # reply.usage is not passed on: by the protocol it is a total, but opencode's is of one call.
    if reply.stop_reason in ("refusal", "cancelled"):
        raise Failed(f"the agent stopped: {reply.stop_reason}")


def describe(error: Exception) -> str:
    if isinstance(error, RequestError) and error.data:
        return f"{error}: {json.dumps(error.data, ensure_ascii=False)}"
    if isinstance(error, ConnectionError):
        return "the agent ended before it had answered"
    return str(error)


async def run(options: argparse.Namespace, prompt: str) -> int:
    listener = Listener(Grant.model_validate_json(options.grant))
    async with spawn_agent_process(
        cast(Client, listener),
        *("/bin/sh", "-c", options.agent),
        env=os.environ,
        transport_kwargs={"stderr": None},  # The default is a pipe that nobody reads.
    ) as (agent, process):
        try:
            session = await open_session(agent, options.session, options.model)
            await converse(agent, listener, session, prompt)
            return 0
        except (Failed, RequestError, ConnectionError, ValidationError) as error:
            failure = error
    if process.returncode in NOT_RUNNABLE:  # The shell has said why.
        return process.returncode
    forgotten = isinstance(failure, Failed) and failure.forgotten
    code = failure.code if isinstance(failure, RequestError) else None
    status = code if code in _STATUSES else None
    emit("error", message=describe(failure), forgotten=forgotten, status=status)
    return 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", required=True, help="the shell command that starts it")
    parser.add_argument("--grant", required=True, help="as JSON")
    parser.add_argument("--session", help="the id of the conversation to go on with")
    parser.add_argument("--model")
    return asyncio.run(run(parser.parse_args(), sys.stdin.buffer.read().decode(errors="replace")))


if __name__ == "__main__":
    sys.exit(main())
