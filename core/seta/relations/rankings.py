"""Relations on rankings, and what makes an item of two rankings the same item."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from seta.errors import SetaError
from seta.relations.base import Criterion, Relation, checked
from seta.relations.building import arguments, build
from seta.relations.paths import Of, Unreadable, pick
from seta.relations.reading import hashable, plain
from seta.usercode.fields import fields_of

_SCORE_NAME = re.compile(r"(.*_)?(score|rank|distance|similarity|relevance|confidence)", re.I)


def top_k(
    k: int,
    *,
    key: Of = None,
    at_least: float = 1.0,
    ordered: bool = False,
    of: Of = None,
    name: str | None = None,
) -> Relation:
    """The first `k` items of a ranking are the same ones, whatever their scores.

    A ranking is a list, best first. A `{item: score}` dict or a vector of float scores is ranked
    from the highest score down. A list that holds just one list is a batch of one ranking.

    Args:
        k: How many items count.
        key: What identifies an item: a field, a dotted path, an index or a function. By default
            its `id`, or else all of it but its scores.
        at_least: The share of the first `k` that both rankings must have.
        ordered: Whether an item must also keep its place.
        of: The part of the output that holds the ranking.
        name: What reports call the relation.

    Raises:
        SetaError: `k` is no whole number from 1 up, or `at_least` is not from 0 to 1.

    Example:
        >>> top_k(2, key="id")([{"id": 1}, {"id": 2}, {"id": 3}], [{"id": 2}, {"id": 1}])
        True
    """
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise SetaError(f"relations.top_k() needs a whole number from 1 up, not {k!r:.60}.")
    if not (key is None or isinstance(key, str | int) or callable(key)):
        raise SetaError("relations.top_k(key=) takes a field's name, an index or a function.")
    threshold = checked("top_k(at_least=)", at_least, 0, 1)

    def read(output: Any) -> Counter[Hashable] | None:
        if output is None:
            return None
        found = [identity for identity, _ in ranked(output, k, key)]
        return Counter(enumerate(found) if ordered else found)

    title = f"top {k} {'in place' if ordered else 'overlap'}"
    code = arguments("at_least", k=k, key=key, ordered=ordered or None)
    criterion = Criterion(title, threshold, measured=True, code=code)
    relation = build("top_k", [criterion], read, _overlap, of, name)
    return replace(relation, users_code=relation.users_code or callable(key))


def ranked(output: Any, k: int, key: Of) -> list[tuple[Hashable, Any]]:
    """The first `k` items, each after what identifies it."""
    best = _best_first(output[0] if _is_batch_of_one(output, key) else output)[:k]
    return [(identity_of(item) if key is None else _keyed(item, key), item) for item in best]


def identity_of(item: Any) -> Hashable:
    """An item's id, or else whatever of it does not depend on the query."""
    fields = fields_of(item) or {}
    own = next((fields[name] for name in ("id", "_id") if fields.get(name) is not None), None)
    return _without_scores(item) if own is None else hashable(own)


def is_score(name: object, value: Any) -> bool:
    return _is_fraction(value) or bool(_SCORE_NAME.fullmatch(str(name)))


def _without_scores(item: Any) -> Hashable:
    if (fields := fields_of(item)) is not None:
        kept = [(n, _without_scores(part)) for n, part in fields.items() if not is_score(n, part)]
        return frozenset(kept) if kept else hashable(item)
    if isinstance(item, tuple | list):
        return tuple(identity_of(part) for part in item if not _is_fraction(part)) or hashable(item)
    return hashable(item)


def _is_fraction(value: Any) -> bool:
    return isinstance(plain(value), float)


def _keyed(item: Any, key: Of) -> Hashable:
    if (found := pick(item, key)) is None:
        raise Unreadable("An item's key is None, so it cannot be told from others.")
    return hashable(found)


def _is_batch_of_one(output: Any, key: Of) -> bool:
    """As a vector store answers one query. `[["a", 0.9]]` is a ranking of one item instead."""
    if not (isinstance(output, list | tuple) and len(output) == 1):
        return False
    only = plain(output[0])
    if not isinstance(only, list | np.ndarray):
        return False
    if isinstance(key, int):
        return all(isinstance(item, list | tuple | np.ndarray) for item in only)
    is_scalar = (isinstance(plain(item), str | Real) for item in only)
    return not any(is_scalar) or len({type(plain(item)) for item in only}) == 1


def _best_first(output: Any) -> list[Any]:
    output = plain(output)
    if isinstance(output, Mapping):
        if not all(isinstance(plain(score), Real) for score in output.values()):
            raise Unreadable("It is a record; pick the ranking in it with of=.")
        return _by_score(output)
    if isinstance(output, np.ndarray):
        output = np.atleast_1d(output.squeeze())
        if output.ndim > 1:
            raise Unreadable("It has several rankings or columns; pick one with of=.")
        output = output.tolist()
    if not isinstance(output, list | tuple):
        raise Unreadable("It compares lists, best first, or scores; pick one with of=.")
    if isinstance(output, tuple) and any(np.ndim(plain(p)) for p in output if hasattr(p, "shape")):
        raise Unreadable("It holds several arrays, as torch.topk gives; pick the ids with of=.")
    if any(map(_is_fraction, output)):
        return _by_score(dict(enumerate(output)))
    return list(output)


def _by_score(scores: Mapping[Any, Any]) -> list[Any]:
    """An item that is scored NaN is not ranked."""
    known = {item: float(score) for item, score in scores.items() if score == score}
    return sorted(known, key=lambda item: (-known[item], str(item)))


def _overlap(clean: Counter[Hashable], perturbed: Counter[Hashable]) -> tuple[float]:
    most = max(clean.total(), perturbed.total())
    return ((clean & perturbed).total() / most if most else 1.0,)
