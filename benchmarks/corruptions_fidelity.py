"""How closely the fast corruptions follow imagecorruptions on a folder of photos.

    python benchmarks/corruptions_fidelity.py PHOTOS [--photos 4]

The tests hold the same measures to limits, on smaller images.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from seta.perturbations.corruptions import CORRUPTIONS, corrupt
from seta.severity import SEVERITIES

# Chance acts on each pixel by itself, so one image is already a large sample.
GRAINY = ("gaussian_noise", "shot_noise", "impulse_noise", "speckle_noise", "glass_blur")
# A few draws (an angle, a texture, a cloud) shape the whole image. Telling neighbouring
# severities apart would take thousands of images, so both backends are given the same draws.
SWEEPING = ("motion_blur", "snow", "frost", "fog", "elastic_transform", "spatter")
DETERMINISTIC = tuple(name for name in CORRUPTIONS if name not in GRAINY + SWEEPING)
OCTAVES = (1 / 16, 1 / 8, 1 / 4)  # between the bands of the spectrum, in cycles a pixel


class LibraryDraws:
    """Stands in for a Generator, and gives the numbers that the library drew for this seed."""

    def __init__(self, seed, image):
        self._legacy = np.random.RandomState(np.random.default_rng(seed).integers(2**32))
        self._shape = image.shape[:2]
        self.uniform, self.integers = self._legacy.uniform, self._legacy.randint

    def random(self, shape, dtype):
        return self._legacy.random_sample(shape).astype(dtype)

    def standard_normal(self, shape, dtype):
        # For snow the library draws a whole layer and keeps its middle.
        top, left = ((whole - part) // 2 for whole, part in zip(self._shape, shape, strict=True))
        layer = self._legacy.standard_normal(self._shape)
        return layer[top : top + shape[0], left : left + shape[1]].astype(dtype)


@dataclass(frozen=True)
class Change:
    """What a corruption did to some photos, in grey levels."""

    mean: float
    spread: float
    spectrum: np.ndarray  # the root mean square of each band


def by_library(photos, name, severity):
    return [
        corrupt(photo, name, severity, np.random.default_rng(seed), backend="library")
        for seed, photo in enumerate(photos)
    ]


def by_fast_path(photos, name, severity):
    def draws(seed, photo):
        return LibraryDraws(seed, photo) if name in SWEEPING else np.random.default_rng(seed)

    return [corrupt(photo, name, severity, draws(seed, photo)) for seed, photo in enumerate(photos)]


def close_share(ours, theirs):
    """The share of values within 2 grey levels, on the worst photo."""
    return min(
        (np.abs(a.astype(np.int16) - b) <= 2).mean() for a, b in zip(ours, theirs, strict=True)
    )


def measure(photos, corrupted):
    means, powers = [], []
    for before, after in zip(photos, corrupted, strict=True):
        change = after.astype(np.float32) - before
        height, width = change.shape[:2]
        means.append(change.mean())
        waves = np.fft.fft2(change - means[-1], axes=(0, 1), norm="forward")
        frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.fftfreq(width))
        power = (np.abs(waves) ** 2).mean(axis=2)
        powers.append(np.bincount(np.digitize(frequency, OCTAVES).ravel(), power.ravel()))
    power = np.mean(powers, axis=0)
    return Change(np.mean(means), np.sqrt(power.sum() + np.var(means)), np.sqrt(power))


def gaps(ours, theirs):
    """In the mean, in grey levels; in the spread and in the worst band, as fractions."""
    return (
        abs(ours.mean - theirs.mean),
        abs(ours.spread / theirs.spread - 1),
        np.abs(ours.spectrum / theirs.spectrum - 1).max(),
    )


def read_photos(folder, count):
    paths = sorted(Path(folder).glob("*.jpg"))[:count]
    if not paths:
        raise SystemExit(f"There is no .jpg file in {folder}.")
    return [np.array(Image.open(path).convert("RGB")) for path in paths]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--photos", type=int, default=4)
    arguments = parser.parse_args()
    photos = read_photos(arguments.folder, arguments.photos)
    print(f"{len(photos)} photos; the worst of five severities\n")
    print("| Corruption | Within 2 levels | Mean (levels) | Spread | Spectrum |")
    print("|---|--:|--:|--:|--:|")
    for name in CORRUPTIONS:
        shares, found = [], []
        for severity in SEVERITIES:
            ours, theirs = by_fast_path(photos, name, severity), by_library(photos, name, severity)
            shares.append(close_share(ours, theirs))
            found.append(gaps(measure(photos, ours), measure(photos, theirs)))
        mean, spread, spectrum = np.max(found, axis=0)
        share = "–" if name in GRAINY else f"{min(shares):.3%}"
        print(f"| `{name}` | {share} | {mean:.2f} | {spread:.1%} | {spectrum:.1%} |", flush=True)


if __name__ == "__main__":
    main()
