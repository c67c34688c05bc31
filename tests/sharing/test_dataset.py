import json
from functools import partial

import numpy as np
import pytest
from PIL import Image

import seta
from seta import handover
from seta.analysis.triage.detail import perturbed_sample
from seta.handover import export_run
from seta.store.header import read_header

export_dataset = partial(handover.export_dataset, hold_back=False)


def echo_run(tmp_path, samples, perturbations, **options):
    pipeline = seta.Pipeline("echo", source="x")

    @pipeline.component(relations=[lambda clean, perturbed: clean == perturbed])
    def echo(x):
        return repr(np.asarray(getattr(x, "waveform", x)).tolist())

    return seta.run(pipeline, samples, perturbations, [5], workspace=tmp_path / "runs", **options)


@pytest.mark.parametrize("name", ["failures", "failures.zip"])
def test_images_come_back_exactly_with_their_true_boxes(pictures, tmp_path, name):
    run = pictures()
    made = export_dataset(run, tmp_path / name)
    assert (made.samples, made.skipped, made.model_labelled) == (12, 0, 0)
    header, samples = read_header(run.path), seta.load_samples(made.path)
    for pair, sample in zip(run.pairs().pair, samples, strict=True):
        assert np.array_equal(sample.value, perturbed_sample(header, pair).value)
        n = pair // 10_000
        assert sample.meta["objects"] == [{"box": (4 + n, 10, 20 + n, 20), "category": "lamp"}]


def test_the_manifest_keeps_each_samples_own_label_and_origin(pictures, tmp_path):
    folder = export_dataset(pictures(), tmp_path / "out", worst=6).path
    samples = list(seta.load_samples(folder / "samples.jsonl"))
    assert [sample.label for sample in samples] == ["000", "001"] * 3
    assert [sample.meta["clean_sample"] for sample in samples] == [f"image {n}" for n in range(6)]


@pytest.mark.parametrize("perturbation", ["flip", "shift"])
def test_boxes_follow_the_pixels(pictures, tmp_path, perturbation):
    made = export_dataset(pictures([perturbation], severities=[1]), tmp_path / "out")
    for sample in seta.load_samples(made.path):
        rows, columns = np.nonzero(sample.value[..., 0] > 200)
        bright = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        assert sample.meta["objects"][0]["box"] == pytest.approx(bright)


def test_without_true_boxes_the_clean_traces_are_used_and_called_so(pictures, tmp_path):
    made = export_dataset(pictures(["flip"], objects=False), tmp_path / "out")
    assert made.model_labelled == made.samples and "model-labelled" in str(made)
    document = json.loads((made.path / "annotations.json").read_text())
    assert {image["labels"] for image in document["images"]} == {"model-labelled"}
    first = seta.load_samples(made.path)[0].meta["objects"]
    assert first == [{"box": (44, 10, 59, 20), "category": "light"}]


def test_text_keeps_its_spacing_labels_and_meta(tmp_path):
    meta = {"context": "Paris", "image": "a.png", "pair": "mine"}
    samples = [seta.Sample("  Où est =1+1?\n", label=["Paris", "France"], meta=meta)]
    run = echo_run(tmp_path, samples, [lambda sample, severity, rng: sample.upper()])
    [back] = seta.load_samples(export_dataset(run, tmp_path / "out").path)
    assert (back.value, back.label) == ("  OÙ EST =1+1?\n", ["Paris", "France"])
    assert [back.meta[k] for k in ("context", "meta_image", "meta_pair")] == list(meta.values())


def test_sound_and_arrays_come_back_exactly(tmp_path):
    clip = seta.Audio(np.sin(np.arange(800, dtype=np.float32)) / 4, 16_000)
    run = echo_run(tmp_path, [seta.Sample(clip, label="yes")], ["audio_noise"])
    [back] = seta.load_samples(export_dataset(run, tmp_path / "sound").path)
    seen = perturbed_sample(read_header(run.path), 0).value
    assert back.label == "yes" and np.array_equal(back.value.waveform, seen.waveform)

    rows = [seta.Sample(np.arange(5.0) + n, label=n) for n in range(3)]
    run = echo_run(tmp_path, rows, [lambda sample, severity, rng: -sample])
    samples = list(seta.load_samples(export_dataset(run, tmp_path / "arrays").path))
    assert [(s.value[1], s.label) for s in samples] == [(-1, 0), (-2, 1), (-3, 2)]


def test_samples_that_are_gone_are_counted(pictures, tmp_path):
    slim = export_run(pictures(), tmp_path / "slim.seta", worst=1)
    made = export_dataset(slim, tmp_path / "out")
    assert (made.samples, made.skipped) == (2, 10) and "10 were not kept" in str(made)


def test_it_says_why_there_is_no_data_set(pictures, numbers, tmp_path):
    sets = echo_run(tmp_path, [{1}], [lambda sample, severity, rng: {2}])
    cases = {"private": pictures(private=True), "No pair failed": numbers(), "type frozenset": sets}
    for message, run in cases.items():
        with pytest.raises(seta.SetaError, match=message):
            export_dataset(run, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(seta.SetaError, match="exists already"):
        export_dataset(pictures(), tmp_path)


def test_boxes_that_only_of_can_read_are_not_exported_as_they_stand(tmp_path):
    def corners(found):
        return [seta.Detection((x, y, x + w, y + h)) for x, y, w, h in (f["bbox"] for f in found)]

    pipeline = seta.Pipeline("xywh")

    @pipeline.component(relations=[seta.relations.detections(of=corners)])
    def detector(image):
        return [] if image.any() else [{"bbox": (10, 20, 40, 30)}]

    black = np.zeros((64, 64, 3), np.uint8)
    run = seta.run(pipeline, [black], ["brightness"], [5], workspace=tmp_path)
    made = export_dataset(run, tmp_path / "failures")
    assert (made.samples, made.model_labelled) == (1, 0)


@pytest.mark.parametrize("perturbation, left", [("brightness", 2), ("flip", 42)])
def test_coco_keeps_its_categories_and_crowds(tmp_path, perturbation, left):
    names = {0: "dog", 1: "person", 3: "car", 18: "dog"}
    categories = [{"id": number, "name": name} for number, name in names.items()]
    boxes = [
        {"image_id": 1, "category_id": number, "bbox": [2, 1, 4, 9], "iscrowd": int(number == 1)}
        for number in (18, 0, 1)
    ]
    coco = {"images": [{"id": 1, "file_name": "a.png"}], "categories": categories}
    (tmp_path / "coco.json").write_text(json.dumps(coco | {"annotations": boxes}))
    Image.fromarray(np.arange(32 * 48, dtype=np.uint8).reshape(32, 48)).save(tmp_path / "a.png")
    run = echo_run(tmp_path, tmp_path / "coco.json", [perturbation])
    made = json.loads((export_dataset(run, tmp_path / "out").path / "annotations.json").read_text())
    assert made["categories"] == categories
    found = [(one["category_id"], one["iscrowd"], one["bbox"][0]) for one in made["annotations"]]
    assert found == [(18, 0, left), (0, 0, left), (1, 1, left)]
    private = echo_run(tmp_path, tmp_path / "coco.json", [perturbation], private=True)
    export_run(run, tmp_path / "stripped.seta", strip=True)
    assert b"person" not in private.path.read_bytes() + (tmp_path / "stripped.seta").read_bytes()
