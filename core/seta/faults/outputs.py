"""Damaging an output while keeping its type, so that its reader sees what it would in life."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seta.boxes.detection import items_of
from seta.kinds import is_image, kind_of
from seta.perturbations.base import Perturbation
from seta.perturbations.fit import applied, described, suits
from seta.sample import Audio, Video
from seta.severity import SEVERITIES
from seta.usercode.fields import fields_of
from seta.usercode.tensors import is_tensor
from seta.values.fields import with_field
from seta.values.files import File
from seta.values.replies import Reply

_Text = str | bytes


class Unsuited(Exception):
    """The fault cannot be applied to an output. The message says what the output is."""


def emptied(output: Any) -> Any:
    if isinstance(output, Reply):
        return replace(output, text=None, tool_calls=[], parsed=None)
    if is_image(output):
        return np.zeros_like(output)
    if isinstance(output, Mapping) and not _lists_in(output):
        return _picked(output, [])
    return _on_lists(output, lambda items, _: _picked(items, []), text_too=True)


def cut_short(output: Any) -> Any:
    if isinstance(output, Reply):
        text = output.text and cut_short(output.text)
        return Reply(text or None, cut_short(output.tool_calls), None, "length")
    return _on_lists(output, lambda items, _: _picked(items, range(len(items) // 2)), text_too=True)


def with_fewer_items(output: Any, severity: float, rng: np.random.Generator) -> Any:
    seed = rng.integers(2**62)

    def thinned(items: Any, _: str) -> Any:
        return _picked(items, sorted(_order(seed, len(items))[_share(len(items), severity) :]))

    return _on_lists(output, thinned)


def with_more_items(output: Any, other: Any, severity: float, rng: np.random.Generator) -> Any:
    """With a share of the items of `other`, at random places among its own."""
    seed = rng.integers(2**62)

    def mixed(items: Any, field: str) -> Any:
        theirs: Any = _lists_in(other).get(field) if field else other
        if type(theirs) is not type(items):
            raise Unsuited(f"{described(items)} here, and {described(theirs)} on another sample")
        added = _order(seed, len(theirs))[: _share(len(theirs), severity)]
        places = list(range(len(items)))
        for index, turn in zip(added, _order(seed + 1, len(items) + len(added)), strict=False):
            places.insert(turn, len(items) + index)
        return _picked(_joined(items, theirs), places)

    return _on_lists(output, mixed)


def perturbed(
    output: Any, perturbation: Perturbation, severity: float, rng: np.random.Generator
) -> Any:
    """The output, or else each of its items, under a perturbation."""

    def fits(value: Any) -> bool:
        return suits(perturbation.modality, kind_of(value).name)

    if isinstance(output, Reply) and perturbation.built_in:
        text = output.text and perturbed(output.text, perturbation, severity, rng)
        return output if text == output.text else replace(output, text=text, parsed=None)
    if fits(output):
        return applied(perturbation, output, severity, rng).value
    if type(output) in (list, tuple) and all(map(fits, output)):
        return type(output)(applied(perturbation, one, severity, rng).value for one in output)
    raise Unsuited(described(output))


def _share(count: int, severity: float) -> int:
    return min(count, max(1, round(count * severity / max(SEVERITIES))))


def _order(seed: Any, count: int) -> list[int]:
    """The same for lists of one length, so that boxes keep their scores and labels."""
    order: list[int] = np.random.default_rng(seed).permutation(count).tolist()
    return order


def _on_lists(output: Any, change: Callable[[Any, str], Any], text_too: bool = False) -> Any:
    """Changes the output or, of a record, each field that holds items, or else each text."""
    if _is_list(output) or (text_too and isinstance(output, _Text)):
        return change(output, "")
    fields = _lists_in(output)
    if not fields and text_too:
        fields = {name: one for name, one in _fields(output).items() if isinstance(one, _Text)}
    if not fields:
        raise Unsuited(described(output))
    for name, items in fields.items():
        output = with_field(output, name, change(items, name))
    return output


def _fields(output: Any) -> dict[str, Any]:
    if isinstance(output, File | Audio | Video):
        return {}
    fields = fields_of(output) or (dict(enumerate(output)) if isinstance(output, tuple) else {})
    return {str(name): value for name, value in fields.items()}


def _lists_in(output: Any) -> dict[str, Any]:
    # A tuple or a vector beside a label is one thing, such as a box.
    fields = _fields(output).items()
    return {name: one for name, one in fields if _is_list(one) and not isinstance(one, tuple)}


def _is_list(value: Any) -> bool:
    """Whether it is a collection of like items. (label, score) and (boxes, scores) are records."""
    if isinstance(value, tuple):
        is_uniform = fields_of(value) is None and len(set(map(type, value))) <= 1
        return is_uniform and not (value and _is_list(value[0]) and type(value[0]) is not tuple)
    if isinstance(value, np.ndarray) or is_tensor(value):
        return bool(value.ndim) and not is_image(value)
    return isinstance(value, list | set | frozenset) or _is_sliced(value)


def _is_sliced(value: Any) -> bool:
    """Detections of a library's own class, which picks its rows by a list of positions."""
    has_rows = hasattr(value, "xyxy") and hasattr(value, "__getitem__")
    return has_rows and len(items_of(value)) == len(value)


def _picked(items: Any, places: Sequence[int]) -> Any:
    if isinstance(items, _Text):
        return items[: len(places)]
    if isinstance(items, Mapping):
        return type(items)()
    if isinstance(items, set | frozenset):
        ordered = sorted(items, key=repr)
        return type(items)(ordered[place] for place in places if place < len(ordered))
    if isinstance(items, list):
        kept = copy.copy(items)
        kept[:] = [items[place] for place in places]
        return kept
    if isinstance(items, tuple):
        return type(items)(items[place] for place in places)
    return items[np.array(places, np.int64)]


def _joined(items: Any, more: Any) -> Any:
    if isinstance(items, list):
        both = copy.copy(items)
        both.extend(more)
        return both
    if isinstance(items, tuple):
        return items + more
    if isinstance(items, set | frozenset) or _is_sliced(items):
        raise Unsuited(described(items))
    if items.shape[1:] != more.shape[1:]:
        raise Unsuited(f"{described(items)} here, and {described(more)} on another sample")
    if is_tensor(items):
        import torch

        return torch.cat([items, more])
    return np.concatenate([items, more])
