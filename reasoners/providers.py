"""From a reasoner's settings to a pydantic-ai model."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from inspect import signature
from typing import Any

import httpx2
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from toedac.domain.errors import BadInput
from toedac.domain.helpers import ReasonerSpec
from toedac.domain.text import shorten
from toedac.reasoners.transport import checked_url, client_for, is_loopback, key_from

_PLAIN_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
}


class Connector:
    """Makes a model for each call, since an HTTP client belongs to one event loop."""

    def __init__(self, spec: ReasonerSpec) -> None:
        self.name = (spec.model or "").strip()
        self._base_url = None if spec.base_url is None else checked_url("base_url", spec.base_url)
        self.key = key_from(spec.key)
        if not self.name:
            raise BadInput("reasoner.model: is empty")
        if not self._base_url and not all(self.name.partition(":")):
            raise BadInput(
                f'reasoner.model: "{self.name}" must look like PROVIDER:NAME, '
                "such as anthropic:NAME or openai:NAME, unless base_url is given"
            )
        try:
            self.sample = self._model(None)
            self._url = self._base_url or self.sample.base_url or ""
            self._own_client = bool(self._base_url) or is_loopback(self._url)
        except Exception as error:  # noqa: BLE001  Each provider's SDK has errors of its own.
            cause = str(error).partition(" or pass it via")[0]
            raise BadInput(f"reasoner.model: {self.name}: {shorten(cause, 400)}") from None

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Model]:
        if self._own_client:
            async with client_for(self._url) as client, self._model(client) as model:
                yield model
        else:
            async with self._model(None) as model:
                yield model

    def _model(self, client: httpx2.AsyncClient | None) -> Model:
        if not self._base_url:
            return infer_model(self.name, lambda name: self._provider(name, client))
        if client:
            client.event_hooks["request"].append(self._send_only_our_key)
        provider = OpenAICompatibleProvider(
            "openai-compatible",
            base_url=self._base_url,
            http_client=client,
            profile={"supports_json_schema_output": True},
        )
        return OpenAIChatModel(self.name, provider=provider)

    def _provider(self, name: str, client: httpx2.AsyncClient | None) -> Provider[Any]:
        if name.startswith("gateway/") and not self.key:
            return infer_provider(name)
        kind: Any = infer_provider_class(name)
        accepted = signature(kind).parameters
        if self.key and (name.startswith("gateway/") or "api_key" not in accepted):
            raise ValueError("this provider reads its own variables; leave reasoner.key out")
        given = {"api_key": self.key, "http_client": client}
        provider: Provider[Any] = kind(**{k: v for k, v in given.items() if v and k in accepted})
        return provider

    async def _send_only_our_key(self, request: httpx2.Request) -> None:
        """The SDK adds what OPENAI_* variables hold, which is meant for OpenAI alone."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        if self.key:
            request.headers["authorization"] = f"Bearer {self.key}"
