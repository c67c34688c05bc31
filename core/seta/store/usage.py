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
# A model's replies, and those of them that gave no count of their tokens.
REQUESTS, UNCOUNTED = "requests", "uncounted"
# The calls of a tool that no stub stood in for.
EFFECTS = "effects"
# Not 0 for a component that has sent something over the network.
ONLINE = "online"
# Before a measure: the part of it that replay used.
REPLAY = "replay_"
_DATE = re.compile(r"-\d{4}-?\d\d-?\d\d$")


def of_request(name: str, model: str, tokens: tuple[int, int] | None) -> Usage:
    counts = {UNCOUNTED: 1} if tokens is None else {INPUT: tokens[0], OUTPUT: tokens[1]}
    return Counter({(name, model, what): n for what, n in (counts | {REQUESTS: 1}).items()})


def stored_usage(meta: Mapping[str, Any]) -> Usage:
    return Counter({(name, model, what): n for name, model, what, n in meta.get("usage", ())})


def usage_to_json(usage: Usage) -> list[list[Any]]:
    return [[*key, count] for key, count in usage.items()]


def total_of(usage: Usage, measure: str) -> int:
    return sum(count for (_, _, what), count in usage.items() if what == measure)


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


def unseen(usage: Usage) -> dict[str, str]:
    """A clause for each component that calls a service, but by no client that is known."""
    seen = {name for name, _, what in usage if what == REQUESTS}
    return {
        name: f"'{name}' calls a service whose use cannot be seen"
        for name, _, what in usage
        if what == ONLINE and name not in seen
    }
