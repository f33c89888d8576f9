"""The `fake-acp` of fake_agents.py. Its turns can have more keys:

asks     tool calls to ask permission for; the answers are logged as "answers"
offers   the kinds of answer that it offers
memory   "load" (the default), "resume" or "none": how it goes on with a conversation
stop     the stop reason
crash    it dies in the middle of the turn
"""

import asyncio
import gc
import os

import pydantic

from fake_agents import Call

# These and the freeze below halve the two seconds that the protocol's models cost each start.
gc.disable()
pydantic.BaseModel.model_config["defer_build"] = True
from acp import PROTOCOL_VERSION, RequestError, run_agent, schema  # noqa: E402

KINDS = ("allow_always", "allow_once", "reject_always", "reject_once")


class Agent:
    def __init__(self):
        self.call, self.resumed, self.model = Call(), None, None
        self.turn = self.call.turn
        self.memory = self.turn.get("memory", "load")

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        able = {"loadSession": self.memory == "load"}
        if self.memory == "resume":
            able["sessionCapabilities"] = {"resume": {}}
        return schema.InitializeResponse(protocol_version=PROTOCOL_VERSION, agent_capabilities=able)

    async def new_session(self, cwd, **_):
        choice = {"id": "m", "name": "Model", "category": "model", "type": "select"}
        choice |= {"currentValue": "small", "options": [{"value": "large", "name": "Large"}]}
        return schema.NewSessionResponse(session_id=self.call.open(None), config_options=[choice])

    async def set_config_option(self, config_id, session_id, value, **_):
        self.model = value
        return schema.SetSessionConfigOptionResponse(config_options=[])

    async def load_session(self, cwd, session_id, **_):
        self.reopen("load", session_id)
        await self.say("Words of an earlier turn. ")
        return schema.LoadSessionResponse()

    async def resume_session(self, session_id, cwd, **_):
        self.reopen("resume", session_id)
        return schema.ResumeSessionResponse()

    def reopen(self, way, session_id):
        assert way == self.memory
        self.resumed = session_id
        if not self.call.open(session_id):
            self.call.log(None, session_id)
            raise RequestError.resource_not_found(session_id)

    async def prompt(self, session_id, prompt, **_):
        answers = [await self.ask(str(n), call) for n, call in enumerate(self.turn.get("asks", []))]
        self.call.log(prompt[0].text, self.resumed, answers=answers, model=self.model)
        _, total = self.call.work()
        cost = schema.Cost(amount=total["usd"], currency="USD")
        await self.tell(
            schema.UsageUpdate(session_update="usage_update", used=1, size=9, cost=cost)
        )
        if self.turn.get("crash"):
            os._exit(3)
        if error := self.turn.get("error"):
            raise RequestError.internal_error({"details": error})
        for piece in (self.turn["say"][:2], self.turn["say"][2:]):
            await self.say(piece)
        return schema.PromptResponse(stop_reason=self.turn.get("stop", "end_turn"))

    async def ask(self, name, call):
        await self.say("I will use a tool. ")
        start = {"sessionUpdate": "tool_call", "toolCallId": name, "title": "tool"} | call
        await self.tell(schema.ToolCallStart.model_validate(start))
        kinds = self.turn.get("offers", KINDS)
        reply = await self.client.request_permission(
            session_id=self.call.id,
            tool_call=schema.ToolCallUpdate(tool_call_id=name),
            options=[schema.PermissionOption(option_id=k, name=k, kind=k) for k in kinds],
        )
        return getattr(reply.outcome, "option_id", "cancelled")

    async def say(self, text):
        block = schema.TextContentBlock(type="text", text=text)
        chunk = schema.AgentMessageChunk(session_update="agent_message_chunk", content=block)
        await self.tell(chunk)

    async def tell(self, update):
        await self.client.session_update(session_id=self.call.id, update=update)


if __name__ == "__main__":
    gc.freeze()
    asyncio.run(run_agent(Agent()))
