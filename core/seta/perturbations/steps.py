"""Perturbations made of others: chains, and those of one field of a record."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from seta.errors import SetaError
from seta.kinds import RECORD
from seta.kinds.chat import texts_of_turns
from seta.perturbations.base import MISSING, Perturbation, Perturbed
from seta.perturbations.fit import applied, check_fit, suits
from seta.severity import LEVELS, Strength
from seta.values.fields import field_at, with_field
from seta.values.recognition import is_pil_image

if TYPE_CHECKING:
    from numpy.random import Generator

# A field whose name holds one of these cannot be read back from the perturbation's name.
_UNWRITABLE = re.compile(r"[+,;:@]|^\s|\s$")


@dataclass(frozen=True)
class Steps:
    """Applies `links` in turn to the sample, or to its `field`."""

    links: tuple[Perturbation, ...]
    field: str = ""

    def __call__(self, sample: Any, severity: float, rng: Generator) -> Perturbed:
        if self.field and (paths := paths_of(sample, self.field)) != [self.field]:
            for path in paths:
                sample = Steps(self.links, path)(sample, severity, rng).value
            return Perturbed(sample)
        original = field_at(sample, self.field) if self.field else sample
        if self.field and original is None:
            return Perturbed(sample)
        value, frame = _as_kind(original) if self.field else original, None
        for link in self.links:
            result = applied(link, value, link.severity or severity, rng)
            value = result.value
            if value is MISSING and self.field:
                return Perturbed(with_field(sample, self.field, None), frame)
            if result.frame is not None:
                frame = result.frame if frame is None else frame.then(result.frame)
        if not self.field:
            return Perturbed(value, frame)
        if is_pil_image(original) and isinstance(value, np.ndarray):
            from PIL import Image

            value = Image.fromarray(value)
        return Perturbed(with_field(sample, self.field, value), frame)


def paths_of(sample: Any, field: str) -> list[str]:
    """The field itself or, if it ends in a name for turns of a chat, the paths of their texts."""
    above, _, aim = field.rpartition(".")
    with suppress(SetaError):  # A key may hold a dot.
        texts = texts_of_turns(field_at(sample, above) if above else sample, aim)
        if texts is not None:
            return [_below(above, path) for path in texts]
    return [field]


def _as_kind(field: Any) -> Any:
    return np.array(field) if is_pil_image(field) and field.mode == "RGB" else field


def chained(links: Sequence[Perturbation], name: str | None = None) -> Perturbation:
    joined = "+".join(link.spec for link in links)
    modalities = sorted({link.modality for link in links} - {"any"})
    suited = [kind for kind in modalities if all(suits(one, kind) for one in modalities)]
    if modalities and not suited:
        raise SetaError(
            f"The chain '{joined}' mixes perturbations of {' and '.join(modalities)}. "
            "Its steps must suit one kind of data."
        )
    own = [link.severity for link in links if link.severity]
    return Perturbation(
        name or joined,
        Steps(tuple(links)),
        "chain",
        suited[0] if suited else "any",
        ", then ".join(link.spec for link in links) + ".",
        built_in=name in (None, joined) and all(link.built_in for link in links),
        thread_safe=all(link.thread_safe for link in links),
        severity=max(own) if len(own) == len(links) else None,
        strength=_strength(links),
        fractions=all(link.fractions or link.severity for link in links),
    )


def _strength(links: Sequence[Perturbation]) -> Strength | None:
    """Of the links that follow the chain's severity. Several have no one unit."""
    free = [link.strength for link in links if not link.severity]
    if not free or None in free:
        return None
    return free[0] if len(set(free)) == 1 else LEVELS


def of_field(field: str, perturbation: Perturbation) -> Perturbation:
    steps = perturbation.apply
    if isinstance(steps, Steps) and not steps.field:
        # As a name, fog+snow@image would mean snow alone on the image.
        if perturbation.name == "+".join(link.spec for link in steps.links):
            return chained([of_field(field, link) for link in steps.links])
    elif isinstance(steps, Steps):
        inner = replace(steps.links[0], severity=perturbation.severity)
        return of_field(f"{field}.{steps.field}", inner)
    return replace(
        perturbation,
        name=f"{perturbation.name}@{field}",
        apply=Steps((replace(perturbation, severity=None),), field),
        modality="any",
        built_in=perturbation.built_in and not _UNWRITABLE.search(field),
    )


def leaves(perturbation: Perturbation, field: str = "") -> Iterator[tuple[Perturbation, str]]:
    """The simple perturbations in it, each with the field that it works on, or ""."""
    if isinstance(steps := perturbation.apply, Steps):
        for link in steps.links:
            yield from leaves(link, _below(field, steps.field))
    else:
        yield perturbation, field


def rebuilt(
    perturbation: Perturbation, change: Callable[[Perturbation, str], Perturbation], field: str = ""
) -> Perturbation:
    """With `change(leaf, field)` in place of each of its `leaves`."""
    if not isinstance(steps := perturbation.apply, Steps):
        return change(perturbation, field)
    links = tuple(rebuilt(link, change, _below(field, steps.field)) for link in steps.links)
    return replace(
        perturbation,
        apply=Steps(links, steps.field),
        built_in=perturbation.built_in and all(link.built_in for link in links),
        thread_safe=all(link.thread_safe for link in links),
        fractions=perturbation.fractions and all(link.fractions or link.severity for link in links),
    )


def check_fields(perturbation: Perturbation, sample: Any) -> None:
    """As `check_fit`, for each field that it names too."""
    check_fit(perturbation, sample)
    for leaf, field in leaves(perturbation):
        try:
            for path in paths_of(sample, field) if field else ():
                if (value := field_at(sample, path)) is not None:
                    check_fit(leaf, _as_kind(value))
        except SetaError as error:
            raise SetaError(f"'{perturbation.name}' does not fit '{field}'. {error}") from None


def require_one_image(sample: Any) -> None:
    """For a perturbation that moved pixels, in a pipeline whose boxes or masks must follow them."""
    if len(fields := RECORD.with_pixels(sample)) > 1:
        raise SetaError(
            f"It moves or resizes one of the images {', '.join(fields)}, and nothing says in which "
            "of them the pipeline's boxes and masks lie. Use one that keeps the pixels in place."
        )


def _below(outer: str, inner: str) -> str:
    return ".".join(filter(None, (outer, inner)))
