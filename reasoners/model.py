"""Any model that pydantic-ai can reach, as a reasoner."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from toedac.domain.helpers import ReasonerSpec
from toedac.engine.reasoning.reasoner import Brief, Measure, Purpose, Reply
from toedac.reasoners.answers import InvalidAnswer, read_answer, schema_for
from toedac.reasoners.prices import Meter
from toedac.reasoners.prompts import Prompt, prompt_for
from toedac.reasoners.providers import Connector
from toedac.reasoners.replies import (
    failed,
    rejected,
    status_within,
    storable,
    timed_out,
    unreachable,
)
from toedac.reasoners.transport import within

_IMAGE_TYPES = {b"\xff\xd8": "image/jpeg", b"GI": "image/gif", b"RI": "image/webp"}
_ANTHROPIC_MAX_TOKENS = 16_000

# A model that reasons takes no temperature. pydantic-ai leaves it out, which is all we want.
warnings.filterwarnings("ignore", "Sampling parameters", module="pydantic_ai")


class ModelReasoner:
    purposes: tuple[Purpose, ...] = get_args(Purpose)

    def __init__(self, spec: ReasonerSpec) -> None:
        self._connector = Connector(spec)
        self._meter = Meter(self._connector.sample, spec.price, own_server=bool(spec.base_url))
        self._timeout = spec.timeout
        self._mode = spec.output or ("native" if spec.base_url else "tool")
        self._settings = ModelSettings(max_retries=0)
        if spec.base_url:
            self._settings["temperature"] = 0
        if self._connector.sample.system == "anthropic":
            # Its API requires a limit, and the default one is too high for an unstreamed reply.
            self._settings["max_tokens"] = _ANTHROPIC_MAX_TOKENS
        self.name = self._connector.name
        self.measures: tuple[Measure, ...] = (
            ("tokens", "usd") if self._meter.priced else ("tokens",)
        )

    def ask(self, brief: Brief, images: Sequence[bytes] = ()) -> Reply:
        prompt = prompt_for(brief, schema_for(brief) if self._mode == "prompted" else None)
        reply = Reply(prompt=prompt.transcript(images))
        try:
            response = within(self._timeout, lambda: self._request(brief, prompt, images))
            reply = self._read(reply, response, brief)
        except Exception as error:  # noqa: BLE001  Every failure is a reply with a class.
            reply = self._explain(reply, error)
        return storable(reply, self._connector.key)

    async def _request(
        self, brief: Brief, prompt: Prompt, images: Sequence[bytes]
    ) -> ModelResponse:
        # Not through an Agent, which would ask again by itself and hide a reply that is invalid.
        async with self._connector.connect() as model:
            return await model_request(
                model,
                _messages(prompt, images),
                model_settings=self._settings,
                model_request_parameters=self._parameters(brief),
                instrument=False,
            )

    def _parameters(self, brief: Brief) -> ModelRequestParameters:
        name, schema = brief.purpose, schema_for(brief)
        if self._mode == "tool":
            tool = ToolDefinition(
                name=name,
                description="Give your answer.",
                parameters_json_schema=schema,
                kind="output",
            )
            return ModelRequestParameters(
                output_mode="tool", output_tools=[tool], allow_text_output=False
            )
        return ModelRequestParameters(
            output_mode=self._mode,
            output_object=OutputObjectDefinition(schema, name=name, strict=True),
            prompted_output_template=False,
        )

    def _read(self, reply: Reply, response: ModelResponse, brief: Brief) -> Reply:
        details = response.provider_details or {}
        refusal = details.get("refusal")
        calls = response.tool_calls
        text = _as_text(calls[0].args if calls else response.text or refusal)
        reply = replace(reply, text=text, usage=self._meter.read(response.usage))
        if refusal or response.finish_reason == "content_filter":
            return failed(reply, "refusal", f"the model refused: {refusal or 'content filter'}")
        if details.get("finish_reason") == "error":  # As the server sent it.
            return failed(replace(reply, outage="fault"), "network", "the provider broke off")
        try:
            return replace(reply, proposal=read_answer(text, brief))
        except InvalidAnswer as error:
            cut = "the reply was cut off at the token limit; " * (
                response.finish_reason == "length"
            )
            return failed(reply, "invalid-output", f"{cut}{error}")

    def _explain(self, reply: Reply, error: Exception) -> Reply:
        body = getattr(error, "body", None)
        if isinstance(body, dict):  # The SDK fills in what the server left out.
            body = {key: value for key, value in body.items() if value}
        reply = replace(reply, text=_as_text(body))
        # pydantic-ai takes a redirect for an invalid response; the SDK's own error has the status.
        response = getattr(error.__cause__, "response", None)
        if isinstance(response, httpx2.Response) and not response.is_success:
            return rejected(reply, response.status_code, response.headers)
        match error:
            case exceptions.ModelHTTPError():
                return rejected(reply, error.status_code, error.headers or {})
            case _ if status := status_within(body):
                return rejected(reply, status, {})
            case TimeoutError() | exceptions.ModelTimeoutError():
                return timed_out(reply, self._timeout)
            case exceptions.ModelConnectionError() | OSError():
                return unreachable(reply, error)
            case exceptions.ModelRateLimitError():
                return failed(replace(reply, outage="limit"), "rate-limit", str(error))
            case exceptions.ModelQuotaExceededError():
                return failed(replace(reply, outage="spent"), "resource", str(error))
            case exceptions.ModelAuthenticationError():
                return failed(reply, "permission", str(error))
            case exceptions.ModelUnavailableError() | exceptions.ModelServerError():
                return failed(replace(reply, outage="fault"), "network", str(error))
            case exceptions.ContentFilterError() | exceptions.ModelRequestRejectedError():
                return failed(reply, "refusal", str(error))
        if isinstance(error.__cause__, json.JSONDecodeError):
            reply = replace(reply, text=error.__cause__.doc)
        return failed(reply, "invalid-output", str(error) or type(error).__name__)


def _messages(prompt: Prompt, images: Sequence[bytes]) -> list[ModelMessage]:
    messages: list[ModelMessage] = [ModelRequest([SystemPromptPart(prompt.system)])]
    for question, answer in prompt.examples:
        messages += [ModelRequest([UserPromptPart(question)]), ModelResponse([TextPart(answer)])]
    pictures = [
        BinaryContent(image, media_type=_IMAGE_TYPES.get(image[:2], "image/png"))
        for image in images
    ]
    content: str | list[str | BinaryContent] = [prompt.user, *pictures] if pictures else prompt.user
    return [*messages, ModelRequest([UserPromptPart(content)])]


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)
