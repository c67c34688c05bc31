"""A released run makes the very samples that its models saw; `formats/media.py` stored these."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import seta
from seta.analysis.triage.detail import clean_sample, load_pair, perturbed_sample
from seta.handover import export_run
from seta.store.header import read_header
from seta.store.reader import read_run
from seta.values.digest import digest
from tests.store.test_formats import FORMATS

PAIRS = {
    "image": 120,
    "image-files": 8,
    "library": 4,
    "text": 60,
    "chat": 6,
    "record": 2,
    "audio": 20,
    "audio-files": 8,
    "video": 50,
}


def without_perturbed_samples(name, folder):
    path = shutil.copy(FORMATS / "2" / f"{name}.seta", folder / "old.seta")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(
            "DELETE FROM vals WHERE digest IN (SELECT digest FROM pairs WHERE NOT unchanged)"
        )
    return path


def differing_samples(path):
    header = read_header(path)
    with read_run(path) as stored:
        clean, perturbed = stored.samples(), stored.perturbed_digests()
    seen = {one.name: (clean_sample(header, index), one.digest) for index, one in clean.items()}
    for pair, expected in perturbed.items():
        detail = load_pair(header, pair)
        name = clean[detail.sample].name, detail.condition.perturbation, detail.condition.severity
        seen[name] = perturbed_sample(header, pair), expected
    return [
        name
        for name, (sample, expected) in seen.items()
        if sample.notice or digest(sample.value).hex() != expected
    ]


@pytest.mark.parametrize("name", PAIRS)
def test_clean_and_perturbed_samples_come_back_exactly(name, tmp_path):
    path = without_perturbed_samples(name, tmp_path)
    run = seta.open_run(path)
    assert len(run.pairs()) == PAIRS[name] and str(run.advice())
    assert differing_samples(path) == []


@pytest.mark.parametrize("name", ["image-files", "text", "audio-files"])
def test_so_they_do_from_a_hand_over(name, tmp_path):
    path = without_perturbed_samples(name, tmp_path)
    assert differing_samples(export_run(path, tmp_path / "sent.seta")) == []


@pytest.mark.parametrize("name", ["image-files", "audio-files"])
def test_most_of_the_files_are_decoded_again(name):
    with read_run(FORMATS / "2" / f"{name}.seta") as stored:
        as_files = [stored.is_kept_as_file(one.digest) for one in stored.samples().values()]
    assert sum(as_files) >= 6
