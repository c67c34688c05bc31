"""Whether a perturbation of the user's moves pixels without saying where, as a plain flip does.

A perfect detector would then seem to lose every object. To find out, patches of an image are
marked, and it is perturbed twice with one seed: the results differ where the patches went.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta.errors import SetaError
from seta.perturbations import seeded
from seta.perturbations.base import Perturbation
from seta.usercode.seeding import globals_restored

# As parts of each side. No flip or quarter turn takes one centre to another.
_CENTRES, _PATCH, _TOLERANCE = ((0.2, 0.3), (0.45, 0.82), (0.78, 0.58)), 0.06, 0.01
_MARK, _VISIBLE = 128, 32
# A transform may act on only some samples.
_SEEDS = 6
_SMALLEST_SIDE = 32


def refuse_moved_pixels(perturbation: Perturbation, severity: float, image: NDArray[Any]) -> None:
    if min(image.shape[:2]) < _SMALLEST_SIDE:
        return
    if any(_moves(perturbation, severity, image, seed) for seed in range(_SEEDS)):
        raise SetaError(
            f"The perturbation '{perturbation.name}' moves pixels, and the pipeline's boxes or "
            "masks cannot follow it, so right ones would count as errors. Use 'flip', 'rotate', "
            "'shift' or 'perspective', after which they are mapped back."
        )


def _moves(perturbation: Perturbation, severity: float, image: NDArray[Any], seed: int) -> bool:
    size = np.array(image.shape[:2])
    centres = np.array(_CENTRES) * size
    marked = image.copy()
    corners = [
        np.rint([at - _PATCH * size / 2, at + _PATCH * size / 2]).astype(int) for at in centres
    ]
    for (top, left), (bottom, right) in corners:
        marked[top:bottom, left:right] ^= _MARK
    difference = None
    # The run reports a perturbation that raises.
    with suppress(Exception), globals_restored():
        plain, other = (
            seeded.apply(perturbation, one, severity, seed, b"") for one in (image, marked)
        )
        if not plain.frame and plain.value.shape == image.shape:
            difference = np.abs(plain.value.astype(np.int16) - other.value).max(axis=2)
    if difference is None:
        return False
    found = np.argwhere(difference >= max(_VISIBLE, difference.max() / 2)) + 0.5
    in_place, stayed = np.zeros(len(found), bool), 0
    for low, high in corners:
        in_place |= ((low < found) & (found < high)).all(axis=1)
        offsets = found - (low + high) / 2
        near = offsets[(np.abs(offsets) < 2 * _PATCH * size).all(axis=1)]
        stayed += bool(len(near) and (np.abs(near.mean(axis=0)) <= _TOLERANCE * size + 1).all())
    # A blur spreads a patch round its centre, and an overlay hides it. Neither takes it elsewhere.
    return bool(len(found) and stayed < 2 and in_place.mean() < 0.75)
