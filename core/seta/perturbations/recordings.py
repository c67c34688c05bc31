"""Recorded conditions: real degraded samples, which take the place of their clean twins."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from seta.errors import SetaError
from seta.geometry import Frame
from seta.kinds import RECORD, is_image, kind_of
from seta.perturbations.base import Perturbation, Perturbed
from seta.perturbations.fit import applied, described
from seta.perturbations.steps import leaves, of_field, rebuilt
from seta.values.fields import field_at

_RESERVED = re.compile(r"[+,;:@=/\\]")


@dataclass(frozen=True, eq=False)
class Recording:
    """Stands where `with_twins` puts one sample's twin."""

    name: str
    source: Any = None

    def __call__(self, sample: Any, severity: float, rng: Any) -> NoReturn:
        raise SetaError(f"'{self.name}' finds a sample's twin by id, so it works only in a run.")


def recorded(source: Any, *, name: str | None = None) -> Perturbation:
    """A condition made of real degraded samples: the same scenes by night, say.

    Each is matched with the clean sample of the same id; a file's extension is ignored. Only its
    value is used: label and meta stay the clean sample's. The condition is scored once, as
    severity 1. A clean sample without a twin is counted and left out. Boxes and masks follow a
    twin of another size.

    Args:
        source: Anything that `seta.load_samples` reads. A path is read as the pipeline's data is.
        name: What the condition is called. By default, the name of the file or folder.

    Raises:
        SetaError: There is no name, or it holds one of `+ , ; : @ =` or a slash.

    Example:
        >>> recorded("photos/night/").name
        'night'
    """
    if isinstance(source, str | os.PathLike):
        source = str(Path(source).expanduser().absolute())
        name = default_name(source) if name is None else name
    if not isinstance(name, str) or not name.strip():
        raise SetaError('These recorded samples need a name: recorded(samples, name="night").')
    if _RESERVED.search(name):
        raise SetaError(f"The name '{name}' holds one of + , ; : @ = or a slash. Choose another.")
    description = "Real samples, matched with the clean ones by id."
    recording = Recording(name.strip(), source)
    return Perturbation(
        recording.name,
        recording,
        "recorded",
        description=description,
        thread_safe=True,
        severity=1,
        fractions=False,
    )


def default_name(path: str) -> str:
    plain = [part for part in Path(path).parts if not re.search(r"[*?[]", part)]
    return _RESERVED.sub("_", Path(*plain).stem)


def as_setting(typed: str) -> str:
    """From "night=PATH", "night@image=PATH" or a path alone, with a name and an absolute path."""
    name, equals, path = typed.partition("=")
    # Folders such as date=2024 are common, and no name has a slash.
    if not equals or re.search(r"[/\\]", name):
        name, path = "", typed
    if not path.strip():
        raise SetaError(f"'{typed}' names no recorded samples. Write NAME=PATH.")
    path = str(Path(path).expanduser().absolute())
    return f"{name.strip() or default_name(path)}={path}"


def recordings_in(perturbation: Perturbation) -> list[Recording]:
    return [leaf.apply for leaf, _ in leaves(perturbation) if isinstance(leaf.apply, Recording)]


def with_twins(perturbation: Perturbation, twins: Mapping[str, Any]) -> Perturbation:
    """For one sample, whose `twins` are by their recording's name. An error is raised when used."""

    def filled(leaf: Perturbation, field: str) -> Perturbation:
        if not isinstance(leaf.apply, Recording):
            return leaf
        twin = twins[leaf.apply.name]
        if field and kind_of(twin).name == "record":
            with suppress(SetaError):  # The twin may be the field itself, and that a record.
                twin = field_at(twin, field)
        # As a perturbation of text, it takes the place of a chat's last user turn.
        modality = "text" if isinstance(twin, str) else "any"
        return replace(leaf, apply=partial(_twin, leaf.name, twin), modality=modality)

    return rebuilt(perturbation, filled) if twins else perturbation


def check_twin(leaf: Perturbation, field: str, twin: Any, sample: Any) -> None:
    """Before a run starts: whether the twins are of the kind that they are to replace."""
    if not isinstance(twin, SetaError) and twin is not None:
        whole = of_field(field, leaf) if field else leaf
        applied(
            with_twins(whole, {recordings_in(leaf)[0].name: twin}),
            sample,
            1,
            np.random.default_rng(0),
        )


def _twin(name: str, twin: Any, sample: Any, severity: float, rng: Any) -> Any:
    if isinstance(twin, SetaError):
        raise SetaError(str(twin))
    if kind_of(twin) is not kind_of(sample):
        remedy = "Check that these are the right files."
        if kind_of(sample).name == "record":
            remedy = f"Say which field it replaces: {name}@FIELD, or on(FIELD, recorded(...))."
        raise SetaError(
            f"A twin in '{name}' is {described(twin)}, and its clean sample "
            f"{described(sample)}. {remedy}"
        )
    return Perturbed(twin, _scaling(sample, twin))


def _scaling(sample: Any, twin: Any) -> Frame | None:
    """A twin of the same proportions shows the same view, however unlike by night it looks."""
    clean, recorded = (RECORD.leaves(side) or {"": side} for side in (sample, twin))
    for path, part in clean.items():
        image, other = (kind_of(one).still(one) for one in (part, recorded.get(path)))
        if is_image(image) and is_image(other) and image.shape != other.shape:
            (height, width), (new_height, new_width) = image.shape[:2], other.shape[:2]
            # Each side of either image may have been rounded to a whole pixel.
            if abs(width * new_height - new_width * height) <= max(*image.shape, *other.shape):
                return Frame.scale(width, height, new_width, new_height)
    return None
