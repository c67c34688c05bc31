"""How often each condition really occurs, and a run's pairs weighted to match."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real

import numpy as np

from seta.analysis.phrasing import listed, percent
from seta.analysis.table import Array, Table
from seta.errors import SetaError
from seta.severity import NUMBER, read_severity

# By "fog" or "fog:3". Only their proportions matter.
Weights = Mapping[str, float]


def parse_weights(texts: Iterable[str]) -> dict[str, float]:
    """From "fog=0.05,night=30%", as a flag or an address has them, or from "none"."""
    weights: dict[str, float] = {}
    text = ",".join(texts)
    for entry in filter(str.strip, [] if text.strip().lower() == "none" else text.split(",")):
        name, _, number = (part.strip() for part in entry.rpartition("="))
        if not name or name in weights:
            raise SetaError(
                f"Weights are NAME=NUMBER, once for each name, as in fog=0.05,night=0.3; not "
                f"'{entry.strip()}'."
            )
        try:
            weights[name] = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            raise SetaError(f"The weight of {name} must be a number, not '{number}'.") from None
    return checked(weights)


def weights_text(weights: Weights) -> str:
    """What `parse_weights` reads."""
    return ",".join(f"{name}={weight:.12g}" for name, weight in weights.items()) or "none"


def checked(weights: Weights) -> dict[str, float]:
    if not isinstance(weights, Mapping):
        raise SetaError(f"weights must be a dict such as {{'fog': 0.05}}, not {weights!r}.")
    for name, weight in weights.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise SetaError(f"The weight of {name} must be a number from 0 up, not {weight!r}.")
    if weights and not any(weights.values()):
        raise SetaError("Every weight is 0, so no pair would count. Give one a weight above 0.")
    return {name: float(weight) for name, weight in weights.items()}


def conditions_named(table: Table, key: str) -> Array:
    """A mask over `table.conditions`, for "fog" or "fog:3"."""
    wanted = table.conditions_where(*_split(table, key))
    if not wanted.any():
        raise SetaError(f"This run has no condition {key}. Add it, or drop that name.")
    return wanted


def _split(table: Table, key: str) -> tuple[str, float | str | None]:
    """The name of a chain may itself end in a severity."""
    key = str(key).strip()
    name, colon, written = (part.strip() for part in key.rpartition(":"))
    with suppress(SetaError):
        table.conditions_where(key)
        return key, None
    if colon and re.fullmatch(NUMBER, written):
        # One that is out of range is still named as the severity that the run lacks.
        return name, read_severity(written) or written
    return key, None


def condition_weights(table: Table, weights: Weights) -> Array:
    """A perturbation's weight is split evenly over its severities that have none of their own.

    A condition that is not named gets 0: these are frequencies, so no default would be neutral.
    """
    # Row 0 is for the weights of single conditions, and row 1 for those of perturbations.
    found = np.full((2, len(table.conditions)), np.nan)
    whole = {name: _split(table, name)[1] is None for name in checked(weights)}
    for name in sorted(whole, key=whole.__getitem__):
        row, wanted = found[int(whole[name])], conditions_named(table, name)
        if not np.isnan(row[wanted]).all():
            raise SetaError(f"'{name}' has two weights, in different spellings. Drop one.")
        free = wanted & np.isnan(found[0])
        row[wanted] = 0
        row[free] = weights[name] / max(free.sum(), 1)
    if not (total := np.nansum(found)):
        raise SetaError("No condition of this run has a weight above 0. Give one a weight.")
    return np.asarray(np.nansum(found, axis=0) / total)


def lacking(table: Table, weights: Weights) -> list[str]:
    """The names that match no condition."""
    unknown = []
    for name in weights:
        try:
            conditions_named(table, name)
        except SetaError:
            unknown.append(name)
    return unknown


def applicable(table: Table, weights: Weights) -> tuple[dict[str, float], str]:
    """Of weights meant for many runs, those that suit this one, and a word on the others."""
    unknown = lacking(table, weights)
    kept = {name: weight for name, weight in weights.items() if name not in unknown}
    kept = kept if any(kept.values()) else {}
    effect = "that weight is not counted" if kept else "it is not weighted"
    return kept, f"This run has no {listed(unknown, 'or')}, so {effect}." if unknown else ""


def weighted(table: Table, weights: Weights) -> Table:
    """Each condition counts for its weight, however many pairs it has. Those of 0 are left out."""
    wanted = condition_weights(table, weights)
    kept = table.select(wanted[table.condition] > 0)
    totals = np.bincount(kept.condition, kept.weight, len(wanted))
    weight = kept.weight * wanted[kept.condition] / totals[kept.condition]
    # Conditions that give the same input now count as they are told to.
    return replace(kept, weight=weight / weight.mean() if len(kept) else weight, alike=())


def untested(table: Table, weights: Weights) -> list[str]:
    """The conditions with a weight and no pair."""
    wanted = condition_weights(table, weights) > 0
    wanted[table.condition] = False
    return [f"{one.perturbation}:{one.severity}" for one in table.conditions if wanted[one.id]]


def weights_note(table: Table, weights: Weights) -> str:
    """What the weights come to, in a sentence or two."""
    wanted, shares = condition_weights(table, weights), dict[str, float]()
    for name in dict.fromkeys(one.perturbation for one in table.conditions):
        own = {
            f"{name}:{one.severity}": float(wanted[one.id])
            for one in table.conditions
            if one.perturbation == name
        }
        shares |= own if len(set(own.values())) > 1 else {name: sum(own.values())}
    ranked = sorted(shares, key=lambda name: -shares[name])
    parts = [f"{name} {percent(shares[name])}" for name in ranked if shares[name]]
    note = f"Conditions are weighted: {listed(parts)}."
    if left_out := [name for name in ranked if not shares[name]]:
        note += f" Left out, having no weight: {listed(left_out)}."
    if empty := untested(table, weights):
        note += f" The weight of {listed(empty)} is not counted, for want of a scored pair."
    return note
