"""Applies a perturbation so that the result depends on nothing but what was asked for."""

import math
from contextlib import nullcontext
from numbers import Integral
from typing import Any

import numpy as np

from seta.errors import SetaError
from seta.perturbations.base import Perturbation, Perturbed, check_severity
from seta.perturbations.fit import applied
from seta.perturbations.registry import Spec, resolve
from seta.sample import Sample
from seta.severity import parse_severities
from seta.usercode.seeding import globals_restored, seed_globals
from seta.values.copying import isolated
from seta.values.digest import combine, digest
from seta.values.recognition import is_pil_image


def apply(
    perturbation: Perturbation, value: Any, severity: float, seed: int, sample_digest: bytes
) -> Perturbed:
    """The same for the same (seed, sample, name, severity), in any process and in any order.

    A fraction draws what the next whole severity draws, so that neighbouring levels are alike.
    """
    check_severity(perturbation, severity)
    level = math.ceil(severity)
    key = combine(f"{seed:d} {level:d}".encode(), perturbation.name.encode(), sample_digest)
    if not perturbation.thread_safe:
        seed_globals(int.from_bytes(combine(key, b"globals")[:8]))
        value = isolated(value)
    # PCG64 by name, since NumPy may change its default and stored runs regenerate samples.
    rng = np.random.Generator(np.random.PCG64(int.from_bytes(key)))
    return applied(perturbation, value, severity, rng)


def perturb(sample: Any, name: Spec, *, severity: float | None = None, seed: int = 0) -> Any:
    """The perturbed value, exactly as a run with this seed gives it to the pipeline.

    Args:
        sample: A value, a PIL image (which comes back as an array) or a `Sample`.
        name: One perturbation or chain, by name or as a function or `Perturbation`.
        severity: Above 0 and up to 5. One that has its own, such as "fog:3", needs none.
        seed: The run's seed.

    Raises:
        SetaError: The perturbation is unknown or does not suit the sample, or it needs a whole
            data set, as recorded and numeric ones do.

    Example:
        >>> len(perturb("Why?", "drop_characters", severity=3))
        3
    """
    perturbations = resolve(name)
    severity = perturbations[0].severity or severity
    severities = parse_severities([] if severity is None else severity)
    if len(perturbations) > 1 or len(severities) > 1:
        raise SetaError(
            "seta.perturb applies one perturbation at one severity. "
            "To apply several in turn, write fog+jpeg."
        )
    if not isinstance(seed, Integral):
        raise SetaError(f"The seed must be a whole number, not {seed!r:.40}.")
    value = sample.value if isinstance(sample, Sample) else sample
    if is_pil_image(value):
        from seta.data.images import from_pil

        value = from_pil(value, lambda conversion: None)
    with nullcontext() if perturbations[0].thread_safe else globals_restored():
        return apply(perturbations[0], value, severities[0], seed, digest(value)).value
