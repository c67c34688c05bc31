"""What a run's real calls used: their number and their tokens, and from those their cost."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from seta.errors import SetaError

# By (component, model, measure). A component's calls are under the model "".
Usage = Counter[tuple[str, str, str]]
# Each is a model, and its prices for a million input tokens and a million output tokens.
Prices = tuple[tuple[str, float, float], ...]

CALLS, INPUT, OUTPUT = "calls", "input_tokens", "output_tokens"
# Replies of a chat service that gave no count of their tokens.
UNCOUNTED = "uncounted"
# Before a measure: the part of it that replay used.
REPLAY = "replay_"
_DATE = re.compile(r"-\d{4}-?\d\d-?\d\d$")


def stored_usage(meta: Mapping[str, Any]) -> Usage:
    return Counter({(name, model, what): n for name, model, what, n in meta.get("usage", ())})


def usage_to_json(usage: Usage) -> list[list[Any]]:
    return [[*key, count] for key, count in usage.items()]


def as_prices(by_model: Mapping[str, Any]) -> Prices:
    try:
        return tuple((model, one["input"], one["output"]) for model, one in by_model.items())
    except (AttributeError, KeyError, TypeError):
        raise SetaError(
            'prices= must be of a million tokens, by model: {"small": {"input": 1, "output": 4}}.'
        ) from None


def price_of(model: str, prices: Prices) -> dict[str, float] | None:
    """By measure, for one token. A dated version of a model has the model's price."""
    known = {name: {INPUT: one / 1e6, OUTPUT: other / 1e6} for name, one, other in prices}
    return known.get(model) or known.get(_DATE.sub("", model))


def cost_of(usage: Usage, prices: Prices, prefix: str = "") -> float:
    """Of the tokens that have a price."""
    return sum(
        count * price
        for (_, model, what), count in usage.items()
        for measure, price in (price_of(model, prices) or {}).items()
        if what == prefix + measure
    )


def unpriced(usage: Iterable[tuple[str, str, str]], prices: Prices) -> list[str]:
    """Why the cost of this usage is not known, if it is not."""
    reasons = (
        f"the replies of '{name}' give no count of their tokens"
        if what == UNCOUNTED
        else f"the model '{model}' of '{name}' has no price"
        for name, model, what in usage
        if what == UNCOUNTED or (what == INPUT and not price_of(model, prices))
    )
    return list(dict.fromkeys(reasons))
