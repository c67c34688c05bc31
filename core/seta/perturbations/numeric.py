"""Perturbations of numbers. Each is scaled to the column: that field's values over the data."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from seta.perturbations.base import MISSING
from seta.perturbations.columns import Column
from seta.severity import Strength

if TYPE_CHECKING:
    from numpy.random import Generator

NOISE = Strength((0.05, 0.1, 0.2, 0.5, 1.0), "σ", "noise, in the column's σ")
STEP = Strength((0.1, 0.2, 0.5, 1.0, 2.0), "σ", "step, in the column's σ")


def number_noise(number: Any, severity: float, rng: Generator, column: Column) -> Any:
    noise = rng.standard_normal() * column.spread * NOISE.at(severity)
    return _like(number, float(number) + noise, column) if noise else number


def rounding(number: Any, severity: float, rng: Generator, column: Column) -> Any:
    if not (wanted := column.spread * STEP.at(severity)):
        return number
    # People round to 1, 2 or 5 times a power of ten.
    power = math.floor(math.log10(wanted))
    steps = (digit * 10.0**power for digit in (1, 2, 5, 10))
    step = min(steps, key=lambda step: abs(math.log(step / wanted)))
    return _like(number, round(round(float(number) / step) * step, -power), column)


def missing_value(number: Any, severity: float, rng: Generator, column: Column) -> Any:
    if column.has_none:
        return MISSING
    return type(number)("nan") if isinstance(number, np.floating) else math.nan


def _like(original: Any, value: float, column: Column) -> Any:
    """A column of whole numbers keeps to its range, or to its few values if it has only those."""
    if column.bounds and column.has_levels:
        value = min((original, *column.values), key=lambda level: abs(float(level) - value))
    elif column.bounds:
        low, high = min(column.bounds[0], original), max(column.bounds[1], original)
        value = min(max(round(value), low), high)
    if isinstance(original, np.integer):
        bounds = np.iinfo(original.dtype)
        value = min(max(value, bounds.min), bounds.max)
    return type(original)(round(value) if isinstance(original, int | np.integer) else value)
