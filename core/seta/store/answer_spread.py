"""How varied a run's clean answers are. It shows a constant model, and gives no answer away."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from seta.values.plain import plain

_LARGEST_ARRAY = 1000
# Between the name of an output and a digest of the name of one of its fields.
FIELD = "\t"
# An output's answer as it is, and `without_decimals`. Each stands for all its calls on one sample.
Answer = tuple[Hashable, Hashable]


class Spread(NamedTuple):
    """`commonest` counts samples. `variety` equally common answers would have the same entropy."""

    samples: int
    distinct: int
    commonest: int
    variety: float


# By output: of its answers as they are, and without their decimals.
Spreads = dict[str, tuple[Spread, Spread]]


class AnswerCounts:
    """Counts the samples that get each answer of each output."""

    def __init__(self, answers: Iterable[tuple[int, Mapping[str, Answer]]] = ()) -> None:
        self._samples: set[int] = set()
        self._counts: dict[str, tuple[Counter[Hashable], Counter[Hashable]]]
        self._counts = defaultdict(lambda: (Counter(), Counter()))
        for sample, by_output in answers:
            self.add(sample, by_output)

    def __len__(self) -> int:
        return len(self._samples)

    def add(self, sample: int, answers: Mapping[str, Answer]) -> None:
        if answers and sample not in self._samples:
            self._samples.add(sample)
            for output, answer in answers.items():
                for counts, key in zip(self._counts[output], answer, strict=True):
                    counts[key] += 1

    def spreads(self) -> Spreads:
        return {
            name: (_spread(exact), _spread(coarse))
            for name, (exact, coarse) in self._counts.items()
            if FIELD not in name or 2 * exact.total() > len(self)
        }


def stored_spreads(meta: Mapping[str, Any]) -> Spreads:
    """Empty before format 3."""
    stored = meta.get("answer_spreads", {})
    return {name: (Spread(*exact), Spread(*coarse)) for name, (exact, coarse) in stored.items()}


def without_decimals(value: Any) -> str:
    """Of scores it keeps only which is the highest: a constant label may hide behind them."""

    def coarse(value: Any) -> Any:
        if not isinstance(value, dict | list):
            return "" if isinstance(value, float) else value
        items = sorted(value.items()) if isinstance(value, dict) else list(enumerate(value))
        if items and all(isinstance(item, float) for _, item in items):
            return len(items), max(items, key=lambda entry: entry[1])[0]
        return [(key, coarse(item)) for key, item in items]

    return repr(coarse(plain(value, largest_array=_LARGEST_ARRAY)))


def _spread(counts: Counter[Hashable]) -> Spread:
    total, alike = counts.total(), Counter(counts.values())
    entropy = math.fsum(n * size / total * math.log(total / size) for size, n in alike.items())
    return Spread(total, len(counts), max(alike), math.exp(entropy))
