import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, IterableDataset, Subset, TensorDataset

from seta import Sample, SetaError, limits
from seta.data import UnreadableSample, load_samples


def test_values_in_a_list_stay_the_very_same_objects():
    values = [0, None, "a.png", (1, 2), {"text": "x"}, torch.zeros(3, 4, 4), np.zeros((4, 4))]
    samples = load_samples(values)
    assert all(sample.value is value for sample, value in zip(samples, values, strict=True))
    assert [sample.id for sample in samples] == samples.ids == list("0123456")
    assert not samples.from_files


def test_samples_keep_their_fields_and_get_unique_ids():
    given = [Sample(1, id="a", label="x", meta={"k": 1}), Sample(2, id="a"), Sample(3, id="a (2)")]
    samples = load_samples([*given, Sample(4)])
    assert [sample.id for sample in samples] == ["a", "a (3)", "a (2)", "3"]
    assert (samples[0].label, samples[0].meta) == ("x", {"k": 1})


def test_pil_images_and_paths_become_arrays(write, summary, monkeypatch):
    monkeypatch.chdir(write({"a.png": 7}))
    path = Path("a.png")
    samples = load_samples([Image.new("L", (4, 4), 5), path, Sample(path, id="b", label="x")])
    assert summary(samples) == [("0", 5, None), ("a.png", 7, None), ("b", 7, "x")]


def test_generators_ranges_and_arrays_can_be_read_twice():
    for source in ((n for n in range(3)), range(3), np.arange(3), pd.Series([0, 1, 2], [7, 8, 9])):
        samples = load_samples(source)
        assert [s.value for s in samples] == [s.value for s in samples] == [0, 1, 2]


def test_one_image_is_not_taken_for_its_rows(picture):
    assert len(load_samples(picture)) == 1
    assert len(load_samples(np.stack([picture, picture]))) == 2


def test_a_sequence_is_not_read_until_asked_and_gives_its_own_ids():
    class Shelf:
        ids = (10, 20)

        def __init__(self):
            self.asked = []

        def __len__(self):
            return 2

        def __getitem__(self, position):
            self.asked.append(position)
            return Sample(1 / position, label="x")

    shelf = Shelf()
    samples = load_samples(shelf)
    assert (samples.ids, shelf.asked) == (["10", "20"], [])
    assert (samples[1].id, samples[1].label) == ("20", "x")
    with pytest.raises(UnreadableSample, match="'10': ZeroDivisionError"):
        samples[0]


@pytest.mark.parametrize(
    "convert",
    [
        Image.fromarray,
        np.copy,
        lambda pixels: torch.from_numpy(pixels).permute(2, 0, 1),
        lambda pixels: torch.from_numpy(pixels).permute(2, 0, 1) / 255,
    ],
)
def test_torch_data_sets_give_images_and_class_names(picture, convert):
    class Pets(Dataset):
        classes = ("cat", "dog")

        def __len__(self):
            return 2

        def __getitem__(self, position):
            return convert(picture), torch.tensor(position)

    class Stream(IterableDataset):
        def __iter__(self):
            yield convert(picture), "dog"

    for source in (Pets(), Subset(Pets(), [1]), Stream()):
        sample = load_samples(source)[-1]
        assert np.array_equal(sample.value, picture) and sample.value.dtype == np.uint8
        assert sample.label == "dog"


def test_normalised_tensors_are_not_guessed_at():
    images = torch.linspace(-2, 2, 3 * 8 * 8).reshape(1, 3, 8, 8)
    with pytest.raises(UnreadableSample, match="before they are normalised"):
        load_samples(TensorDataset(images, torch.zeros(1)))[0]


def test_a_data_frame_is_read_as_a_manifest():
    frame = pd.DataFrame({"Text": ["a", None, "c"], "label": ["x", "y", None], "site": [1, 2, 3]})
    samples = load_samples(frame)
    assert (samples[0].value, samples[0].label, samples[0].meta) == ("a", "x", {"site": 1})
    assert samples[2].label is None
    with pytest.raises(UnreadableSample, match="'Text' is empty"):
        samples[1]


def test_hugging_face_data_sets_give_values_class_names_and_meta(picture):
    datasets = pytest.importorskip("datasets")
    classes = datasets.ClassLabel(names=["cat", "dog"])
    photos = datasets.Dataset.from_dict(
        {"photo": [Image.fromarray(picture)] * 2, "kind": [1, -1], "site": ["n", "s"]}
    ).cast_column("kind", classes)
    for source in (photos, photos.with_format("numpy"), photos.to_iterable_dataset()):
        first, second = load_samples(source)
        assert np.array_equal(first.value, picture)
        assert (first.label, second.label, first.meta) == ("dog", None, {"site": "n"})
    texts = datasets.Dataset.from_dict({"sentence": ["a"], "label": [0]})
    assert [(s.value, s.label) for s in load_samples(texts)] == [("a", 0)]
    with pytest.raises(SetaError, match="Pass one part \\('test'\\)"):
        load_samples(datasets.DatasetDict({"test": texts}))


@pytest.mark.parametrize(
    "source, message",
    [
        ([], "no samples"),
        ("", "path of the data is empty"),
        (None, "not NoneType"),
        (Sample(1), "Put a single value in a list"),
        ({1, 2}, "no stable order"),
        ({"train": [1]}, "Pass one part"),
        (DataLoader([1]), "Pass its .dataset"),
        (itertools.count(), "over 100 samples"),
        (range(101), "over 100 samples"),
    ],
)
def test_what_is_not_a_sequence_of_samples_is_refused(source, message, monkeypatch):
    monkeypatch.setattr(limits, "SAMPLES", 100)
    with pytest.raises(SetaError, match=message):
        load_samples(source)
