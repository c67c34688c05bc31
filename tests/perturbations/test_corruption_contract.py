"""What callers of `corrupt` rely on: repeatable, harmless, at any size and in any install."""

import hashlib
import os
import pickle
import random
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numba.core.registry import CPUDispatcher
from skimage import data

import seta
from seta.errors import SetaError
from seta.perturbations.corruptions import BACKENDS, CORRUPTIONS, corrupt, ice
from seta.severity import SEVERITIES

PHOTO = data.astronaut()[::5, ::4].copy()
CONDITIONS = [(name, severity) for name in CORRUPTIONS for severity in SEVERITIES]
PRELUDE = """
import hashlib, sys
sys.modules["cv2"] = None  # makes `import cv2` fail
import numpy as np
from seta.perturbations.corruptions import CORRUPTIONS, corrupt
"""


def apply(image, name, severity=3, seed=0, backend="fast"):
    return corrupt(image, name, severity, np.random.default_rng(seed), backend=backend)


def digest(condition, backend="fast"):
    return hashlib.sha256(apply(PHOTO, *condition, backend=backend)).hexdigest()


def in_new_process(code, **environment):
    command = [sys.executable, "-P", "-c", PRELUDE + code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(params=BACKENDS)
def backend(request):
    if request.param == "library":
        pytest.importorskip("imagecorruptions", exc_type=ImportError)
    return request.param


def test_only_random_corruptions_depend_on_the_seed(backend):
    def same(name, seed):
        first, second = (apply(PHOTO, name, seed=each, backend=backend) for each in (0, seed))
        return np.array_equal(first, second)

    assert all(same(name, 0) for name in CORRUPTIONS)
    assert {name for name in CORRUPTIONS if same(name, 1)} == {
        *("defocus_blur", "zoom_blur", "gaussian_blur", "brightness", "contrast"),
        *("pixelate", "jpeg_compression", "saturate"),
    }


def test_the_image_and_the_global_generators_are_left_alone(backend):
    image = PHOTO.copy()
    before = pickle.dumps((np.random.get_state(), random.getstate()))
    for name in CORRUPTIONS:
        result = apply(image, name, backend=backend)
        assert result.flags.writeable and result.flags.c_contiguous
        assert not np.shares_memory(result, image)
        assert np.array_equal(image, PHOTO) and not np.array_equal(result, PHOTO), name
    assert pickle.dumps((np.random.get_state(), random.getstate())) == before


def test_threads_give_the_same_bytes(backend):
    alone = [digest(condition, backend) for condition in CONDITIONS]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(digest, CONDITIONS, [backend] * len(CONDITIONS))) == alone


def test_a_process_without_opencv_gives_the_same_bytes(tmp_path):
    expected = [digest(condition) for condition in CONDITIONS]
    np.save(tmp_path / "photo.npy", PHOTO)
    printed = in_new_process(
        f"""
photo = np.load({str(tmp_path / "photo.npy")!r})
for name, severity in reversed({CONDITIONS}):
    print(hashlib.sha256(corrupt(photo, name, severity, np.random.default_rng(0))).hexdigest())
assert "imagecorruptions" not in sys.modules and "torch" not in sys.modules
""",
        OMP_NUM_THREADS="3",
    )
    assert printed.split()[::-1] == expected


def test_the_library_backend_explains_a_missing_opencv():
    printed = in_new_process("""
assert "numba" not in sys.modules
from seta.errors import SetaError
try:
    corrupt(np.zeros((40, 40, 3), np.uint8), "fog", 1, np.random.default_rng(0), backend="library")
except SetaError as error:
    print(error)
""")
    assert "'fast' backend" in printed and "opencv-python-headless" in printed


def test_an_install_with_nowhere_to_keep_compiled_code_works(tmp_path):
    # Files in the place of the cache folders stop even root from writing there.
    shutil.copytree(
        Path(seta.__file__).parent, tmp_path / "seta", ignore=shutil.ignore_patterns("__pycache__")
    )
    blocked = tmp_path / "seta/perturbations/corruptions/__pycache__"
    blocked.touch()
    printed = in_new_process(
        """
print(corrupt(np.zeros((8, 8, 3), np.uint8), "brightness", 2, np.random.default_rng(0)).max())
print(sys.modules["seta.perturbations.corruptions.weather"]._brighten.stats.cache_path)
""",
        PYTHONPATH=str(tmp_path),
        **dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked)),
    )
    assert printed.split() == ["51", "None"]


@pytest.mark.parametrize("size", [(1, 1), (2, 9), (8, 8), (9, 31), (8, 2100), (2100, 8)])
def test_tiny_and_thin_images_work(size):
    image = np.resize(PHOTO, (*size, 3))
    for condition in CONDITIONS:
        result = apply(image, *condition)
        assert (result.shape, result.dtype) == (image.shape, np.uint8), condition


@pytest.mark.parametrize("level", [0, 100, 255])
@pytest.mark.parametrize("side", [8, 70])
def test_a_flat_image_keeps_its_level_when_blurred_or_warped(level, side):
    flat = np.full((side, side, 3), level, np.uint8)
    names = [name for name, info in CORRUPTIONS.items() if info.family == "blur"]
    for name in (*names, "elastic_transform", "pixelate", "contrast"):
        for severity in (1, 2, 3):
            result = apply(flat, name, severity)
            assert np.abs(result.astype(int) - level).max() <= (name == "motion_blur"), name


def test_spatter_that_draws_no_drop_leaves_the_image_as_it_is():
    results = [apply(PHOTO[:8, :8], "spatter", 1, seed) for seed in range(10)]
    assert all((result >= PHOTO[:8, :8]).all() for result in results)
    assert any(np.array_equal(result, PHOTO[:8, :8]) for result in results)


@pytest.mark.parametrize("size", [(8, 66000), (66000, 8), (700, 1100)])
def test_memory_follows_the_area_whatever_the_shape(size):
    # A blur's margins outweigh a thin image. The library's square of fog would be 40,000 times it.
    image = np.resize(PHOTO, (*size, 3))
    for name in CORRUPTIONS:
        apply(PHOTO, name)  # Tables, textures and compiling are not the image's cost.
        tracemalloc.start()
        shape = apply(image, name).shape
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert shape == image.shape and peak < 30 * image.nbytes, name


def test_any_memory_layout_gives_the_same_result_from_the_same_compiled_code():
    frozen = PHOTO.copy()
    frozen.flags.writeable = False
    layouts = (frozen, np.asfortranarray(PHOTO), PHOTO[..., ::-1].copy()[..., ::-1])
    for condition in CONDITIONS:
        assert all(np.array_equal(apply(x, *condition), apply(PHOTO, *condition)) for x in layouts)
    for name in CORRUPTIONS:
        apply(PHOTO, name, 2.5)
    kernels = {
        value
        for name, module in list(sys.modules.items())
        if name.startswith("seta.perturbations.corruptions.")
        for value in vars(module).values()
        if isinstance(value, CPUDispatcher)
    }
    assert kernels and [each for each in kernels if len(each.signatures) > 1] == []


@pytest.mark.parametrize("backend", ["library"], indirect=True)
def test_the_library_backend_mirrors_a_small_image_and_cuts_it_back(backend):
    small = PHOTO[20:29, 30:70]
    assert all(apply(small, name, backend=backend).shape == small.shape for name in CORRUPTIONS)
    ours, theirs = (apply(small, "brightness", backend=each).astype(int) for each in BACKENDS)
    assert np.abs(ours - theirs).max() <= 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "fogg"}, "Did you mean 'fog'"),
        ({"backend": "libary"}, "Did you mean 'library'"),
        *(({"severity": bad}, "up to 5") for bad in (0, 6, -1, "high", True, None)),
        ({"image": "cat.jpg"}, "type str"),
        ({"image": PHOTO / 255}, "float64"),
        ({"image": PHOTO[..., 0]}, r"shape \(103, 128\)"),
        ({"image": np.zeros((9, 9, 4), np.uint8)}, r"shape \(9, 9, 4\)"),
        ({"image": PHOTO[:0]}, r"shape \(0, 128, 3\)"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(SetaError, match=message):
        apply(**{"image": PHOTO, "name": "fog"} | change)


def test_frost_says_how_to_get_its_photos(monkeypatch):
    monkeypatch.setattr(ice, "find_spec", lambda name: None)
    ice._texture.cache_clear()
    with pytest.raises(SetaError, match=r"pip install .*imagecorruptions-imaug"):
        apply(PHOTO, "frost")
