"""What changed in a call, read as the relations that it broke read its output."""

import re
from ast import literal_eval
from collections import Counter
from collections.abc import Callable, Container, Hashable, Mapping, Set
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np

from seta.differences.difference import Difference, Kind, name_of
from seta.differences.picked import part_name
from seta.differences.texts import text_differences
from seta.geometry import Frame
from seta.pipelines.graph import DEADLINE, ROUTING, VALID
from seta.relations.base import Checks, Criterion
from seta.relations.discrete import as_text
from seta.relations.labels import changed_labels, labels_in
from seta.relations.objects import detections_in, object_changes
from seta.relations.rankings import ranked
from seta.relations.reading import hashable, numeric_array, plain, same, scores_by_label
from seta.usercode.fields import fields_of
from seta.values.encoding import Unstored

# The kinds whose `before` is a piece of the clean output.
NAMED_IN_CLEAN = {
    *(Kind.LABEL, Kind.TEXT, Kind.LOST_OBJECT, Kind.MOVED_OBJECT, Kind.RELABELLED),
    *(Kind.LOST_MEMBER, Kind.DROPPED, Kind.LOST_FIELD, Kind.CHANGED_FIELD),
}
_MOST_OF_A_CALL = 60
_MOST_LABEL_WORDS = 3
_NAMING_FIELDS = ("title", "name", "id", "_id", "url", "text", "content", "page_content")
_OF_OBJECTS = {
    "lost objects": ("lost", Kind.LOST_OBJECT),
    "new objects": ("new", Kind.NEW_OBJECT),
    "IoU": ("moved", Kind.MOVED_OBJECT),
    "same labels": ("relabelled", Kind.RELABELLED),
}
# In formats 1 and 2, only a criterion's name or code says which relation it belongs to.
_RELATION_NAMED = {
    **dict.fromkeys(_OF_OBJECTS, "detections"),
    "equal": "equal",
    "same label": "same_label",
    "edit distance": "levenshtein",
    "members added or lost": "same_set",
}
# What a broken relation says without the outputs.
_KIND_OF = {"same_label": Kind.LABEL, "levenshtein": Kind.TEXT, "box_iou": Kind.MOVED_OBJECT}
_TOP_K = re.compile(r"\bk=(\d+)|\btop (\d+) (?:overlap|in place)")


def error_differences(status: str, message: str | None) -> list[Difference]:
    """Of a call that gave no output, or with no `message` of one whose clean twin gave none."""
    if message is None:
        return [Difference(Kind.NOT_RAISED)]
    if status != "raised":
        return [Difference(Kind.STOPPED, status)]
    name = message.partition(":")[0]
    return [Difference(Kind.RAISED, name if name.isidentifier() else "")]


def output_differences(
    checks: Checks, judged: Callable[[int], tuple[Any, Any]], frame: Frame | None
) -> list[Difference]:
    """`judged` gives the clean and the perturbed value that the criterion at a position compared.

    Each criterion that is broken gives at least one.
    """
    found: list[Difference] = []
    for place, (criterion, value) in enumerate(checks):
        if criterion.holds(value):
            continue
        seen = [Difference(Kind.ROUTE)] if criterion.name == ROUTING.name else []
        if not seen and criterion.name not in (VALID.name, DEADLINE):
            # Outputs are users' objects, and one that cannot be read still broke its criterion.
            with suppress(Exception):
                seen = _of_criterion(criterion, value, checks, *judged(place), frame)
        found += seen or [Difference(Kind.BROKEN, criterion.name * (criterion.name != "equal"))]
    if any(one.kind in (Kind.LOST_OBJECT, Kind.NEW_OBJECT, Kind.RELABELLED) for one in found):
        # That other calls follow says no more than that.
        found = [one for one in found if one.kind != Kind.ROUTE]
    return list(dict.fromkeys(found))[:_MOST_OF_A_CALL]


def names_in(clean: Any, kind: Kind) -> Container[str]:
    """What a difference of this kind can have as its `before`. For a text, that is any piece."""
    clean = plain(clean)
    # Outputs are users' objects, and one that cannot be read names nothing.
    with suppress(Exception):
        match kind:
            case Kind.LABEL:
                return set(map(name_of, labels_in(clean)))
            case Kind.TEXT:
                return " ".join((as_text(clean) or "").split())
            case Kind.LOST_OBJECT | Kind.MOVED_OBJECT | Kind.RELABELLED:
                return {name_of(one.label) for one in detections_in(clean, True) or ()}
            case Kind.LOST_MEMBER | Kind.DROPPED:
                return set(map(_item_name, clean.items() if isinstance(clean, Mapping) else clean))
            case Kind.LOST_FIELD | Kind.CHANGED_FIELD:
                fields = fields_of(clean) or {}
                return {name_of(name) for name, one in fields.items() if one is not None}
    return ()


def _of_criterion(
    criterion: Criterion, value: float, checks: Checks, clean: Any, perturbed: Any, frame: Any
) -> list[Difference]:
    clean, perturbed, relation = plain(clean), plain(perturbed), _relation_of(criterion)
    if isinstance(clean, Unstored) or isinstance(perturbed, Unstored):
        is_of_objects = relation == "detections" and _bare(criterion) in _OF_OBJECTS
        kind = _OF_OBJECTS[_bare(criterion)][1] if is_of_objects else _KIND_OF.get(relation)
        return [Difference(kind)] if kind and value == value else []
    if relation in ("detections", "box_iou") and perturbed is not None:
        own = [one for one in checks if part_name(one[0]) == part_name(criterion)]
        return _of_objects(criterion, value, own, clean, perturbed, frame) if value == value else []
    if _is_empty(perturbed) and not _is_empty(clean):
        return [Difference(Kind.EMPTY)]
    if value != value:
        return []
    match relation:
        case "same_label" | "probabilities":
            return _labels(clean, perturbed)
        case "levenshtein":
            return text_differences(as_text(clean) or "", as_text(perturbed) or "")
        case "same_set":
            return _members(clean, perturbed, counts=False)
        case "top_k":
            return _ranking(criterion, value, clean, perturbed)
        case "equal":
            return _by_content(clean, perturbed, frame)
        case "close":
            return _number(clean, perturbed)
    # A relation of the user's own may mean anything. Two labels differ in one way only.
    is_labels = not relation and _is_label(clean) and _is_label(perturbed)
    return _labels(clean, perturbed) if is_labels else []


def _relation_of(criterion: Criterion) -> str:
    if criterion.relation:
        return criterion.relation
    if called := re.match(r"relations\.(\w+)\(", criterion.code):
        return "" if called[1] in ("custom", "judge") else called[1]
    return "top_k" if _TOP_K.search(criterion.name) else _RELATION_NAMED.get(_bare(criterion), "")


def _bare(criterion: Criterion) -> str:
    """Its name without the part that it judges, and without a number that tells two apart."""
    return re.sub(r" \(\d+\)$", "", criterion.name.rpartition(": ")[2])


def _is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, list | tuple | Set | Mapping) and not value)


def _is_label(value: Any) -> bool:
    if isinstance(value, str):
        return len(value.split()) <= _MOST_LABEL_WORDS and len(value.encode()) <= 40
    return isinstance(value, int | Enum | None)


def _labels(clean: Any, perturbed: Any) -> list[Difference]:
    changed = changed_labels(clean, perturbed) if clean is not None else [(clean, perturbed)]
    return [Difference(Kind.LABEL, name_of(old), name_of(new)) for old, new in changed]


def _number(clean: Any, perturbed: Any) -> list[Difference]:
    if not all(isinstance(one, int | float) and one == one for one in (clean, perturbed)):
        return []
    return [Difference(Kind.NUMBER, "", "higher" if perturbed > clean else "lower")]


def _of_objects(
    criterion: Criterion, value: float, checks: Checks, clean: Any, perturbed: Any, frame: Any
) -> list[Difference]:
    name = _bare(criterion) if _bare(criterion) in _OF_OBJECTS else "IoU"
    found = _objects(clean, perturbed, frame, checks)
    found = [one for one in found if one.kind == _OF_OBJECTS[name][1]]
    # Another count shows that these are not the boxes that the relation compared.
    return [] if name.endswith("objects") and len(found) != value else found


def _objects(clean: Any, perturbed: Any, frame: Any, checks: Checks = ()) -> list[Difference]:
    before, after = (detections_in(side, bool(checks)) or [] for side in (clean, perturbed))
    places, kinds = {id(one): place for place, one in enumerate(before)}, dict(_OF_OBJECTS.values())
    found = []
    for change in object_changes(before, after, frame, checks):
        if change.kind in kinds:
            sides = filter(None, (change.clean, change.perturbed))
            names = ["" if one.label is None else name_of(one.label) for one in sides]
            other = names[1] if change.kind == "relabelled" else ""
            place = places.get(id(change.clean), -1)
            found.append(Difference(kinds[change.kind], names[0], other, place))
    return found


def _members(clean: Any, perturbed: Any, counts: bool) -> list[Difference]:
    """Unless it `counts`, a member that is there twice is there once."""
    sides = [[*(one.items() if isinstance(one, Mapping) else one)] for one in (clean, perturbed)]
    known = {hashable(member): member for side in sides for member in side}
    before, after = (Counter((list if counts else set)(map(hashable, side))) for side in sides)
    return sorted(
        Difference(kind, _item_name(known[key]))
        for kind, keys in ((Kind.LOST_MEMBER, before - after), (Kind.NEW_MEMBER, after - before))
        for key in keys
    ) or [Difference(Kind.REORDERED)] * (not same(clean, perturbed))


def _item_name(item: Any) -> str:
    fields = fields_of(item) or {}
    return name_of(next((fields[n] for n in _NAMING_FIELDS if fields.get(n) is not None), item))


def _ranking(criterion: Criterion, value: float, clean: Any, perturbed: Any) -> list[Difference]:
    size = _TOP_K.search(criterion.code) or _TOP_K.search(criterion.name)
    written = re.search(r"\bkey=('[^']*'|-?\d+)", criterion.code)
    k, key = int(size[1] or size[2]) if size else 0, literal_eval(written[1]) if written else None
    before, after = ranked(clean, k, key), ranked(perturbed, k, key)
    kept: set[Hashable] = {identity for identity, _ in after}
    dropped = [
        Difference(Kind.DROPPED, _item_name(item if key is None else identity), str(place))
        for place, (identity, item) in enumerate(before, 1)
        if identity not in kept
    ]
    # With a function for its key, the relation may know items for the same that look different.
    if len(before) - len(dropped) < round(value * max(len(before), len(after))):
        return []
    return dropped or [Difference(Kind.REORDERED)] * (len(before) == len(after))


def _by_content(clean: Any, perturbed: Any, frame: Any) -> list[Difference]:
    """For `equal`, which says nothing of the kind of output."""
    both = clean, perturbed
    if all(map(_is_label, both)):
        return _labels(*both)
    if all(isinstance(one, str) for one in both):
        return text_differences(*both)
    if found := _number(*both):
        return found
    if any(detections_in(one, False) for one in both) and (found := _objects(*both, frame)):
        return found
    if all(map(_has_scores, both)):
        return _labels(*both)
    before, after = fields_of(clean), fields_of(perturbed)
    if before is not None and after is not None:
        return _fields(before, after)
    is_collection = all(isinstance(one, list | tuple | Set) for one in both)
    if is_collection and all(not one or numeric_array(one) is None for one in both):
        return _members(*both, counts=True)
    return []


def _has_scores(value: Any) -> bool:
    """Whether it is a (label, score), or a probability for each class."""
    if isinstance(value, tuple) and len(value) == 2:
        return sorted(isinstance(plain(part), float) for part in value) == [False, True]
    if scores_by_label(value):
        return True
    scores = numeric_array(list(value.values()) if isinstance(value, Mapping) else value)
    if scores is None or scores.dtype.kind != "f" or np.squeeze(scores).ndim != 1:
        return False
    return bool(scores.min() >= 0 and abs(scores.sum() - 1) < 0.02)


def _fields(clean: Mapping[Any, Any], perturbed: Mapping[Any, Any]) -> list[Difference]:
    """A score beside a label that changed has changed as a matter of course."""
    labels = clean.get("label"), perturbed.get("label")
    if all(one is not None and _is_label(plain(one)) for one in labels) and not same(*labels):
        return _labels(*labels)
    found = []
    for name in {**clean, **perturbed}:
        old, new = clean.get(name), perturbed.get(name)
        if not same(old, new):
            kind = Kind.NEW_FIELD if old is None else Kind.CHANGED_FIELD
            found.append(Difference(Kind.LOST_FIELD if new is None else kind, name_of(name)))
    return found
