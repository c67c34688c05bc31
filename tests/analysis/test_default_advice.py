"""The advice with no `failure` given, and when a threshold decides. Noise never changes `round`."""

import re

import numpy as np
import pytest

import seta
from seta import relations

NUMBERS = list(np.random.default_rng(0).integers(-5, 6, (150, 4)).astype(float))
EQUAL = [relations.equal()]


def noise(x, severity, rng):
    return x + rng.uniform(-1, 1, x.shape) * 0.08 * severity


def fragile(value):
    return int(round(value) + (abs(value - round(value)) > 0.25))


def define(**components):
    pipeline = seta.Pipeline("p", source="x")
    for name, (function, held_to) in components.items():
        pipeline.component(name=name, relations=held_to)(function)
    return pipeline


@pytest.fixture
def run(tmp_path):
    def start(pipeline, samples=NUMBERS, **options):
        return seta.run(pipeline, samples, [noise], [1, 3, 5], workspace=tmp_path, **options)

    return start


def wobbling(classifier=lambda x: fragile(x[0]), embed=lambda x: x[1]):
    return define(
        embed=(embed, [relations.close(abs=0.1)]),
        classifier=(classifier, EQUAL),
        last=(lambda embed, classifier: round(embed) + classifier, EQUAL),
    )


def test_harmless_wobble_is_not_named_and_a_real_swap_agrees(run):
    result = run(wobbling())
    advice = result.advice()
    assert (advice.failure, advice.components) == ("output", ("classifier",))
    assert "embed would lead, but that fix leaves the rate at which the final answer" in str(advice)
    explicit = result.advice("any")
    assert explicit.components == ("embed",)
    assert "The advised fix leaves the rate at which the final answer changes at 13%" in str(
        explicit
    )
    assert run(wobbling(classifier=lambda x: round(x[0]))).failure_rate("output").value == 0
    steadied = run(wobbling(embed=lambda x: round(x[1])))
    assert steadied.failure_rate("output") == result.failure_rate("output")


def test_a_set_that_would_lead_is_named_whole_even_if_it_is_undecided(run):
    strict = [relations.close(abs=0.001)]
    pipeline = define(
        left=(lambda x: x[1], strict),
        right=(lambda x: x[2], strict),
        classifier=(lambda x: fragile(x[0]), EQUAL),
        last=(lambda left, right, classifier: classifier, EQUAL),
    )
    result = run(pipeline, NUMBERS[:5])
    assert (result.advice("any").verdict, result.advice().failure) == ("undecided", "output")
    assert "left and right would lead, but that fix leaves" in str(result.advice())
    assert "Hardening left and right leaves the rate at which" in str(result.advice("any"))


def test_it_stays_the_advice_under_any_where_both_agree_or_no_answer_changed(run):
    agreeing = run(wobbling(embed=lambda x: round(x[1])))
    assert agreeing.advice() == agreeing.advice("any")
    assert str(agreeing.advice()).count("from 13% to 0%") == 1
    harmless = run(wobbling(classifier=lambda x: round(x[0]))).advice()
    assert (harmless.failure, harmless.components) == ("any", ("embed",))
    assert "No final answer changed" in str(harmless)


def test_without_replay_it_says_who_differs_first_and_gives_no_order(run):
    advice = run(wobbling(embed=lambda x: round(x[1])), replay=False).advice()
    assert (advice.verdict, advice.components) == ("fix", ("classifier",))
    assert re.match(r"classifier differs first in (\d+) of \1 failed pairs, which", advice.headline)
    assert "retrain" not in str(advice)


def cropping(tolerance):
    return define(
        crop=(lambda x: x[:1], [relations.close(abs=tolerance)]),
        classifier=(lambda crop: fragile(crop[0]), EQUAL),
    )


def test_where_a_loose_relation_decides_the_headline_names_both(run):
    advice = run(cropping(0.5)).advice()
    assert (advice.components, advice.alternatives) == (("classifier",), ("crop",))
    assert all(word in advice.headline for word in ("classifier", "crop", "tighten"))


def test_under_a_tight_relation_the_crop_is_a_relay(run):
    advice = run(cropping(0.02)).advice()
    assert (advice.verdict, advice.components) == ("between", ("classifier", "crop"))
    assert "loosen the relation of crop" in advice.summary


@pytest.mark.parametrize("tolerance", [0.02, 0.5])
def test_in_plain_code_too(run, tolerance):
    pipeline = seta.Pipeline("p", source="x")
    crop = pipeline.watch(name="crop", relations=[relations.close(abs=tolerance)])(lambda x: x[0])
    beside = pipeline.watch(name="beside", relations=EQUAL)(lambda x: round(x[1]))
    classifier = pipeline.watch(name="classifier", relations=EQUAL)(fragile)
    pipeline.main(name="last")(lambda x: beside(x) + classifier(crop(x)))
    advice = run(pipeline, limit=50).advice()
    assert (*advice.components, *advice.alternatives) == ("classifier", "crop")


def test_a_tie_that_a_tighter_relation_would_break_says_so(run):
    def errs(x, *among):
        return round(x[0]) in among and x[0] != round(x[0])

    def scorer(x):
        return errs(x, 0, 1) + 0.1 * errs(x, -1, -2)

    advice = run(
        define(
            scorer=(scorer, [relations.close(abs=0.5)]),
            cutoff=(lambda scorer: int(np.ceil(scorer)), EQUAL),
            beside=(lambda x: 10 * errs(x, 2, 3), EQUAL),
            last=(lambda cutoff, beside: cutoff + beside, EQUAL),
        )
    ).advice()
    assert (advice.verdict, advice.components, advice.alternatives) == (
        "undecided",
        (),
        ("scorer",),
    )
    assert "cutoff fails on differences" in advice.headline


def test_components_with_no_relations_have_a_share_and_nothing_else(run):
    result = run(
        define(
            embed=(lambda x: x[1], None),
            classifier=(lambda x: fragile(x[0]), None),
            last=(lambda embed, classifier: round(embed) + classifier, None),
        )
    )
    assert result.failure_rate("any") == result.failure_rate("output")
    assert result.advice().components == ("classifier",)
    assert result.causes().share.to_dict() == {"embed": 0, "classifier": 1, "last": 0}
    assert result.attribution().alpha.dropna().to_dict() == {"last": 1}
    assert list(result.component_rates().violation_rate.dropna().index) == ["last"]
    assert set(result.calls().query("component == 'embed'").status) == {"changed"}
    assert set(result.pairs().violating) == {(), ("last",)}


@pytest.mark.parametrize("tolerance", [0.02, 0.5])
def test_the_suggested_threshold_is_where_answers_start_to_change(run, tolerance):
    found = run(cropping(tolerance)).suggest_thresholds().loc["crop"]
    assert found.starts_at == pytest.approx(0.25, abs=0.01)
    assert found.code == "relations.close(abs=0.25)"
    settled = run(cropping(found.suggested))
    assert settled.advice().headline == "Fix crop first."
    assert settled.failure_rate("any") == settled.failure_rate("output")


def test_wobble_that_only_comes_with_changed_answers_gets_no_threshold(run):
    found = run(wobbling()).suggest_thresholds().loc["embed"]
    assert np.isnan(found.suggested) and not found.code
    assert "No answer changed" in found.note


def test_a_model_with_no_relations_is_not_told_to_loosen_one(run):
    pipeline = define(
        scores=(lambda x: x[0], None), last=(lambda scores: int(scores != round(scores)), None)
    )
    assert "loosen" not in str(run(pipeline).advice())


def test_a_tie_is_not_called_a_lead(run):
    def errs(x, value):
        return round(x[0]) == value and x[0] != value

    pipeline = define(
        left=(lambda x: errs(x, 0), EQUAL),
        right=(lambda x: errs(x, 1), EQUAL),
        last=(lambda left, right: left + right, EQUAL),
    )
    advice = run(pipeline, samples=[np.zeros(2), np.ones(2)]).advice()
    assert advice.components == () and "are level" in advice.headline


def test_nobody_is_told_to_retrain_a_template(run):
    pipeline = define(
        prompt=(lambda x: f"Q: {x[0]}", EQUAL),
        llm=(lambda prompt: fragile(float(prompt[3:])), EQUAL),
    )
    advice = run(pipeline).advice()
    assert advice.components == ("llm", "prompt") and "retrain" not in str(advice)


def test_a_splitter_that_drops_some_changes_is_still_a_relay(tmp_path):
    def advice(watch_splitter):
        pipeline = seta.Pipeline("orders", source="text")

        def split(text):
            return text.split()[:4]

        split = pipeline.watch(split) if watch_splitter else split
        find = pipeline.watch(name="find")(lambda words: "refund" in words)
        pipeline.main(name="main")(lambda text: find(split(text)))

        def slip(text, severity, rng):
            words = text.split()
            words[int(words[-1]) % 5] += "x"
            return " ".join(words)

        texts = [f"please refund my order {number}" for number in range(60)]
        return seta.run(pipeline, texts, [slip], [1], workspace=tmp_path).advice()

    watched, unwatched = advice(True), advice(False)
    assert (watched.components, unwatched.components) == (("find", "split"), ("find",))


@pytest.mark.parametrize(
    "written",
    [
        "close(abs=0.5, rel=0.1, of='score')",
        "close(rel=0.5, name='size')",
        "cosine(at_least=0.5)",
        "probabilities(linf=0.5)",
        "levenshtein(at_most=0.5, of=fragile)",
        "box_iou(at_least=0.5)",
        "detections(iou=0.5, allow_missing=True, match_iou=0.3)",
        "masks(agreement=0.5, iou=0.7)",
        "keypoints(within=0.5, flip_idx=(1, 0))",
        "top_k(at_least=0.5, k=3, key='id')",
        "same_meaning(at_least=0.5)",
        "custom(max, at_most=0.5)",
    ],
)
def test_the_line_to_paste_keeps_a_relations_other_arguments(written):
    lines = [one.code.replace("{}", "0.5") for one in eval(f"relations.{written}").criteria]
    assert f"relations.{written}" in lines
