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
from seta.relations.paths import Ambiguous, Of, Unreadable
from seta.relations.reading import hashable, numeric_array, parts_of, plain, same, scores_by_label
from seta.usercode.fields import fields_of
from seta.values.recognition import is_data_frame, is_series

_LABEL_NAMES = (*(n for n in LABEL_FIELDS if n != "name"), "prediction", "predicted", "pred")
_SCORE_NAME = re.compile(r"(.*_)?(score|conf|confidence|p|prob|proba|probability)")
_SCORE_COLUMNS = ("logits", "probabilities", "probs")
_LABEL_TYPES: Any = str | bytes | int | Enum | set | frozenset | type
# In bfloat16, each probability is off by up to one part in 256.
_SOFTMAX_SUM = 1.01
# Of a row that may hold a class among other floats: a box, a track, a score and the class.
_LONGEST_ROW = 7
_PICK_IT = "It is not clear which part is the label; pick it with of=."


@dataclass(frozen=True)
class _Choice:
    """A label, and what must not change for two labels to be comparable.

    `winner` is the best of a list that may rank the classes of one answer, by its `scores`.
    `floats` is the array that the label was taken from, with the classes along its last axis.
    """

    label: Any
    shape: tuple[int, ...] = ()
    nans: int = 0
    score: float | None = None
    winner: "_Choice | None" = None
    scores: Sequence[float] = ()
    from_columns: bool = False
    floats: Any = None
    items: Sequence["_Choice"] = ()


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


def changed_labels(clean: Any, perturbed: Any) -> list[tuple[Any, Any]]:
    """Each label that `same_label` reads in one output, beside another in its place."""
    before, after = _choice(clean), _choice(perturbed)
    if before is None or after is None:
        return []
    if before.winner and after.winner and _rank_classes(before, after):
        before, after = before.winner, after.winner
    old, new = (_flat(choice.label) for choice in (before, after))
    if before.shape != after.shape or after.nans > before.nans or len(old) != len(new):
        return []
    return [(a, b) for a, b in zip(old, new, strict=True) if not same(a, b)]


def labels_in(output: Any) -> list[Any]:
    """Each label that `same_label` reads in it."""
    if (choice := _choice(output)) is None:
        return [None]
    return _flat(
        choice.winner.label if choice.winner and _rank_classes(choice, choice) else choice.label
    )


def _flat(label: Any) -> list[Any]:
    label = plain(label)
    if isinstance(label, np.ndarray) and label.ndim > 1:
        raise Unreadable("It is a map of classes.")
    if isinstance(label, list | np.ndarray):
        return [one for part in label for one in _flat(part)]
    return [label]


def _same_choice(clean: _Choice, perturbed: _Choice) -> tuple[float]:
    if clean.winner and perturbed.winner and _rank_classes(clean, perturbed):
        return _same_choice(clean.winner, perturbed.winner)
    if clean.shape != perturbed.shape or perturbed.nans > clean.nans:
        return (math.nan,)
    is_same = same(clean.label, perturbed.label)
    if clean.floats is not None and np.shape(perturbed.floats) == clean.floats.shape:
        is_same = _same_floats(clean.floats, perturbed.floats, is_same)
    elif clean.items and len(clean.items) == len(perturbed.items):
        is_same = all(each == (1,) for each in map(_same_choice, clean.items, perturbed.items))
    return (float(is_same),)


def _same_floats(clean: Any, perturbed: Any, have_same_best: bool) -> bool:
    """Floats that are whole on both sides may be classes, as a regressor or YOLO gives them."""
    both = np.nan_to_num(np.stack([clean, perturbed]), posinf=0, neginf=0)
    is_whole = (both == both.round()).reshape(-1, both.shape[-1]).all(axis=0)
    are_probabilities = both.min() >= 0 and both.max() <= 1
    whole_are_same = np.array_equal(*both[..., is_whole])
    if is_whole.all() and are_probabilities:
        return have_same_best and whole_are_same
    hides_a_class = have_same_best and not whole_are_same and len(is_whole) <= _LONGEST_ROW
    if is_whole.all() or (hides_a_class and not are_probabilities):
        raise Ambiguous(
            "relations.same_label() cannot tell whether these whole floats are classes or scores. "
            "Use relations.equal() on classes, or give of=lambda scores: scores.argmax(-1)."
        )
    return have_same_best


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
    if is_data_frame(value) and (named := _from_named_column(value)):
        return named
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
    if scores.size > 1:
        return (
            _from_pandas(value)
            if is_series(value) or is_data_frame(value)
            else _from_scores(scores)
        )
    if np.isfinite(scores.item()) and scores.item() % 1:
        raise Unreadable("One score names no label; try of=lambda score: score > 0.5.")
    return _Choice(value, nans=int(np.isnan(scores).sum()))


def _from_scores(scores: Any) -> _Choice:
    scores = np.moveaxis(scores, _class_axis(scores), -1).squeeze()
    nans = np.isnan(scores)
    best = np.where(nans, -np.inf, scores).argmax(axis=-1)
    return _Choice(best, scores.shape, int(nans.sum()), floats=scores)


def _class_axis(scores: Any) -> int:
    """The one along which they sum to 1, or else the last, unless they may be a map of pixels."""
    long = [axis for axis, size in enumerate(scores.shape) if size > 1]
    if scores.shape[1:] == (1,) and not _are_shares(scores, 0) and (scores % 1).any():
        raise Unreadable("It has one number a row; try of=lambda scores: scores > 0.5.")
    if len(long) == 1 or scores.ndim == 2:
        return long[-1]
    if len(summing := [axis for axis in long if _are_shares(scores, axis)]) == 1:
        return summing[0]
    if long == [0, 1] or (scores.ndim == 3 and long == [1, 2]):
        return long[-1]
    raise Unreadable(
        f"It is not clear which axis of {scores.shape} holds the classes. For N×C×H×W, give "
        "of=lambda scores: scores.argmax(1); relations.masks() then allows some pixels to change."
    )


def _are_shares(scores: Any, axis: int) -> bool:
    return bool(scores.min() >= 0 and (abs(scores.sum(axis) - 1) <= _SOFTMAX_SUM - 1).all())


def _from_pandas(scores: Any) -> _Choice:
    """Its classes go by their names, in whichever order it has them."""
    ordered = scores.sort_index(axis=scores.ndim - 1, key=lambda names: names.map(str))
    choice = _from_scores(ordered.to_numpy(float))
    names = np.asarray(ordered.axes[-1], object)
    return replace(choice, label=names[choice.label], shape=choice.shape[:-1])


def _from_named_column(table: Any) -> _Choice | None:
    """A table with a column for the label or for its score has a record in each row."""
    names = [str(name).lower() for name in table.columns]
    if any(name in _LABEL_NAMES or name in ("score", "confidence") for name in names):
        return _from_items([_from_record(row) or _Choice(None) for row in table.to_dict("records")])
    return None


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
    # supervision's `Classifications` lists every class.
    if fields.keys() == {"class_id", "confidence"} and scores and score is None:
        return _from_columns(fields["class_id"], fields["confidence"])
    # In {"cat": 0.9, "class": 0.1}, "class" is a class.
    for name in _LABEL_NAMES:
        if name in fields and (not _is_score(fields[name]) or (scores and _is_whole(fields[name]))):
            return _Choice(fields[name], score=score)
    if "labels" in fields and "scores" in fields:
        return _from_columns(fields["labels"], fields["scores"])
    others = [value for name, value in fields.items() if name not in scores]
    if scores and len(others) == 1 and not _is_score(others[0]):
        return _Choice(others[0], score=score)
    # A class can be called "p", but no other class's score is then a whole number.
    if {"score", "confidence"} & set(scores) or (scores and not all(map(_is_score, others))):
        raise Unreadable(_PICK_IT)
    return _best_scored(fields)


def _from_columns(labels: Any, scores: Any) -> _Choice:
    columns = (np.ravel(plain(column)).tolist() for column in (labels, scores))
    items = _from_items([_Choice(a, score=b) for a, b in zip(*columns, strict=True)])
    return replace(items, from_columns=True)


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
    labels = [choice.label for choice in choices]
    return _Choice(labels, nans=nans, winner=winner, scores=scores, items=choices)


def _is_score(value: Any) -> bool:
    array = numeric_array(value)
    return array is not None and array.dtype.kind == "f" and array.size > 0


def _is_whole(value: Any) -> bool:
    array = numeric_array(value)
    return array is not None and bool((array == array.round()).all())


def _one_number(value: Any) -> float | None:
    array = numeric_array(value)
    return float(array.item()) if array is not None and array.size == 1 else None
