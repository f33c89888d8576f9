"""What a model call cost, by the task's own price or the list that genai-prices ships."""

from typing import Any

from genai_prices import calc_price
from pydantic_ai.models import Model
from pydantic_ai.usage import RequestUsage

from toedac.domain.helpers import Price, Usage


class Meter:
    def __init__(self, model: Model, price: Price | None, own_server: bool) -> None:
        self._price, self._name = price, model.model_name
        # On another server, a well-known model's name says nothing about its price.
        self._sellers: list[dict[str, Any]] = [] if own_server else [{"provider_id": model.system}]
        if model.base_url:
            self._sellers.insert(0, {"provider_api_url": model.base_url})
        self.priced = self._usd(RequestUsage(input_tokens=1, output_tokens=1)) is not None

    def read(self, used: RequestUsage) -> Usage:
        if used.unmeasured_requests or min(used.input_tokens, used.output_tokens) < 0:
            return Usage()
        return Usage(
            input_tokens=used.input_tokens, output_tokens=used.output_tokens, usd=self._usd(used)
        )

    def _usd(self, used: RequestUsage) -> float | None:
        if price := self._price:
            return (used.input_tokens * price.input + used.output_tokens * price.output) / 1e6
        for seller in self._sellers:
            try:
                found = calc_price(used, self._name, **seller)
            except (LookupError, ValueError):
                continue
            return float(found.total_price)
        return None
