"""Relations on content, text and sets."""

import math
from collections.abc import Hashable, Mapping, Set, ValuesView
from typing import Any

import numpy as np
from Levenshtein import distance

from seta.relations.base import Criterion, Relation, checked
from seta.relations.building import arguments, build
from seta.relations.paths import Of, Unreadable
from seta.relations.reading import hashable, plain, same

_MOST_EDITS = 1000


def equal(*, of: Of = None, name: str | None = None) -> Relation:
    """The outputs have the same content. A list equals an array or tensor of the same values.

    Args:
        of: Picks the part to compare: a dotted path, an index or a function.
        name: What reports call the relation.

    Raises:
        SetaError: `of` or `name` is of the wrong type.

    Example:
        >>> relations.equal(of="city")({"city": "Oslo", "id": 1}, {"city": "Oslo", "id": 2})
        True
    """
    return build(
        "equal",
        [Criterion("equal")],
        lambda value: value,
        lambda a, b: [same(a, b) * 1.0],
        of,
        name,
    )


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray) and all(isinstance(s, str) for s in value):
        return "\n".join(value)
    raise Unreadable("It compares text, or lists of lines; pick the text with of=.")


def levenshtein(at_most: float = 2, *, of: Of = None, name: str | None = None) -> Relation:
    """The texts are at most so many inserted, deleted or replaced characters apart.

    A distance over 1,000, and over ten times `at_most`, is not counted out: it measures infinity.

    Args:
        at_most: The largest edit distance, of two texts or two lists of lines.
        of: Picks the part to compare: a dotted path, an index or a function.
        name: What reports call the relation.

    Raises:
        SetaError: `at_most` is negative.

    Example:
        >>> relations.levenshtein(1)("TOTAL 10", "T0TAL 10")
        True
    """
    threshold = checked("levenshtein(at_most=)", at_most, 0)
    criterion = Criterion(
        "edit distance", threshold, at_least=False, measured=True, code=arguments("at_most")
    )
    # Counting edits takes time in proportion to the length times the count.
    most = max(_MOST_EDITS, math.ceil(10 * threshold))

    def compare(clean: str, perturbed: str) -> tuple[float]:
        cutoff = min(most, len(clean) + len(perturbed))
        edits = distance(clean, perturbed, score_cutoff=cutoff)
        return (float(edits) if edits <= most else math.inf,)

    return build("levenshtein", [criterion], as_text, compare, of, name)


def _members(value: Any) -> frozenset[Hashable] | None:
    if value is None:
        return None
    value = value.items() if isinstance(value, Mapping) else plain(value)
    if not isinstance(value, Set | list | tuple | np.ndarray | ValuesView):
        raise Unreadable("It compares sets and lists; pick one with of=.")
    return frozenset(map(hashable, value))


def same_set(*, of: Of = None, name: str | None = None) -> Relation:
    """The same members, whatever their order and however often each occurs.

    Args:
        of: Picks the part to compare: a dotted path, an index or a function.
        name: What reports call the relation.

    Raises:
        SetaError: `of` or `name` is of the wrong type.

    Example:
        >>> relations.same_set()(["Oslo", "Lima"], ["Lima", "Oslo", "Lima"])
        True
    """
    criterion = Criterion("members added or lost", 0, at_least=False, measured=True)
    return build("same_set", [criterion], _members, lambda a, b: [float(len(a ^ b))], of, name)
