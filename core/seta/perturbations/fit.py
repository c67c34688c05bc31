"""Whether a perturbation suits a sample, and whether what it returned is still a sample."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seta.errors import SetaError
from seta.geometry.scaling import scaling_between
from seta.kinds import KINDS, RECORD, kind_of
from seta.kinds.chat import last_user_texts
from seta.perturbations.base import MISSING, Perturbation, Perturbed
from seta.perturbations.columns import OfColumn
from seta.perturbations.numeric import missing_value
from seta.perturbations.video import over_time
from seta.usercode.tracebacks import summarise
from seta.values.fields import with_field


def _last_user_turn(
    perturbation: Perturbation, chat: Any, severity: float, rng: np.random.Generator
) -> Any:
    if not (texts := last_user_texts(chat)):
        raise SetaError("The chat has no text from the user. Give a message the role 'user'.")
    for path, text in texts.items():
        chat = with_field(chat, path, applied(perturbation, text, severity, rng).value)
    return chat


def _every_column(
    perturbation: Perturbation, record: Any, severity: float, rng: np.random.Generator
) -> Any:
    apply, parts = perturbation.apply, RECORD.leaves(record)
    if isinstance(apply, OfColumn) and apply.fields:
        by_path: dict[str, Any] = {path: apply.of_field(path) for path in apply.fields}
    else:
        by_path = {path: apply for path in parts if kind_of(parts[path]).name == "number"}
    # A cell may be empty, or hold something else than the rest of its column.
    wanted = ("number",) if perturbation.modality == "number" else ("text", "any")
    paths = [p for p in by_path if parts.get(p) is not None and kind_of(parts[p]).name in wanted]
    if paths and isinstance(apply, OfColumn) and apply.function is missing_value:
        paths = [paths[int(rng.integers(len(paths)))]]  # A row with no number tests nothing.
    for path in paths:
        one = replace(perturbation, apply=by_path[path], modality="any")
        value = applied(one, parts[path], severity, rng).value
        record = with_field(record, path, None if value is MISSING else value)
    return record


def _itself(
    perturbation: Perturbation, value: Any, severity: float, rng: np.random.Generator
) -> Any:
    return perturbation.apply(value, severity, rng)


# By (kind of sample, modality): how a perturbation of another kind reaches the parts that it suits.
_ON_PARTS: dict[tuple[str, str], Callable[[Perturbation, Any, float, np.random.Generator], Any]] = {
    ("chat", "text"): _last_user_turn,
    ("record", "number"): _every_column,
    ("record", "category"): _every_column,
    ("text", "category"): _itself,
    ("number", "category"): _itself,
    ("video", "image"): lambda *arguments: over_time(applied, *arguments),
}


def suits(modality: str, kind: str) -> bool:
    return modality in ("any", kind) or (kind, modality) in _ON_PARTS


def _plural(modality: str) -> str:
    return "categories" if modality == "category" else KINDS[modality].plural


def described(value: Any) -> str:
    return kind_of(value).describe(value)


def check_fit(perturbation: Perturbation, value: Any) -> None:
    kind = kind_of(value)
    if suits(perturbation.modality, kind.name):
        return
    remedy = "Convert the data, or pass a function (sample, severity, rng) of your own."
    if kind.preset:
        remedy = f"Try the preset '{kind.preset}'."
    for path, part in reversed(RECORD.leaves(value).items()):
        if suits(perturbation.modality, kind_of(part).name):
            remedy = f"Name a field, as in {perturbation.name}@{path}."
    raise SetaError(
        f"'{perturbation.name}' suits {_plural(perturbation.modality)}, "
        f"but the data is {described(value)}. {remedy}"
    )


def check_defaults(pipeline: str, defaults: Sequence[Perturbation], value: Any) -> None:
    """A pipeline whose own perturbations all need another kind of data was given the wrong data."""
    wanted = {one.modality for one in defaults} - {"any"}
    if len(wanted) == 1 and not any(suits(modality, kind_of(value).name) for modality in wanted):
        raise SetaError(
            f"The perturbations of pipeline '{pipeline}' suit {_plural(wanted.pop())}, but "
            f"the data is {described(value)}. Check that this is the right data for it."
        )


def applied(
    perturbation: Perturbation, value: Any, severity: float, rng: np.random.Generator
) -> Perturbed:
    """Calls the perturbation, so that a bug in it is not blamed on a component."""
    check_fit(perturbation, value)
    apply = _ON_PARTS.get((kind_of(value).name, perturbation.modality), _itself)
    try:
        result = apply(perturbation, value, severity, rng)
    except (TypeError, LookupError) as error:
        if severity % 1 == 0 or perturbation.strength:
            raise
        raise SetaError(
            f"At severity {severity}, '{perturbation.name}' raised {summarise(error)}. If it takes "
            f"only whole severities, give it its own, as in {perturbation.name}:1."
        ) from error
    perturbed = result if isinstance(result, Perturbed) else Perturbed(result)
    if perturbed.value is None:
        raise SetaError(
            f"The perturbation '{perturbation.name}' returned None. It must return the new sample."
        )
    if wanted := kind_of(value).misfit(perturbed.value):
        raise SetaError(
            f"The perturbation '{perturbation.name}' turned {described(value)} into "
            f"{described(perturbed.value)}. It must return {wanted}."
        )
    before, after = (kind_of(value).still(one) for one in (value, perturbed.value))
    if before is not None and not perturbed.frame and before.shape != after.shape:
        return Perturbed(perturbed.value, scaling_between(before, after))
    return perturbed
