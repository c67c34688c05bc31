"""Trying fixes: what is recommended, what is not, and what it costs in calls."""

from collections import Counter

import numpy as np
import pytest

import seta
from seta import relations
from seta.analysis.held_back import is_held_back
from seta.pipelines.cleaners import CLEANERS
from seta.store.header import read_header
from seta.values.digest import digest

NUMBERS = list(range(0, 480, 10))
HELD_BACK = [number for number in NUMBERS if is_held_back(digest(number).hex())]


def nudge(sample, severity, rng):
    return sample + 1


class Models:
    def matcher(self, x):
        return x


def build(form="graph", correct=None):
    """The matcher passes a nudge on. The fix `rounded` takes it out."""
    pipeline = seta.Pipeline("numbers", source="x")
    if form == "graph":
        pipeline.component(lambda x: x, name="matcher", relations=[relations.equal()])
        pipeline.component(lambda matcher: f"#{matcher}", name="answer", correct=correct)
    elif form == "watched":
        matcher = pipeline.watch(lambda x: x, name="matcher", relations=[relations.equal()])
        pipeline.main(lambda x: f"#{matcher(x)}", name="answer", correct=correct)
    else:
        pipeline.resource(Models, name="models")
        pipeline.watch_attribute("models", "matcher", relations=[relations.equal()])
        pipeline.main(lambda x, models: f"#{models.matcher(x)}", name="answer", correct=correct)
    fix(pipeline, "same", lambda x: x + 0)
    fix(pipeline, "blind", lambda x: -1)
    fix(pipeline, "rounded", lambda x: x - x % 10)
    return pipeline


def fix(pipeline, name, function, component="matcher"):
    pipeline.fix(component, name=name)(function)


@pytest.fixture
def try_fixes(tmp_path):
    def start(pipeline, samples=NUMBERS, perturbations=(nudge,), **options):
        options.setdefault("workspace", tmp_path / "runs")
        return seta.try_fixes(pipeline, samples, perturbations, [1], **options)

    return start


@pytest.mark.parametrize("form", ["graph", "watched", "attribute"])
def test_the_real_fix_is_recommended_and_one_that_ignores_its_input_is_not(form, try_fixes):
    tried = try_fixes(build(form))
    table = tried.table()
    assert tried.best == ("rounded",)
    assert "Ship rounded" in str(tried)
    assert table.failure_rate.to_dict() == {"no fix": 1, "same": 1, "blind": 0, "rounded": 0}
    assert table.against_baseline.to_dict() == {"no fix": 1, "same": 1, "blind": 1, "rounded": 0}
    assert table.clean_changed[["blind", "rounded"]].tolist() == [1, 0]
    assert table.ideal_reached[["same", "rounded"]].tolist() == [0, 1]
    assert table.samples["rounded"] == len(HELD_BACK) > table.samples["same"]
    assert table.verdict["same"] == "dropped early"


def test_none_of_these_helps_is_a_result(try_fixes):
    tried = try_fixes(build(), fixes=["same", "blind"])
    assert (tried.best, tried.headline) == ((), "None of these helps.")


def test_always_giving_the_commonest_answer_is_no_fix(try_fixes):
    pipeline = seta.Pipeline("rare", source="x")
    pipeline.component(lambda x: "noise" if x % 10 else "stop" if x < 60 else "go", name="matcher")
    fix(pipeline, "always_go", lambda x: "go")
    tried = try_fixes(pipeline)
    assert tried.table().gain["always_go"] > 0.7
    assert (tried.best, tried.table().verdict["always_go"]) == ((), "harms clean")


def test_a_fix_that_knows_only_the_samples_that_chose_it_is_not_confirmed(try_fixes):
    pipeline, known = build(), set(NUMBERS) - set(HELD_BACK)
    fix(pipeline, "memorised", lambda x: x - 1 if x - 1 in known else x)
    tried = try_fixes(pipeline, fixes="memorised")
    assert tried.best == ()
    assert tried.table().loc["memorised", ["verdict", "gain"]].tolist() == ["not confirmed", 0]


def two_parts(combine):
    pipeline = seta.Pipeline("two", source="x")
    for name in ("left", "right", "spare"):
        pipeline.component(lambda x: x, name=name, relations=[relations.equal()])
        fix(pipeline, f"idle_{name}", lambda x: x + 0, name)
        fix(pipeline, f"round_{name}", lambda x: x - x % 10, name)
    pipeline.component(lambda left, right, spare: combine(left, right), name="answer")
    return pipeline


@pytest.mark.parametrize(
    "combine",
    [lambda left, right: left if left % 20 < 10 else right, lambda left, right: left + right],
    ids=["each helps", "neither helps alone"],
)
def test_fixes_are_combined_and_an_idle_one_is_left_out(combine, try_fixes):
    names = ["idle_left", "round_left", "round_right", "round_spare"]
    assert try_fixes(two_parts(combine), fixes=names).best == ("round_left", "round_right")


def test_with_labels_a_fix_may_mend_clean_answers_but_not_spoil_them(try_fixes):
    samples = [seta.Sample(number, label=f"#{number // 20}") for number in NUMBERS]
    pipeline = build(correct=lambda output, label: output == label)
    fix(pipeline, "right", lambda x: x // 20)
    table = try_fixes(pipeline, samples, fixes=["rounded", "right"]).table()
    assert table.verdict["right"] == "recommended"
    assert table.loc["right", ["accuracy", "clean_accuracy"]].tolist() == [1, 1]

    samples = [seta.Sample(number, label=f"#{number}") for number in NUMBERS]
    fix(pipeline, "shifted", lambda x: x - 1)
    tried = try_fixes(pipeline, samples, fixes=["shifted"])
    assert tried.best == ()
    assert tried.table().loc["shifted", ["accuracy", "clean_accuracy"]].tolist() == [1, 0]


def test_a_clean_answer_that_moves_within_its_relation_has_not_changed(try_fixes):
    pipeline = seta.Pipeline("near", source="x")
    pipeline.resource(lambda: 0.5, name="room")

    def near(clean, perturbed, room):
        return abs(clean - perturbed) < room

    pipeline.component(lambda x: x, name="matcher", relations=[near])
    fix(pipeline, "close", lambda x: x - x % 10 + 0.25)
    fix(pipeline, "far", lambda x: x - x % 10 + 0.75)
    assert try_fixes(pipeline).table().clean_changed[["close", "far"]].tolist() == [0, 1]


def test_raising_on_the_hard_samples_is_no_gain_and_a_broken_fix_stops_no_other(try_fixes):
    pipeline = build()
    fix(pipeline, "broken", lambda x: 1 / 0)
    fix(pipeline, "picky", lambda x: x - x % 10 if x % 30 < 10 else 1 / 0)
    tried = try_fixes(pipeline, fixes=["broken", "picky", "rounded"])
    assert tried.best == ("rounded",)
    assert tried.table().verdict["broken"] == "failed"
    assert "ZeroDivisionError" in str(tried)
    lost = np.mean([number % 30 >= 10 for number in HELD_BACK])
    assert tried.table().failure_rate["picky"] == pytest.approx(lost, abs=0.15)


def with_a_costly_model(counter, offset=0):
    pipeline = seta.Pipeline("costly", source="x")

    @pipeline.component
    def model(x):
        counter.update(["model"])
        return x + offset

    pipeline.component(lambda model: model, name="matcher")
    fix(pipeline, "same", lambda model: model + 0)
    fix(pipeline, "rounded", lambda model: model - (model - offset) % 10)
    return pipeline


class Calls(Counter):
    def __reduce_ex__(self, protocol):
        return Calls, ()


def test_an_earlier_run_is_the_baseline_and_its_models_are_only_checked(run, try_fixes):
    counter = Calls()
    earlier = run(with_a_costly_model(counter), NUMBERS, [nudge])
    counter.clear()
    table = try_fixes(with_a_costly_model(counter), reuse=earlier).table()
    assert table.run["no fix"] == str(earlier.path)
    assert counter["model"] == 5
    assert seta.compare(earlier, table.run["rounded"]).verdict == "better"

    tried = try_fixes(with_a_costly_model(counter, offset=3), reuse=earlier)
    assert tried.table().run["no fix"] != str(earlier.path)
    assert "component 'model' changed" in str(tried)
    assert tried.table().clean_changed["rounded"] == 0


def test_the_run_of_a_dropped_fix_resumes_with_that_fix(try_fixes):
    pipeline = build()
    path = try_fixes(pipeline, fixes=["blind"]).table().run["blind"]
    resumed = seta.resume(path, pipeline, NUMBERS, [nudge])
    assert read_header(resumed.path).scored == len(NUMBERS)
    assert resumed.failure_rate("output").value == 0


def test_a_cleaner_is_found_for_the_advised_part_with_no_code(try_fixes):
    words = sorted(["coffee", "garden", "window", "yellow", "station", "morning", "teacher"])
    samples = [f"{first} {second}" for first in words for second in words]
    pipeline = seta.Pipeline("words", source="text")
    pipeline.component(lambda text: len(text) // 100, name="size")
    pipeline.component(lambda text: text.split()[0], name="first", relations=[relations.equal()])
    pipeline.component(lambda first, size: first * (size + 1), name="answer")

    def swap(text, severity, rng):
        return text[:2] + text[3] + text[2] + text[4:]

    tried = try_fixes(pipeline, samples, [swap])
    assert tried.best == ("spelling",)
    assert tried.table().failure_rate[["spelling", "spelling@first"]].tolist() == [0, 0]


def test_each_cleaner_undoes_some_of_its_damage():
    rng, ramp = np.random.default_rng(0), np.linspace(40, 210, 64)
    image = np.broadcast_to(ramp[None, :, None], (64, 64, 3)).astype(np.uint8)
    noisy = np.clip(image + rng.normal(0, 20, image.shape), 0, 255).astype(np.uint8)
    assert np.std(CLEANERS["denoise"](noisy) - 1.0 * image) < 10
    assert np.std(CLEANERS["sharpen"](noisy) - 1.0 * image) > 25
    assert np.ptp(CLEANERS["equalise"](noisy // 8)) > 200
    hiss = seta.Audio(rng.normal(0, 0.1, 16_000).astype(np.float32), 16_000)
    assert CLEANERS["reduce_noise"](hiss).waveform.std() < 0.06
    assert not CLEANERS["reduce_noise"](seta.Audio(0 * hiss.waveform, 16_000)).waveform.any()
    typed = "Plaese  send my pacrel AB12x, Okonkwo? See exmaple.org"
    assert CLEANERS["spelling"](typed) == typed.replace("Plaese", "Please").replace("cre", "rce")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixes": ["ronded"]}, "neither a @pipeline.fix.*rounded"),
        ({"fixes": ["denoise@macher"]}, "no component 'macher'.*matcher"),
        ({"private": True}, "private run"),
        ({"wokers": 2}, "no option wokers=.*workers"),
    ],
)
def test_a_slip_is_refused_before_anything_runs(options, message, try_fixes, tmp_path):
    with pytest.raises(seta.SetaError, match=message):
        try_fixes(build(), **options)
    assert not (tmp_path / "runs").exists()


def test_a_random_part_is_drawn_afresh_in_a_fix_as_it_is_in_the_baseline(try_fixes):
    """Else the same input would get the same draw, and any replacement would seem steady."""
    pipeline = seta.Pipeline("coin", source="x")
    pipeline.component(lambda x: x // 10, name="steady")
    pipeline.component(lambda steady: np.random.random() < 0.5, name="matcher")
    fix(pipeline, "other_coin", lambda steady: np.random.random() < 0.5 + 0)
    tried = try_fixes(pipeline)
    assert tried.best == ()
    assert tried.table().failure_rate.min() > 0.15


def test_a_real_fix_settles_a_between_verdict(try_fixes):
    pipeline = seta.Pipeline("chain", source="x")
    pipeline.component(lambda x: x * 2, name="resize")
    pipeline.component(lambda resize: resize if resize % 40 < 20 else 0, name="matcher")
    fix(pipeline, "rounded", lambda resize: resize - resize % 20 if resize % 40 < 20 else 0)
    tried = try_fixes(pipeline)
    advice = seta.Run(tried.table().run["no fix"]).advice()
    assert advice.verdict == "between"
    assert "seta fix" in str(advice)
    assert "This settles it: a fix in matcher helps, with resize unchanged." in str(tried)


def test_a_few_samples_cannot_tell(try_fixes):
    tried = try_fixes(build(), NUMBERS[:1], fixes=["rounded"])
    assert tried.best == ()
    assert tried.headline.startswith("Cannot tell")


def test_no_fix_is_confirmed_on_samples_that_were_all_exported(try_fixes, tmp_path):
    before = seta.run(build(), NUMBERS, [nudge], [1], workspace=tmp_path / "runs")
    seta.handover.export_dataset(before, tmp_path / "failures", hold_back=False)
    with pytest.raises(seta.SetaError, match="none held back"):
        try_fixes(build(), reuse=before)
