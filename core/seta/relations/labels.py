"""Which label an output stands for. A class's number is never weighed against a score."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from seta.boxes.detection import LABEL_FIELDS
from seta.relations.base import Criterion, Relation
from seta.relations.building import build
from seta.relations.paths import Of, Unreadable
from seta.relations.reading import hashable, numeric_array, parts_of, plain, same, scores_by_label
from seta.usercode.fields import fields_of

_LABEL_NAMES = (*(n for n in LABEL_FIELDS if n != "name"), "prediction", "predicted", "pred")
_SCORE_NAME = re.compile(r"(.*_)?(score|conf|confidence|p|prob|proba|probability)")
_SCORE_COLUMNS = ("logits", "probabilities", "probs")
_LABEL_TYPES: Any = str | bytes | int | Enum | set | frozenset | type
# In bfloat16, each probability is off by up to one part in 256.
_SOFTMAX_SUM = 1.01
_PICK_IT = "It is not clear which part is the label; pick it with of=."


@dataclass(frozen=True)
class _Choice:
    """A label, and what must not change for two labels to be comparable.

    `winner` is the best of a list that may rank the classes of one answer, by its `scores`.
    """

    label: Any
    shape: tuple[int, ...] = ()
    nans: int = 0
    score: float | None = None
    winner: "_Choice | None" = None
    scores: Sequence[float] = ()
    from_columns: bool = False


def same_label(*, of: Of = None, name: str | None = None) -> Relation:
    """The same label, or the same class with the highest score.

    Args:
        of: Picks the part to compare: a field's name, an index or a function.
        name: What reports call the relation.

    Raises:
        SetaError: When the relation meets a clean output that names no label.

    Example:
        >>> same_label()({"cat": 0.9, "dog": 0.1}, {"cat": 0.6, "dog": 0.4})
        True
    """
    return build("same_label", [Criterion("same label")], _choice, _same_choice, of, name)


def _same_choice(clean: _Choice, perturbed: _Choice) -> tuple[float]:
    if clean.winner and perturbed.winner and _rank_classes(clean, perturbed):
        return _same_choice(clean.winner, perturbed.winner)
    if clean.shape != perturbed.shape or perturbed.nans > clean.nans:
        return (math.nan,)
    return (float(same(clean.label, perturbed.label)),)


def _rank_classes(clean: _Choice, perturbed: _Choice) -> bool:
    """Whether two lists of (label, score) rank one answer's classes, or give an answer each."""
    if max(sum(clean.scores), sum(perturbed.scores)) <= _SOFTMAX_SUM:
        return True
    # Sigmoid scores and logits have any sum, but name the same classes, and reject some of them.
    same_classes = set(map(hashable, clean.label)) == set(map(hashable, perturbed.label))
    # Columns are also a detector's form, whose objects lose confidence and keep their labels.
    scores = clean.scores if clean.from_columns else (*clean.scores, *perturbed.scores)
    return same_classes and min(scores) < 0.5


def _choice(value: Any) -> _Choice | None:
    if value is None:
        return None
    value = scores_by_label(value) or plain(value)
    if isinstance(value, tuple) and hasattr(value, "indices") and hasattr(value, "values"):
        return _from_torch(value)
    if (fields := fields_of(value)) is not None:
        return _from_record(fields)
    if isinstance(value, tuple | list):
        if (labelled := _beside_scores(value)) is not None:
            return labelled
        if isinstance(value, list) and _has_parts(value):
            return _from_items([_choice(item) or _Choice(None) for item in value])
    scores = numeric_array(value)
    if scores is None:
        return _from_object(value)
    if scores.dtype.kind != "f" or scores.size == 0:
        return _Choice(value)
    nans = np.isnan(scores)
    scores = scores.squeeze()
    if scores.ndim:
        best = np.where(nans.squeeze(), -np.inf, scores).argmax(axis=-1)
        return _Choice(best, scores.shape, int(nans.sum()))
    if np.isfinite(scores) and scores % 1:
        raise Unreadable("One score names no label; try of=lambda score: score > 0.5.")
    return _Choice(value, nans=int(nans.sum()))


def _from_object(value: Any) -> _Choice | None:
    """A model's own kind of result, such as Ultralytics' `Results` or `Probs`, or else a label."""
    if hasattr(value, "label"):
        return _Choice(value.label)
    if isinstance(value, _LABEL_TYPES | tuple | np.ndarray) or hasattr(value, "equals"):
        return _Choice(value)
    for name in (*_SCORE_COLUMNS, "top1", *_LABEL_NAMES):
        if (part := getattr(value, name, None)) is not None and not callable(part):
            return _choice(part) if name in _SCORE_COLUMNS else _Choice(part)
    parts = parts_of(value)
    if parts is None and getattr(type(value), "__hash__", None) not in (None, object.__hash__):
        # A path or a date, say, which knows how to compare itself.
        parts = getattr(value, "__dict__", {})
    if parts is not None and all(isinstance(part, _LABEL_TYPES | None) for part in parts.values()):
        return _Choice(value)
    found = f" among its fields ({', '.join(map(str, parts)):.120})" if parts else ""
    raise Unreadable(f"No label was found in the {type(value).__name__}{found}; pick it with of=.")


def _from_torch(result: Any) -> _Choice:
    """What `max`, `topk` or `sort` returns."""
    if type(result).__name__ not in ("topk", "sort"):
        return _Choice(result.indices)
    return _Choice(result.indices.gather(-1, result.values.argmax(-1, keepdim=True)))


def _from_record(fields: Mapping[Any, Any]) -> _Choice | None:
    scores = [k for k in fields if _SCORE_NAME.fullmatch(str(k).lower()) and _is_score(fields[k])]
    score = _one_number(fields[scores[0]]) if scores else None
    if "label" in fields:
        return _Choice(fields["label"], score=score)
    for name in _SCORE_COLUMNS:
        if name in fields:
            return _choice(fields[name])
    # In {"cat": 0.9, "class": 0.1}, "class" is a class.
    for name in _LABEL_NAMES:
        if name in fields and not _is_score(fields[name]):
            return _Choice(fields[name], score=score)
    if "labels" in fields and "scores" in fields:
        columns = (np.ravel(plain(fields[name])).tolist() for name in ("labels", "scores"))
        items = _from_items([_Choice(a, score=b) for a, b in zip(*columns, strict=True)])
        return replace(items, from_columns=True)
    others = [value for name, value in fields.items() if name not in scores]
    if scores and len(others) == 1 and not _is_score(others[0]):
        return _Choice(others[0], score=score)
    # A class can be called "p", but no other class's score is then a whole number.
    if {"score", "confidence"} & set(scores) or (scores and not all(map(_is_score, others))):
        raise Unreadable(_PICK_IT)
    return _best_scored(fields)


def _best_scored(scores: Mapping[Any, Any]) -> _Choice:
    labels = sorted(scores, key=str)
    values = numeric_array([scores[label] for label in labels])
    if values is None or values.size != len(labels):
        raise Unreadable("It has no 'label' and no scores; pick the label with of=.")
    if values.dtype.kind == "f" and any(type(v) is int and v > 1 for v in scores.values()):
        raise Unreadable(_PICK_IT)
    nans = np.isnan(values)
    best = labels[int(np.where(nans, -np.inf, values).argmax())] if labels else None
    return _Choice(best, nans=int(nans.sum()))


def _beside_scores(parts: Sequence[Any]) -> _Choice | None:
    """For (label, score) and its like, in any order."""
    if len(parts) > 4:
        return None
    scores = [part for part in parts if _is_score(part)]
    labels = [plain(part) for part in parts if not _is_score(part)]
    if not scores or not labels:
        return None
    # In [1, 0.0] or (0, 0.2, 0.8), the whole numbers are scores too.
    is_pair = isinstance(parts, tuple) and len(parts) == 2
    if not is_pair and all(isinstance(label, int) and label <= 1 for label in labels):
        return None
    return _Choice(labels, score=_one_number(scores[0]))


def _has_parts(items: list[Any]) -> bool:
    """Whether a list is one of answers, and no array of scores."""
    is_labelled = isinstance(items[0], tuple | list) and _beside_scores(items[0]) if items else None
    return bool(is_labelled) or numeric_array(items) is None


def _from_items(choices: list[_Choice]) -> _Choice:
    scores = [choice.score for choice in choices if choice.score is not None]
    is_distinct = len({repr(choice.label) for choice in choices}) == len(choices)
    unknown = int(np.isnan(scores).sum())
    may_rank = choices and len(scores) == len(choices) and is_distinct and not unknown
    winner = choices[int(np.argmax(scores))] if may_rank else None
    nans = unknown + sum(choice.nans for choice in choices)
    return _Choice([choice.label for choice in choices], nans=nans, winner=winner, scores=scores)


def _is_score(value: Any) -> bool:
    array = numeric_array(value)
    return array is not None and array.dtype.kind == "f" and array.size > 0


def _one_number(value: Any) -> float | None:
    array = numeric_array(value)
    return float(array.item()) if array is not None and array.size == 1 else None
