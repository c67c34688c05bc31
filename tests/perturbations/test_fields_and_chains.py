import io
import json
import math
import re
import warnings
import zipfile
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

import seta
from seta import SetaError, relations
from seta.analysis.compare.comparison import results_of
from seta.analysis.triage.detail import perturbed_sample
from seta.handover import export_dataset
from seta.perturbations import chain, on, resolve
from seta.perturbations.corruptions import corrupt
from seta_dash.reports.selection_archive import selection_archive

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 48, 3), np.uint8)
QUESTION = "what colour is the small house beside the river"
CHAT = [
    {"role": "system", "content": "Answer briefly."},
    {"role": "user", "content": "first question here"},
    {"role": "assistant", "content": "first answer here"},
    {"role": "user", "content": [{"type": "text", "text": QUESTION}, {"type": "image_url"}]},
    {"role": "user", "content": [{"type": "tool_result", "content": "seven"}]},
]


@dataclass(frozen=True, slots=True)
class Query:
    image: np.ndarray
    asked: dict


def echo(source="sample"):
    """Fails whenever its sample changes, and keeps what it saw."""
    pipeline, seen = seta.Pipeline("echo", source=source), []

    @pipeline.component(relations=[relations.equal()])
    def look(sample):
        seen.append(sample)
        return sample

    return pipeline, seen


def conditions(run):
    return [(one.perturbation, one.severity) for one in results_of(run).header.conditions]


def test_only_the_named_field_changes_and_the_record_keeps_its_class():
    query = Query(IMAGE, {"texts": ["stays", QUESTION], "n": 1})
    typed = seta.perturb(query, on("asked.texts.1", "typos"), severity=5)
    assert type(typed) is Query and typed.image is IMAGE and typed.asked["texts"][0] == "stays"
    assert typed.asked["texts"][1] != QUESTION == query.asked["texts"][1]
    assert typed.asked == seta.perturb(query, "typos@asked.texts.1:5").asked
    pair = namedtuple("Pair", "photo words")(Image.fromarray(IMAGE), None)
    flipped = seta.perturb(pair, "flip@photo+typos@words", severity=1)
    assert np.array_equal(flipped.photo, IMAGE[:, ::-1]) and flipped.words is None
    assert isinstance(flipped.photo, Image.Image)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("fog", "fog@image"),
        ("fog@imgae", "Did you mean 'image'"),
        ("fog@question", "does not fit 'question'"),
        ("fog@", "names no field"),
        ("fog@image:6", "up to 5"),
    ],
)
def test_a_misdirected_perturbation_is_refused_before_the_run(spec, message, tmp_path):
    with pytest.raises(SetaError, match=message):
        seta.run(echo()[0], [{"image": IMAGE, "question": QUESTION}], spec, workspace=tmp_path)
    assert not list(tmp_path.glob("*.seta"))


def test_a_text_perturbation_changes_the_last_user_turn_that_has_text():
    chat = seta.perturb(CHAT, "drop_characters", severity=5)
    assert [at for at in range(5) if chat[at] != CHAT[at]] == [3]
    assert len(chat[3]["content"][0]["text"]) == len(QUESTION) - 4
    inside = seta.perturb({"messages": CHAT[:3]}, "swap_characters@messages", severity=1)
    assert [at for at in range(3) if inside["messages"][at] != CHAT[at]] == [1]
    with pytest.raises(SetaError, match="no text from the user"):
        seta.perturb(CHAT[:1], "typos", severity=1)


def test_each_link_has_its_own_severity_or_the_conditions():
    rng = np.random.default_rng(0)

    def by_hand(first, second):
        return corrupt(corrupt(IMAGE, "contrast", first, rng), "pixelate", second, rng)

    assert np.array_equal(seta.perturb(IMAGE, "contrast:1+pixelate:5"), by_hand(1, 5))
    assert np.array_equal(seta.perturb(IMAGE, "contrast:1+pixelate", severity=3), by_hand(1, 3))
    assert np.array_equal(seta.perturb(IMAGE, "fog:3"), seta.perturb(IMAGE, "fog", severity=3))
    assert resolve(on("a", chain("fog:1", "jpeg"))) == resolve("fog@a:1+jpeg@a")


def test_what_has_its_severity_is_scored_once_also_after_a_resume(tmp_path):
    pipeline, _ = echo()
    asked = "contrast:1+jpeg:5,fog:2,contrast:1+jpeg"
    run = seta.run(pipeline, [IMAGE], asked, [3, 4], workspace=tmp_path, example_megabytes=0)
    whole, half = "contrast:1+jpeg_compression:5", "contrast:1+jpeg_compression"
    assert conditions(run) == [(whole, 5), ("fog", 2), (half, 3), (half, 4)]
    again = perturbed_sample(results_of(run).header, 0)
    assert not again.notice and np.array_equal(again.value, seta.perturb(IMAGE, whole))
    run = seta.resume(run, pipeline, [IMAGE], severities=[1])
    assert conditions(run)[4:] == [(half, 1)]


def test_the_values_of_a_dict_are_used_or_refused(tmp_path):
    asked = {"typos": [1, 3], "case": "4-5", "loud": lambda text, severity, rng: text.upper()}
    with warnings.catch_warnings(action="error"):
        run = seta.run(echo()[0], [QUESTION], asked, [2], workspace=tmp_path)
    typos, case = "keyboard_typos", "change_case"
    assert conditions(run) == [(typos, 1), (typos, 3), (case, 4), (case, 5), ("loud", 2)]
    with pytest.raises(SetaError, match="weights="):
        resolve({"fog": 0.05})


def test_numbers_are_perturbed_in_proportion_to_their_column(tmp_path):
    rng = np.random.default_rng(1)
    rows = [
        {"income": float(rng.normal(50_000, 10_000)), "age": int(age), "debt": debt}
        for age, debt in zip(rng.integers(20, 80, 300), [None, 1.5, 2.5] * 100, strict=True)
    ]

    def perturbed(spec, **options):
        pipeline, seen = echo()
        seta.run(pipeline, rows, spec, workspace=tmp_path, replay=False, **options)
        return [row for row in seen if row not in rows]

    clean_income = {(row["age"], row["income"]) for row in rows}
    pipeline = seta.Pipeline("income", source="row")
    pipeline.component(name="read", relations=[relations.close(abs=0)])(lambda row: row["income"])
    run = seta.run(pipeline, rows, "number_noise@income:3", workspace=tmp_path)
    assert np.sqrt(np.mean(results_of(run).table.worst ** 2)) == pytest.approx(2000, rel=0.15)
    assert all(type(row["age"]) is int for row in perturbed("number_noise@age:5", limit=20))
    rounded = perturbed("rounding@income:3", limit=20)
    assert len(rounded) == 20 and {row["income"] % 5000 for row in rounded} == {0}
    assert all(
        any(
            age == row["age"] and abs(income - row["income"]) <= 2500
            for age, income in clean_income
        )
        for row in rounded
    )
    assert [math.isnan(row["age"]) for row in perturbed("missing_value@age", limit=9)] == [True] * 9
    assert {row["debt"] for row in perturbed("missing_value@debt", limit=9)} == {None}
    with pytest.raises(SetaError, match="only in a run"):
        seta.perturb(rows[0], "rounding@age:1")


def test_a_dataclass_sample_is_made_again_and_exported(tmp_path):
    pipeline, seen = echo()
    samples = [Query(IMAGE, {"text": QUESTION})]
    run = seta.run(pipeline, samples, "fog@image:2", workspace=tmp_path, example_megabytes=0)
    again = perturbed_sample(results_of(run).header, 0)
    [fogged] = [one.image for one in seen if not np.array_equal(one.image, IMAGE)]
    assert not again.notice and np.array_equal(again.value["image"], fogged)
    folder = export_dataset(run, tmp_path / "set", hold_back=False).path
    [back] = seta.load_samples(folder, fields=["image", "asked.text"])
    assert np.array_equal(back.value["image"], fogged)
    assert back.value["asked.text"] == QUESTION


def test_a_record_gets_the_defaults_of_each_field(tmp_path):
    sample = {"question": QUESTION, "age": 3, "new": True}
    run = seta.run(echo()[0], [sample], severities=[2], workspace=tmp_path)
    names = [name for name, _ in conditions(run)]
    assert {name.partition("@")[2] for name in names} == {"question", "age"} and len(names) == 9


def test_boxes_follow_a_flip_of_a_records_only_image(tmp_path):
    image = np.zeros((40, 60, 3), np.uint8)
    image[10:20, 5:15] = 255
    pipeline = seta.Pipeline("boxes", source="record")

    @pipeline.component(relations=[relations.box_iou()])
    def detector(record):
        rows, columns = np.nonzero(record["left"][..., 0])
        return (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)

    run = seta.run(pipeline, [{"left": image, "n": 1}], "flip@left:1", workspace=tmp_path)
    assert list(run.pairs().status).count("scored") == 1 and run.failure_rate().value == 0
    with pytest.raises(SetaError, match="nothing says in which"):
        seta.run(pipeline, [{"left": image, "right": image}], "flip@right:1", workspace=tmp_path)


def test_a_download_of_records_has_their_images_as_files(tmp_path):
    samples = [{"photo": IMAGE, "question": QUESTION}]
    run = seta.run(echo()[0], samples, "flip@photo:1", workspace=tmp_path)
    with zipfile.ZipFile(io.BytesIO(selection_archive(results_of(run), [0]))) as archive:
        [name] = [one for one in archive.namelist() if re.fullmatch(r"perturbed/.*\.json", one)]
        record = json.loads(archive.read(name))
        assert np.array_equal(Image.open(archive.open(record["photo"])), IMAGE[:, ::-1])
    assert record["question"] == QUESTION
