import tracemalloc

import numpy as np
import pytest

from seta import SetaError
from seta.data import UnreadableSample, load_samples

STACK = np.random.default_rng(0).integers(0, 256, (5, 10, 12, 3), dtype=np.uint8)
STACK[0] //= 255  # So dark that, judged alone, it would pass for values from 0 to 1.
FORMS = {
    "uint8": STACK,
    "channels first": STACK.transpose(0, 3, 1, 2),
    "fortran order": np.asfortranarray(STACK),
    "0 to 1": STACK / 255,
    "0 to 255": STACK.astype(np.float32),
    "int64": STACK.astype(np.int64),
    "big-endian uint16": (STACK.astype(np.uint16) * 257).astype(">u2"),
    "opaque alpha": np.concatenate([STACK, np.full((5, 10, 12, 1), 255, np.uint8)], axis=3),
}


@pytest.fixture
def saved(tmp_path):
    def save(array=None, **arrays):
        if arrays:
            np.savez_compressed(tmp_path / "a.npz", **arrays)
            return tmp_path / "a.npz"
        np.save(tmp_path / "a.npy", array)
        return tmp_path / "a.npy"

    return save


@pytest.mark.parametrize("form", FORMS)
def test_layouts_and_types_give_the_same_images(saved, form):
    for path in (saved(FORMS[form]), saved(images=FORMS[form])):
        values = [sample.value for sample in load_samples(path)]
        assert np.array_equal(values, STACK)
        assert all(type(value) is np.ndarray and value.dtype == np.uint8 for value in values)
        assert all(value.flags.writeable and value.flags.c_contiguous for value in values)


@pytest.mark.parametrize(
    "array, values",
    [
        (STACK[1], STACK[1:2]),
        (STACK[..., 0], STACK[..., [0, 0, 0]]),
        (np.array([[1.5, -2.0], [3.0, 4.0]]), [[1.5, -2.0], [3.0, 4.0]]),
        (np.array(["a", "é"]), ["a", "é"]),
        (np.array([b"a", b"bc"]), ["a", "bc"]),
    ],
)
def test_other_shapes_are_one_image_grey_images_rows_or_texts(saved, array, values):
    assert np.array_equal([sample.value for sample in load_samples(saved(array))], values)


def test_a_folder_of_arrays_has_a_sample_in_each(tmp_path):
    for position, image in enumerate(STACK):
        np.save(tmp_path / f"{position}.npy", image)
    assert np.array_equal([sample.value for sample in load_samples(tmp_path)], STACK)


@pytest.mark.parametrize("labels", [[1, 0], [[1], [0]], [[0, 1], [1, 0]], ["dog", "cat"]])
def test_labels_become_class_names_and_other_columns_meta(saved, labels):
    path = saved(images=STACK[:2], labels=labels, class_names=["cat", "dog"], fold=[3, 4], v=1)
    samples = load_samples(path)
    assert [(s.label, s.meta) for s in samples] == [("dog", {"fold": 3}), ("cat", {"fold": 4})]
    assert samples.notes == ["Of a.npz, 'images' was read and these were not: v."]


@pytest.mark.parametrize(
    "arrays, cause",
    [
        ({"images": STACK / 128 - 1}, "before they are normalised"),
        ({"images": STACK[:3, ..., 0]}, "one colour image, or three grey"),
        ({"images": STACK[:0]}, "holds no samples"),
        ({"images": STACK, "labels": [1]}, "5 samples but 1 labels"),
        ({"x": STACK[:2], "y": [1, 2], "classes": ["a", "b"]}, "from 0 to 1"),
        ({"left": STACK, "right": STACK}, "cannot tell which array"),
    ],
)
def test_ambiguous_arrays_are_refused(saved, arrays, cause):
    with pytest.raises(SetaError, match=rf"a\.npz.*{cause}"):
        load_samples(saved(**arrays))


def test_an_image_with_nan_is_set_aside_by_itself(saved):
    stack = STACK / 255
    stack[1, 0, 0, 0] = np.nan
    samples = load_samples(saved(stack))
    assert np.array_equal(samples[2].value, STACK[2])
    with pytest.raises(UnreadableSample, match="NaN"):
        samples[1]


def test_no_pickle_is_loaded(saved, tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    objects = np.array([Marker()])
    for path in (saved(objects), saved(images=objects)):
        with pytest.raises(SetaError, match="pickled"):
            load_samples(path)
    assert not (tmp_path / "unpickled").exists()


def test_a_truncated_array_is_refused(saved):
    path = saved(STACK)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(SetaError, match=r"a\.npy is truncated"):
        load_samples(path)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_big_array_is_mapped_not_loaded(saved, zipped):
    big = np.zeros((100, 256, 256, 3), np.uint8)
    big[-1] = 9
    path = saved(images=big) if zipped else saved(big)
    load_samples([0])  # Imports would count as memory.
    tracemalloc.start()
    try:
        assert load_samples(path)[-1].value.min() == 9
        assert tracemalloc.get_traced_memory()[1] < big.nbytes / 5
    finally:
        tracemalloc.stop()
