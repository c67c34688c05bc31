"""Seeded property tests: what is written comes back, and damage never gives a traceback."""

import csv
import io
import json
import os
import warnings
import zipfile

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from seta import SetaError
from seta.data import load_samples

seeded = settings(
    max_examples=int(os.environ.get("SETA_PROPERTY_EXAMPLES", 40)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
letters = st.sampled_from([*"ab0 ,;|\t\n\"'\\#=é€", "NA", "text", "label"])
cells = st.lists(letters, min_size=1, max_size=6).map("".join).map(str.strip).filter(bool)
rows = st.lists(st.tuples(cells, cells), min_size=1, max_size=6)
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"])
line_ends = st.sampled_from(["\n", "\r\n"])
KEYS = "path text label id images annotations file_name bbox data paragraphs qas a.png"
words = st.sampled_from(KEYS.split())
documents = st.recursive(
    st.none() | st.integers(0, 2) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)


def pairs(path):
    return [(sample.value, sample.label) for sample in load_samples(path)]


@seeded
@given(
    rows.filter(lambda rows: ("text", "label") not in rows),
    st.sampled_from(",;\t|"),
    encodings,
    line_ends,
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["Export, March"], []]]),
)
def test_any_table_comes_back(tmp_path, rows, separator, encoding, line_end, quoting, title):
    # Such a cell can look like two rows of unquoted TSV, which is then the likelier reading.
    assume(separator != "\t" or not any({"\t", "\n"} <= set(cell) for row in rows for cell in row))
    with (tmp_path / "a.csv").open("w", encoding=encoding, newline="") as stream:
        writer = csv.writer(stream, delimiter=separator, lineterminator=line_end, quoting=quoting)
        writer.writerows([*title, ["Text", "Label"], *rows])
    assert pairs(tmp_path / "a.csv") == rows


@seeded
@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1), encodings, st.booleans())
def test_any_text_comes_back_from_json(tmp_path, texts, encoding, as_lines):
    records = [{"text": text, "label": position} for position, text in enumerate(texts)]
    parts = records if as_lines else [records]
    content = "\n".join(json.dumps(part, ensure_ascii=False) for part in parts)
    (tmp_path / "a.json").write_text(content, encoding=encoding)
    assert pairs(tmp_path / "a.json") == [(text, n) for n, text in enumerate(texts)]


@seeded
@given(
    arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3))),
    st.sampled_from(["png", "bmp", "tiff", "webp", "npy"]),
)
def test_any_image_comes_back(tmp_path, pixels, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix == "npy":
        np.save(path, pixels[None])
    else:
        Image.fromarray(pixels).save(path, lossless=True)
    assert np.array_equal(load_samples(path)[0].value, pixels)


@seeded
@given(st.lists(st.sampled_from(["0", "1", "a", "a (2)", "a (3)", None]), min_size=1))
def test_ids_are_always_unique_and_no_row_is_lost(tmp_path, ids):
    records = [{"id": name, "text": f"t{n}"} for n, name in enumerate(ids)]
    (tmp_path / "a.json").write_text(json.dumps(records))
    samples = load_samples(tmp_path / "a.json")
    assert len(set(samples.ids)) == len(ids)
    assert [sample.value for sample in samples] == [record["text"] for record in records]


def read_or_refuse(path):
    try:
        samples = load_samples(path, within=path.parent)
    except SetaError as error:
        assert path.name in str(error) and "\n" not in str(error)
        return error
    with warnings.catch_warnings(action="ignore"):
        assert len(list(samples)) + len(samples.unreadable) == len(samples)
    return None


@seeded
@given(documents.map(json.dumps) | st.lists(letters).map("".join), st.sampled_from(["json", "csv"]))
def test_any_manifest_is_read_or_refused_in_the_readers_own_words(write, content, suffix):
    error = read_or_refuse(write({"a.png": 1, f"m.{suffix}": content}) / f"m.{suffix}")
    assert not str(error).startswith("Cannot read")


def intact_file(suffix):
    stream, pixels = io.BytesIO(), np.arange(192, dtype=np.uint8).reshape(8, 8, 3)
    if suffix in ("wav", "flac"):
        soundfile.write(stream, np.linspace(-1, 1, 99), 16_000, format=suffix)
    elif suffix in ("npy", "npz"):
        (np.save if suffix == "npy" else np.savez_compressed)(stream, pixels[None])
    elif suffix == "zip":
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo("a.png"), intact_file("png"), zipfile.ZIP_DEFLATED)
    else:
        Image.fromarray(pixels).save(stream, suffix)
    return stream.getvalue()


@pytest.mark.parametrize(
    "suffix", ["png", "jpeg", "tiff", "pdf", "wav", "flac", "npy", "npz", "zip"]
)
def test_a_damaged_file_is_read_set_aside_or_refused(tmp_path, suffix):
    rng, whole = np.random.default_rng(0), np.frombuffer(intact_file(suffix), np.uint8)
    for _ in range(seeded.max_examples):
        damaged = whole[: rng.choice([len(whole), rng.integers(1, len(whole))])].copy()
        damaged[rng.integers(len(damaged), size=2)] = rng.integers(256, size=2)
        (tmp_path / f"a.{suffix}").write_bytes(damaged.tobytes())
        read_or_refuse(tmp_path / f"a.{suffix}")
