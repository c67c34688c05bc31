"""A model is not judged on what it may have been trained on."""

import json

import numpy as np
import pytest

import seta
from seta import relations
from seta.analysis import Selection, held_back_rows, results_of
from seta.handover import export_dataset, export_run
from seta.pair_filters import selected_rows

TEXTS = [f"ticket {n}: lost parcel" for n in range(60)]


def shout(text, severity, rng):
    return f"{text.upper()} {rng.integers(10**6)}"


@pytest.fixture
def tickets(tmp_path):
    """A run of a router that misses capitals, unless it has learnt them or remembers the text."""

    def make(remembered=(), has_learnt=False, texts=TEXTS, **options):
        pipeline = seta.Pipeline("tickets", source="text")

        @pipeline.component(relations=[relations.equal()])
        def route(text):
            return text in remembered or "lost" in (text.lower() if has_learnt else text)

        samples = [seta.Sample(text, id=text) for text in [*texts, *(f"hi {n}" for n in range(20))]]
        return seta.run(pipeline, samples, [shout], [1], workspace=tmp_path / "runs", **options)

    return make


def exported(run, folder, **options):
    return [
        sample.value for sample in seta.load_samples(export_dataset(run, folder, **options).path)
    ]


def test_memorising_the_export_is_no_gain_and_learning_is(tickets, tmp_path):
    before = tickets()
    texts = exported(before, tmp_path / "failures")
    assert 20 < len(texts) < 40
    memoriser = tickets(texts)
    found = seta.compare(before, memoriser)
    assert (found.verdict, found.overall.fixed) == ("unclear", 0)
    assert found.samples == held_back_rows(results_of(before)).sum() and "held back" in str(found)
    assert seta.compare(before, tickets(has_learnt=True)).verdict == "better"

    told = seta.compare(before, memoriser, held_back=False)
    assert (told.verdict, told.overall.fixed, told.samples) == ("better", len(texts), 80)
    for among, count in ((None, 0), ("all", len(texts))):
        fixed = Selection(baseline=before.path.stem, change="fixed", among=among)
        assert selected_rows(fixed, results_of(memoriser), "output").sum() == count


def test_the_gates_limits_and_a_baseline_copied_earlier_are_not_fooled(tickets, tmp_path, command):
    before = tickets()
    release = export_run(before, tmp_path / "release.seta", strip=True)
    memoriser = tickets(exported(before, tmp_path / "failures"))
    assert seta.compare(release, memoriser).verdict == "unclear"
    assert seta.gate(memoriser, baseline=release).passed
    status, said = command("gate", memoriser.path, "--max-failure-rate", "50%")
    assert status == 1 and "held back" in said
    assert command("gate", memoriser.path, "--max-failure-rate", "50%", "--all-samples")[0] == 0


def test_the_note_travels_with_a_stripped_copy(tickets, tmp_path):
    before = tickets()
    memoriser = tickets(exported(before, tmp_path / "failures"))
    copies = [
        export_run(run, tmp_path / f"{n}" / "run.seta", strip=True)
        for n, run in enumerate([before, memoriser])
    ]
    assert seta.compare(*copies).verdict == "unclear"


def test_an_export_does_not_touch_runs_that_were_made_before_it(tickets, tmp_path):
    before, after = tickets(), tickets(has_learnt=True)
    export_dataset(before, tmp_path / "failures")
    assert seta.compare(before, after).samples == 80
    assert seta.compare(before, after, held_back=True).samples < 55


def test_after_an_export_of_everything_only_other_samples_count(tickets, tmp_path):
    before = tickets()
    texts = exported(before, tmp_path / "failures", hold_back=False)
    assert len(texts) == 60
    memoriser = tickets(texts)
    assert seta.compare(before, memoriser).verdict == "incomparable"
    assert not seta.gate(memoriser, max_failure_rate=0.5)
    more = [*TEXTS, *(f"letter {n} is lost" for n in range(10))]
    found = seta.compare(tickets(texts=more), tickets(texts, texts=more))
    assert (found.samples, found.verdict) == (10, "unclear")


def test_runs_with_other_seeds_compare_by_sample(tickets):
    before = tickets()
    assert seta.compare(before, tickets(seed=1)).verdict == "unclear"
    found = seta.compare(before, tickets(has_learnt=True, seed=1))
    assert (found.verdict, found.samples) == ("better", 80) and "seeds differ" in str(found)


def rows_of(made):
    return [json.loads(line) for line in (made.path / "samples.jsonl").read_text().splitlines()]


def test_a_components_prompts_come_with_the_label_or_else_the_clean_output(tmp_path, command):
    pipeline = seta.Pipeline("chat", source="text")
    prompt = pipeline.watch(name="prompt")(lambda text: f"Sort this: {text}")
    model = pipeline.watch(name="model")(lambda asked: "lost" if "lost" in asked else "other")

    @pipeline.main(correct=lambda answer, label: answer == label)
    def main(text):
        return model(prompt(text)) + " desk"

    samples = [seta.Sample(text, label="lost desk") for text in TEXTS[:12]]
    run = seta.run(pipeline, samples, [shout], [1], workspace=tmp_path / "runs")
    made = export_dataset(run, tmp_path / "model", component="model", hold_back=False)
    assert made.samples == made.model_labelled == 12
    for sample in seta.load_samples(made.path):
        assert sample.value.startswith("Sort this: TICKET")
        assert (sample.label, sample.meta["labelling"]) == ("lost", "model-labelled")
    rows = rows_of(export_dataset(run, tmp_path / "main", component="main"))
    assert {(row["label"], row["labelling"]) for row in rows} == {("lost desk", "true")}
    assert command("export", run.path, "--dataset", "out", "--component", "model")[0] == 0
    status, said = command("export", run.path, "--dataset", "new", "--component", "modle")
    assert status == 2 and "'model'" in said


def test_crops_are_written_as_images_unless_the_wrong_thing_was_cut_out(tmp_path):
    """Brightening fools `name` on every image, and moves the box of every second one."""
    pipeline = seta.Pipeline("lamps")

    @pipeline.component(relations=[relations.equal()])
    def find(image):
        return 20 if image[0, 0, 0] > 100 and image[0, 0, 0] % 2 else 0

    @pipeline.component
    def crop(image, find):
        return image[:20, find : find + 20]

    @pipeline.component(relations=[relations.equal()])
    def name(crop):
        return "lamp" if crop.max() < 100 else "sun"

    def brighten(image, severity, rng):
        return image + 120

    images = [np.full((40, 40, 3), n, np.uint8) for n in range(6)]
    run = seta.run(pipeline, images, [brighten], [1], workspace=tmp_path / "runs")
    made = export_dataset(run, tmp_path / "crops", component="name", hold_back=False)
    crops = [(s.value.shape, s.value.max(), s.label) for s in seta.load_samples(made.path)]
    assert crops == [((20, 20, 3), level, "lamp") for level in (120, 122, 124)]
