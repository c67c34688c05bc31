"""Relations on labels, text and sets."""

import math
from collections.abc import Hashable, Mapping, Set, ValuesView
from dataclasses import dataclass
from typing import Any

import numpy as np
from Levenshtein import distance

from seta.detection import LABEL_FIELDS, SCORE_FIELDS
from seta.geometry.rewriting import fields_of
from seta.relations.base import Criterion, Relation, checked
from seta.relations.building import Of, Unreadable, build
from seta.relations.reading import hashable, numeric_array, plain, same, scores_by_label


def equal(*, of: Of = None, name: str | None = None) -> Relation:
    """The outputs have the same content."""
    return build(
        "equal",
        [Criterion("equal")],
        lambda value: value,
        lambda a, b: [same(a, b) * 1.0],
        of,
        name,
    )


@dataclass(frozen=True)
class _Choice:
    """A label, and what must not change for two labels to be comparable."""

    label: Any
    shape: tuple[int, ...] = ()
    nans: int = 0


def _best_scored(scores: Mapping[Any, Any]) -> _Choice:
    labels = sorted(scores, key=str)
    values = numeric_array([scores[label] for label in labels])
    # Beside a field called "score", the other number is no class's score.
    if values is None or values.size != len(labels) or scores.keys() & set(SCORE_FIELDS):
        raise Unreadable("It has no 'label' and no scores; pick the label with of=.")
    nans = np.isnan(values)
    best = labels[int(np.where(nans, -np.inf, values).argmax())] if labels else None
    return _Choice(best, nans=int(nans.sum()))


def _choice_in(fields: Mapping[Any, Any]) -> _Choice | None:
    if "label" in fields:
        return _Choice(fields["label"])
    for name in ("logits", "probabilities", "probs"):
        if name in fields:
            return _choice(fields[name])
    for name in LABEL_FIELDS:
        # In {"cat": 0.9, "class": 0.1}, it is a class.
        if name in fields and not isinstance(plain(fields[name]), float):
            return _Choice(fields[name])
    if "labels" in fields and "scores" in fields:
        labels, scores = (np.ravel(plain(fields[name])).tolist() for name in ("labels", "scores"))
        return _best_scored(dict(sorted(zip(labels, scores, strict=True), key=lambda p: p[1])))
    return _best_scored(fields)


def _choice(value: Any) -> _Choice | None:
    if value is None:
        return None
    value = scores_by_label(value) or plain(value)
    if isinstance(value, tuple) and hasattr(value, "indices") and hasattr(value, "values"):
        is_ranking = type(value).__name__ in ("topk", "sort")
        return _Choice(value.indices[..., 0] if is_ranking else value.indices)
    if (fields := fields_of(value)) is not None:
        return _choice_in(fields)
    if isinstance(value, tuple | list) and len(value) == 2:
        label, score = map(plain, value)
        # The list [1, 0.0] may be two scores.
        may_be_score = isinstance(value, list) and isinstance(label, int) and label <= 1
        if isinstance(label, str | int) and isinstance(score, float) and not may_be_score:
            return _Choice(label)
    scores = numeric_array(value)
    if scores is None and isinstance(value, list):
        choices = [_choice(item) or _Choice(None) for item in value]
        return _Choice([c.label for c in choices], nans=sum(c.nans for c in choices))
    if scores is None:
        return _Choice(getattr(value, "label", value))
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


def _same_choice(clean: _Choice, perturbed: _Choice) -> tuple[float]:
    if clean.shape != perturbed.shape or perturbed.nans > clean.nans:
        return (math.nan,)
    return (float(same(clean.label, perturbed.label)),)


def same_label(*, of: Of = None, name: str | None = None) -> Relation:
    """The same label, or the same class with the highest score."""
    return build("same_label", [Criterion("same label")], _choice, _same_choice, of, name)


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray) and all(isinstance(s, str) for s in value):
        return "\n".join(value)
    raise Unreadable("It compares text, or lists of lines; pick the text with of=.")


def _edit_distance(clean: str, perturbed: str) -> tuple[float]:
    return (float(distance(clean, perturbed)),)


def levenshtein(at_most: float = 2, *, of: Of = None, name: str | None = None) -> Relation:
    """The texts are at most so many inserted, deleted or replaced characters apart."""
    threshold = checked("levenshtein(at_most=)", at_most, 0)
    criterion = Criterion("edit distance", threshold, at_least=False, measured=True)
    return build("levenshtein", [criterion], _text, _edit_distance, of, name)


def _members(value: Any) -> frozenset[Hashable] | None:
    if value is None:
        return None
    value = value.items() if isinstance(value, Mapping) else plain(value)
    if not isinstance(value, Set | list | tuple | np.ndarray | ValuesView):
        raise Unreadable("It compares sets and lists; pick one with of=.")
    return frozenset(map(hashable, value))


def same_set(*, of: Of = None, name: str | None = None) -> Relation:
    """The same members, whatever their order and however often each occurs."""
    criterion = Criterion("members added or lost", 0, at_least=False, measured=True)
    return build("same_set", [criterion], _members, lambda a, b: [float(len(a ^ b))], of, name)
