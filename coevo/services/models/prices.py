"""What a call costs. An unknown price is None, never zero."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from coevo.domain.errors import InputError
from coevo.domain.task import LITELLM, LOCAL, ROLES, Model, Task
from coevo.services.store.calls import CallLog, Spend, total


@dataclass(frozen=True)
class Price:
    """In dollars for one token."""

    input: float
    output: float
    cached: float

    def of(self, prompt_tokens: float, completion_tokens: float, cached_tokens: int = 0) -> float:
        cached = min(cached_tokens, prompt_tokens)
        return (prompt_tokens - cached) * self.input + cached * self.cached + completion_tokens * self.output


def price_of(model: Model) -> Price | None:
    if model.input_price is not None and model.output_price is not None:
        return Price(model.input_price / 1e6, model.output_price / 1e6, model.input_price / 1e6)
    if model.name.startswith(LOCAL):
        return Price(0.0, 0.0, 0.0)
    name = model.name.removeprefix(LITELLM)
    provider, _, bare = name.partition("/")
    listed = _list_prices().get(name) or _list_prices().get(bare) or {}
    if name not in _list_prices() and listed.get("litellm_provider") != provider:
        return None
    input, output = listed.get("input_cost_per_token"), listed.get("output_cost_per_token")
    return Price(input, output, listed.get("cache_read_input_token_cost") or input) if input and output else None


def spent_so_far(log: CallLog, task: Task) -> Spend:
    """Earlier calls take a price that has been given since, so that a usd cap covers them too."""
    if (spent := total(log.usage())).usd is not None:
        return spent
    for role in ROLES:
        for model in task.models_for(role):
            if price := price_of(model):
                log.fill_in_price(role, model.name, price.input, price.output)
    usage = log.usage()
    if task.budget.usd and (unpriced := [u.model for u in usage if u.usd is None]):
        raise InputError(f"A usd cap needs the cost of the earlier calls to {unpriced[0]}. Cap tokens instead.")
    return total(usage)


@cache
def _list_prices() -> dict[str, Any]:
    # The table that litellm ships, read without the two seconds that importing it takes.
    table = Path(str(distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")))
    prices: dict[str, Any] = json.loads(table.read_bytes())
    return prices
