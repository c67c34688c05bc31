"""The fast corruptions give what imagecorruptions gives, on real photos."""

from functools import cache

import numpy as np
import pytest
from PIL import Image
from skimage import data

from benchmarks.corruptions_fidelity import (
    DETERMINISTIC,
    GRAINY,
    SWEEPING,
    by_fast_path,
    by_library,
    close_share,
    gaps,
    measure,
    read_photos,
)
from seta.perturbations.corruptions import CORRUPTIONS, corrupt
from seta.severity import SEVERITIES

imagecorruptions = pytest.importorskip("imagecorruptions", exc_type=ImportError)

SIZES = {"astronaut": (150, 161), "coffee": (203, 135), "chelsea": (192, 128), "rocket": (280, 120)}
PHOTOS = [np.array(Image.fromarray(getattr(data, name)()).resize(SIZES[name])) for name in SIZES]
NEIGHBOURS = [(a, b) for a in SEVERITIES for b in SEVERITIES if abs(a - b) == 1]


@cache
def outputs(backend, name, severity):
    return backend(PHOTOS, name, severity)


@cache
def change(backend, name, severity):
    return measure(PHOTOS, outputs(backend, name, severity))


def pixels_agree(name, ours, theirs):
    fast, library = outputs(by_fast_path, name, ours), outputs(by_library, name, theirs)
    return close_share(fast, library) >= 0.999


def changes_agree(name, ours, theirs):
    found = gaps(change(by_fast_path, name, ours), change(by_library, name, theirs))
    # Independent draws need room for sampling error; shared ones do not.
    return np.less(found, (0.6, 0.02, 0.05) if name in GRAINY else (0.1, 0.005, 0.01)).all()


def test_names_order_and_families_are_the_librarys():
    names = imagecorruptions.get_corruption_names
    assert list(CORRUPTIONS) == names("all")
    standard = {name: info.family for name, info in CORRUPTIONS.items() if info.standard}
    families = ("noise", "blur", "weather", "digital")
    assert standard == {name: family for family in families for name in names(family)}


@pytest.mark.parametrize("name", DETERMINISTIC + SWEEPING)
def test_values_are_within_two_levels_at_the_same_severity_only(name):
    assert [level for level in SEVERITIES if not pixels_agree(name, level, level)] == []
    assert [pair for pair in NEIGHBOURS if pixels_agree(name, *pair)] == []


@pytest.mark.parametrize("name", GRAINY + SWEEPING)
def test_mean_spread_and_spectrum_match_at_the_same_severity_only(name):
    assert [level for level in SEVERITIES if not changes_agree(name, level, level)] == []
    assert [pair for pair in NEIGHBOURS if changes_agree(name, *pair)] == []


def test_the_spectrum_notices_noise_of_the_right_strength_but_the_wrong_grain():
    grey = [np.full((128, 128, 3), 128, np.uint8)]
    (noisy,) = by_library(grey, "gaussian_noise", 1)
    coarse = noisy[:64, :64].repeat(2, axis=0).repeat(2, axis=1)
    mean, spread, spectrum = gaps(measure(grey, [coarse]), measure(grey, [noisy]))
    assert mean < 0.6 and spread < 0.02 and spectrum > 0.5


@pytest.mark.parametrize("name", ["gaussian_noise", "shot_noise", "impulse_noise", "speckle_noise"])
def test_noise_has_the_librarys_histogram_at_each_brightness(name):
    def cumulative(backend, level, severity):
        (noisy,) = backend([np.full((128, 128, 3), level, np.uint8)], name, severity)
        return np.bincount(noisy.ravel(), minlength=256).cumsum() / noisy.size

    for level, severity in zip((0, 7, 128, 200, 255), SEVERITIES, strict=True):
        ours, theirs = (cumulative(each, level, severity) for each in (by_fast_path, by_library))
        assert np.abs(ours - theirs).max() < 0.015  # Kolmogorov-Smirnov at p = 0.0001


# Where spatter draws no drop, as it may on a small image, the library divides by zero.
@pytest.mark.parametrize("name", [name for name in DETERMINISTIC + SWEEPING if name != "spatter"])
def test_awkward_sizes_and_colours_agree(name):
    rng = np.random.default_rng(0)
    for severity in SEVERITIES:
        sizes = [(32, 32), (33, 250), *rng.integers(32, 120, size=(2, 2))]
        images = [rng.choice(np.uint8([0, 1, 90, 254, 255]), (*size, 3)) for size in sizes]
        ours, theirs = by_fast_path(images, name, severity), by_library(images, name, severity)
        assert close_share(ours, theirs) >= 0.999, (severity, sizes)


def test_elastic_moves_pixels_as_far_and_as_smoothly_on_a_long_side():
    # From 1,600 px the field is drawn on a coarser grid. On a ramp, a change is a displacement.
    ramp = np.linspace(0, 255, 32).astype(np.uint8)[None, :, None]
    ramps = [np.broadcast_to(ramp, (1700, 32, 3)).copy()] * 12

    def profile(backend):
        rng = np.random.default_rng(0)
        moved = [corrupt(each, "elastic_transform", 3, rng, backend=backend) for each in ramps]
        moved = np.array(moved, float)[..., 0] - ramp[..., 0]
        return [moved.std(), *((moved[:, lag:] - moved[:, :-lag]).std() for lag in (2, 8, 32))]

    assert profile("fast") == pytest.approx(profile("library"), rel=0.05)


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_full_size_coco_photos_agree(name, real_data):
    turn = list(CORRUPTIONS).index(name)
    photos, severity = read_photos(real_data("coco") / "images", turn + 1)[-1:], turn % 5 + 1
    ours, theirs = by_fast_path(photos, name, severity), by_library(photos, name, severity)
    if name in GRAINY:
        assert np.less(
            gaps(measure(photos, ours), measure(photos, theirs)), (0.6, 0.02, 0.05)
        ).all()
    else:
        assert close_share(ours, theirs) >= 0.999
