"""Perturbations that need a column: one field's values over the whole data."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from seta.errors import SetaError
from seta.kinds import kind_of
from seta.kinds.chat import last_user_texts
from seta.perturbations.counting import count_at
from seta.sample import Audio
from seta.severity import Strength

if TYPE_CHECKING:
    from numpy.random import Generator

_MOST_LEVELS = 20
_WORDS_IN_A_NAME = 3
SHARE_OF_CATEGORIES = Strength((10, 20, 35, 60, 100), "% of values", "values replaced")
SENTENCES = Strength((1, 2, 3, 4, 5), "sentences", "sentences added")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_LONGEST_SENTENCE = 300
# Of so many sentences, the one that shares the fewest words with the text is its distractor.
_CANDIDATES = 8
# Every worker gets a copy of the voices.
_MOST_VOICES, _VOICE_SECONDS = 24, 10


@dataclass(frozen=True)
class Column:
    """`spread` is the standard deviation. `has_none`: the data writes a missing value as None.

    `values` are the distinct ones. `bounds` are set if all its numbers are whole, and it
    `has_levels` if it repeats a few values, as a category does. `voices` are the beginnings of
    some of its recordings.
    """

    spread: float
    has_none: bool
    values: tuple[Any, ...] = ()
    bounds: tuple[float, float] | None = None
    has_levels: bool = False
    voices: tuple[Audio, ...] = ()

    @classmethod
    def of(cls, values: Sequence[Any]) -> Column:
        numbers = [v for v in values if kind_of(v).name == "number" and math.isfinite(v)]
        others = [v for v in values if isinstance(v, str | bool | np.bool_) and v != ""]
        others += [text for v in values for text in last_user_texts(v).values()]
        distinct = tuple(dict.fromkeys(numbers or others))
        is_whole = numbers and all(float(number).is_integer() for number in distinct)
        return cls(
            float(np.std([*map(float, numbers)])) if numbers else 0.0,
            any(v is None for v in values),
            distinct,
            (min(numbers), max(numbers)) if is_whole else None,
            0 < len(distinct) <= min(_MOST_LEVELS, len(numbers or others) / 2),
            _voices([v for v in values if isinstance(v, Audio)]),
        )


def _voices(recordings: Sequence[Audio]) -> tuple[Audio, ...]:
    starts = (Audio(one.waveform[: _VOICE_SECONDS * one.rate], one.rate) for one in recordings)
    audible = [one for one in starts if np.any(one.waveform) and np.isfinite(one.waveform).all()]
    return tuple(audible[:: max(1, math.ceil(len(audible) / _MOST_VOICES))])


@dataclass(frozen=True)
class OfColumn:
    """A run fills in `column` once it has the data, or for a whole record those of its `fields`."""

    function: Callable[[Any, float, Generator, Column], Any]
    column: Column | None = None
    fields: Mapping[str, Column] = field(default_factory=dict)

    def __call__(self, value: Any, severity: float, rng: Generator) -> Any:
        if self.column is None:
            raise SetaError(
                f"'{self.function.__name__}' needs the whole data set, so it works only in a run."
            )
        if kind_of(value).name == "number" and not math.isfinite(value):
            return value
        return self.function(value, severity, rng, self.column)

    def of_field(self, path: str) -> OfColumn:
        return replace(self, column=self.fields.get(path), fields={})


def is_category(column: Column) -> bool:
    return column.has_levels and kind_of(column.values[0]).name != "number"


def holds_category_names(column: Column) -> bool:
    """Whether it repeats a few short texts. Sentences that repeat are still wording."""
    are_names = all(
        isinstance(one, str) and len(one.split()) <= _WORDS_IN_A_NAME for one in column.values
    )
    return column.has_levels and len(column.values) > 1 and are_names


def other_category(value: Any, severity: float, rng: Generator, column: Column) -> Any:
    others = [one for one in column.values if one != value]
    if not others or rng.random() >= SHARE_OF_CATEGORIES.at(severity) / 100:
        return value
    return others[int(rng.integers(len(others)))]


def distractor(text: str, severity: float, rng: Generator, column: Column) -> str:
    def words(one: str) -> set[str]:
        return set(re.findall(r"\w+", one.lower()))

    others = [one for one in column.values if isinstance(one, str) and one != text]
    drawn = (others[i] for i in rng.permutation(len(others))[: _CANDIDATES * math.ceil(severity)])
    sentences = dict.fromkeys(
        sentence.strip()[:_LONGEST_SENTENCE]
        for other in drawn
        for sentence in _SENTENCE_END.split(other)
        if words(sentence) and sentence.strip() not in text
    )
    own, count = words(text), count_at(severity, lambda level: level, rng)
    for sentence in sorted(sentences, key=lambda s: len(words(s) & own) / len(words(s)))[:count]:
        first, second = (sentence, text) if rng.random() < 0.5 else (text, sentence)
        text = f"{first} {second}" if first.rstrip()[-1:] in ".!?。！？" else f"{first}\n{second}"
    return text
