"""Components that disagree with themselves, in both forms: randomness is not fragility."""

import inspect
import random
import uuid
import zlib
from types import SimpleNamespace

import pytest

import seta
from seta import relations
from seta.handover import export_run

EQUAL = [relations.equal()]


def chance(*what):
    return zlib.crc32(repr(what).encode()) % 1000 / 1000


def breaks(x, name, rate):
    return x % 1 > 0 and chance(x, name) < rate


def nudge(sample, severity, rng):
    return sample + severity / 10


@pytest.fixture(params=["graph", "plain"])
def run(request, tmp_path):
    """Takes components as name=function or name=(function, relations). The last is the output."""

    def start(samples=60, options={}, **components):  # noqa: B006
        pipeline, parts = seta.Pipeline("p", source="x"), {}
        declare = pipeline.component if request.param == "graph" else pipeline.watch
        for name, given in components.items():
            function, held_to = given if isinstance(given, tuple) else (given, EQUAL)
            parts[name] = declare(name=name, relations=held_to)(function)

        def main(x):
            known = {"x": x}
            for name, part in parts.items():
                known[name] = part(*map(known.get, inspect.signature(part).parameters))
            return known[name]

        if request.param == "plain":
            pipeline.main(relations=held_to)(main)
        return seta.run(pipeline, range(samples), [nudge], [1, 2, 3], workspace=tmp_path, **options)

    return start


def unsteady(result):
    return {one.components[0]: str(one) for one in result.health() if one.check == "unsteady"}


@pytest.mark.parametrize("draw", [random.random, random.Random(0).random], ids=["global", "own"])
def test_rare_randomness_is_reported_as_that_and_not_named(run, draw):
    result = run(llm=lambda x: int(x) + (draw() < 0.05))
    advice = result.advice()
    assert (advice.verdict, advice.components) == ("noise", ())
    assert "llm disagrees with itself" in advice.headline
    assert list(unsteady(result)) == ["llm"]
    assert "retrain" not in str(advice)


def test_a_gain_is_what_a_robust_but_still_random_component_would_give(run):
    def parts(retriever_rate=0.22, llm_rate=0.02):
        return {
            "retriever": lambda x: breaks(x, "retriever", retriever_rate),
            "llm": lambda x, retriever: (
                "wrong" if retriever or breaks(x, "llm", llm_rate) else random.random() < 0.17
            ),
        }

    result = run(200, **parts())
    assert result.advice().components == ("retriever",)
    for hardened, rates in ((["retriever"], (0, 0.02)), (["retriever", "llm"], (0, 0))):
        swapped = run(200, {"replay": False}, **parts(*rates)).failure_rate("output")
        assert swapped.low < result.failure_rate("output", hardened).value < swapped.high
    assert result.causes("output").share.sum() == pytest.approx(1)


def test_a_random_component_that_is_also_fragile_is_named_with_its_noise_floor(run):
    advice = run(llm=lambda x: (breaks(x, "llm", 0.5), random.random() < 0.05)).advice()
    assert advice.components == ("llm",)
    assert "disagrees with itself" in str(advice) and "noise floor" in str(advice)


def test_a_steady_reader_of_a_random_component_has_no_errors_of_its_own(run):
    result = run(dice=lambda x: random.random() < 0.3, reader=lambda dice: not dice)
    rates = result.component_rates().loc["reader"]
    assert rates.own_rate == 0 < rates.violation_rate


def test_harmless_wobble_gets_no_credit_for_silencing_a_random_reader(run):
    result = run(embed=(lambda x: x, None), llm=lambda embed: random.random() < 0.2)
    assert not result.causes("output").share.any()
    assert result.advice().components == ()


def test_randomness_within_a_relation_that_breaks_a_reader_is_seen(run):
    result = run(
        scorer=(lambda x: 0.5 + random.uniform(-0.04, 0.01), [relations.close(abs=0.1)]),
        cutoff=lambda scorer: scorer > 0.5,
    )
    assert result.advice().components == ()
    assert list(unsteady(result)) == ["scorer"]


def test_a_component_that_remembers_is_not_named_and_hides_no_real_fault(run):
    seen = {"last": 0}

    def tracker(x):
        last, seen["last"] = seen["last"], x
        return chance(last, int(x)) < 0.2

    alone = run(tracker=tracker).advice()
    assert alone.components == () and "tracker disagrees with itself" in alone.headline
    assert "retrain" not in str(alone)
    both = run(
        tracker=tracker,
        model=lambda x: breaks(x, "model", 0.3),
        last=lambda tracker, model: (tracker, model),
    )
    assert both.advice().components == ("model",)


def message(x):
    return {"content": "yes", "id": uuid.uuid4().hex, "usage": {"total_tokens": 7}}


def response(x):
    choice = SimpleNamespace(index=0, message=SimpleNamespace(role="assistant", content="yes"))
    return SimpleNamespace(model="small", choices=[choice], created=random.random())


@pytest.mark.parametrize(
    ("llm", "field", "of"),
    [
        (message, "id", '"content"'),
        (response, "created", "lambda output: output.choices[0].message.content"),
    ],
)
def test_ids_and_times_are_reported_as_the_fields_that_differ(run, llm, field, of, tmp_path):
    result = run(8, llm=llm)
    assert f"disagrees with itself, in {field}:" in unsteady(result)["llm"]
    assert run(8, llm=(llm, [relations.equal(of=eval(of))])).advice().verdict == "nothing failed"
    stripped = seta.open_run(export_run(result, tmp_path / "stripped.seta", strip=True))
    for withheld in (stripped, run(8, {"private": True}, llm=llm)):
        assert "disagrees with itself:" in unsteady(withheld)["llm"]


def test_calls_that_come_and_go_between_clean_traces_are_seen(tmp_path):
    pipeline = seta.Pipeline("p", source="x")
    tool = pipeline.watch(name="tool", relations=EQUAL)(lambda turn: turn)

    @pipeline.main(relations=EQUAL)
    def agent(x):
        return all(tool(turn) >= 0 for turn in range(random.choice([1, 2])))

    result = seta.run(pipeline, range(60), [nudge], [1, 2], workspace=tmp_path)
    assert list(unsteady(result)) == ["agent"]
    assert result.advice().components == ()


def test_a_steady_pipeline_is_traced_again_on_few_samples(run):
    clean_calls = []

    def model(x):
        clean_calls.extend([x] * (x % 1 == 0))
        return breaks(x, "model", 0.5)

    assert not unsteady(run(100, model=model))
    assert 100 < len(clean_calls) <= 140
