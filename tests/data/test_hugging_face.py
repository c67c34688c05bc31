import io

import datasets
import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

from seta import SetaError
from seta.data import load_samples

MASK = np.arange(480, dtype=np.uint8).reshape(20, 24) % 5
WAVE = np.linspace(-0.5, 0.5, 800, dtype=np.float32)


@pytest.fixture(params=["set", "numpy", "torch", "stream", "parquet", "pandas"])
def load(request, tmp_path):
    def in_that_form(dataset, **options):
        if request.param == "pandas":
            dataset.to_parquet(tmp_path / "a.parquet")
            return load_samples(pd.read_parquet(tmp_path / "a.parquet"), **options)
        if request.param == "parquet":
            dataset.to_parquet(tmp_path / "a.parquet", batch_size=1)
            (tmp_path / "dataset_info.json").write_text("{}")
            return load_samples(tmp_path, **options)
        if request.param == "stream":
            return load_samples(dataset.to_iterable_dataset(), **options)
        formatted = dataset.with_format(None if request.param == "set" else request.param)
        return load_samples(formatted, **options)

    return in_that_form


@pytest.mark.parametrize("mask, image", [("annotation", "image"), ("label", "pixel_values")])
def test_the_mask_column_goes_to_meta(load, picture, mask, image):
    columns = {
        mask: [Image.fromarray(MASK), Image.fromarray(MASK + 1)],
        image: [Image.fromarray(picture), Image.fromarray(picture[::-1])],
    }
    sample = load(datasets.Dataset.from_dict(columns))[1]
    assert np.array_equal(sample.value, picture[::-1])
    assert np.array_equal(sample.meta["mask"], MASK + 1)


def test_fields_are_decoded(load, picture):
    columns = {"Photo": [Image.fromarray(picture)] * 2, "question": ["Who?", "Why?"]}
    columns |= {"answer": ["x", "y"], "site": [1, 2]}
    sample = load(datasets.Dataset.from_dict(columns), fields=["photo", "question"])[1]
    assert np.array_equal(sample.value.pop("photo"), picture)
    assert (sample.value, sample.label, sample.meta) == ({"question": "Why?"}, "y", {"site": 2})


def test_fields_of_texts_and_numbers_make_records(load):
    dataset = datasets.Dataset.from_dict({"id": ["a"], "age": [41], "text": ["Hi"], "label": [1]})
    [sample] = load(dataset, fields=["age", "text"])
    assert (sample.id, sample.value, sample.label) == ("a", {"age": 41, "text": "Hi"}, 1)


def test_a_path_outranks_a_text_as_it_does_in_a_file(load, write, summary, tmp_path, monkeypatch):
    monkeypatch.chdir(write({"a.png": 7}, "."))
    dataset = datasets.Dataset.from_dict({"sentence": ["Hi"], "path": ["a.png"], "label": [" x"]})
    assert summary(load(dataset)) == [("a.png", 7, "x")]


CALL = {"id": "1", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
ASKED = [
    {"role": "user", "content": "When?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "9:00", "tool_call_id": "1"},
    {"role": "user", "content": "Is that late?"},
]


@pytest.mark.parametrize("column", ["messages", "prompt"])
def test_a_chat_loses_its_answer_and_gains_no_keys(load, column):
    chat = [
        {"role": "", "content": "", "tool_calls": None, "tool_call_id": None} | message
        for message in [*ASKED, {"role": "assistant", "content": "No."}]
    ]
    [sample] = load(datasets.Dataset.from_list([{"id": "a", column: chat, "topic": "time"}]))
    assert (sample.id, sample.value, sample.label) == ("a", ASKED, "No.")
    assert sample.meta == {"topic": "time"}


def test_json_cells_are_parsed_at_any_depth(tmp_path):
    chat = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"text": "Hi"}]},
    ]
    message = {"role": datasets.Value("string"), "content": datasets.Json()}
    features = datasets.Features({"messages": datasets.List(message), "extra": datasets.Json()})
    dataset = datasets.Dataset.from_list([{"messages": chat, "extra": {"a": [1, "b"]}}], features)
    dataset.to_parquet(tmp_path / "a.parquet")
    for [sample] in map(load_samples, (dataset, tmp_path / "a.parquet")):
        assert (sample.value, sample.meta) == (chat, {"extra": {"a": [1, "b"]}})


def test_a_transform_runs_when_its_sample_is_read():
    def as_chats(batch):
        seen.extend(batch["q"])
        answer = {"role": "assistant", "content": "No."}
        return {"messages": [[{"role": "user", "content": q}, answer] for q in batch["q"]]}

    seen = []
    samples = load_samples(datasets.Dataset.from_dict({"q": list("abc")}).with_transform(as_chats))
    assert (samples[2].value, samples[2].label) == ([{"role": "user", "content": "c"}], "No.")
    assert "b" not in seen


def test_grey_images_become_rgb_and_classes_get_their_names(load, request):
    dataset = datasets.Dataset.from_dict({"label": [1], "pixel_values": [Image.fromarray(MASK)]})
    [sample] = load(dataset.cast_column("label", datasets.ClassLabel(names=["cat", "dog"])))
    assert np.array_equal(sample.value, np.dstack([MASK] * 3))
    assert sample.label == (
        1 if "pandas" in request.node.name else "dog"
    )  # pandas drops the names.


def test_audio_loads_without_the_librarys_own_decoder(load):
    stream = io.BytesIO()
    soundfile.write(stream, WAVE, 16_000, "FLOAT", format="WAV")
    columns = {"text": ["hello"], "speech": [{"bytes": stream.getvalue(), "path": None}]}
    [sample] = load(datasets.Dataset.from_dict(columns).cast_column("speech", datasets.Audio()))
    assert np.array_equal(sample.value.waveform, WAVE) and sample.meta == {"text": "hello"}


def test_audio_that_a_row_only_names_is_read_from_its_file(tmp_path):
    soundfile.write(tmp_path / "a.wav", WAVE, 16_000, "FLOAT")
    dataset = datasets.Dataset.from_dict({"audio": [{"bytes": None, "path": f"{tmp_path}/a.wav"}]})
    [sample] = load_samples(dataset.cast_column("audio", datasets.Audio()))
    assert np.array_equal(sample.value.waveform, WAVE)


def test_two_image_columns_with_no_telling_name_are_refused(picture):
    columns = {name: [Image.fromarray(picture)] for name in ("before", "after")}
    with pytest.raises(SetaError, match=r"which column holds the samples \(before, after\)"):
        load_samples(datasets.Dataset.from_dict(columns))
