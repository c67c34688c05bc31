"""Relays, hidden channels and free text: the advice never names only an innocent part."""

import inspect
import random
import re
import uuid
import zlib

import numpy as np
import pytest

import seta
from seta import relations
from tests.engine.test_unsteady_components import breaks, nudge

EQUAL = [relations.equal()]


def weak(x):
    return breaks(x, "weak", 0.3)


def run_parts(form, parts, tmp_path, answer=None):
    """`parts` are name=function or name=(function, relations). `answer` is the main function's."""
    pipeline, made = seta.Pipeline("p", source="x"), {}
    for name, given in parts.items():
        function, held_to = given if isinstance(given, tuple) else (given, None)
        declare = pipeline.component if form == "graph" else pipeline.watch
        made[name] = declare(name=name, relations=held_to)(function)

    def main(x):
        known = {"x": x}
        for name, part in made.items():
            known[name] = part(*map(known.get, inspect.signature(part).parameters))
        return answer(known[name]) if answer else known[name]

    if form == "plain":
        pipeline.main(main)
    return seta.run(pipeline, range(60), [nudge], [1, 2], workspace=tmp_path)


@pytest.fixture(params=["graph", "plain"])
def run(request, tmp_path):
    return lambda **parts: run_parts(request.param, parts, tmp_path)


def test_a_chain_of_relays_is_one_stretch_that_starts_where_the_answer_turns(run):
    result = run(
        resize=lambda x: np.array([x]),
        double=lambda resize: 2 * resize,
        classify=lambda double: weak(float(double[0]) / 2),
    )
    advice = result.advice()
    assert (advice.verdict, advice.components) == ("between", ("classify", "double", "resize"))
    assert advice.headline.startswith("The answer turns at classify. Before it, resize and double")
    assert len(re.findall(r"\.( |$)", advice.summary)) == 3
    stretch = result.causes("output").stretch.dropna()
    assert stretch.to_dict() == dict.fromkeys(advice.components, "resize → double → classify")


def test_a_relation_on_the_relay_settles_it(run):
    resize = (lambda x: x, [relations.close(abs=0.5)])
    advice = run(resize=resize, classify=lambda resize: weak(resize)).advice()
    assert (advice.verdict, advice.components) == ("fix", ("classify",))


def test_a_model_whose_reader_sees_the_sample_too_is_named_alone(run):
    """It is out of spec on most pairs, as a detector under a tight relation is."""
    detect = (lambda x: (weak(x), x), EQUAL)
    advice = run(detect=detect, read=lambda x, detect: detect[0]).advice("output")
    assert (advice.verdict, advice.components) == ("fix", ("detect",))


def test_so_is_one_with_no_relation_whose_whole_output_wobbles(run):
    def read(x, detect):
        return {"text": detect > 1000, "seconds": uuid.uuid4().hex}

    parts = {"detect": lambda x: x + 1000 * weak(x), "read": read}
    advice = run(**parts, answer=lambda read: read["text"]).advice()
    assert (advice.verdict, advice.components) == ("fix", ("detect",))


def test_a_reader_that_is_handed_the_sample_and_ignores_it_is_named_with_its_relay(run):
    advice = run(rewrite=lambda x: [x], search=lambda x, rewrite: weak(rewrite[0])).advice()
    assert (advice.verdict, advice.components) == ("between", ("search", "rewrite"))


def test_a_reader_with_a_time_in_its_output_is_still_where_the_answer_turns(tmp_path):
    def classify(resize):
        return {"label": weak(resize[0]), "seconds": uuid.uuid4().hex}

    parts = {"resize": lambda x: [x], "classify": classify}
    advice = run_parts("plain", parts, tmp_path, lambda found: found["label"]).advice()
    assert advice.components == ("classify", "resize")


@pytest.mark.parametrize("reads", ["one field", "all of it"])
def test_a_weak_part_that_hands_its_input_on_too_is_where_the_answer_turns(reads, tmp_path):
    parts = {
        "split": lambda x: [x],
        "extract": lambda split: {"words": split, "topic": weak(split[0]), "language": "en"},
    }
    parts |= {"route": lambda extract: extract["topic"]} if reads == "all of it" else {}
    answer = None if reads == "all of it" else lambda found: found["topic"]
    assert run_parts("plain", parts, tmp_path, answer).advice().components == ("extract", "split")


def test_a_model_that_differs_only_where_the_answer_does_is_named_alone(run):
    advice = run(model=lambda x: weak(x), rule=lambda model: not model).advice()
    assert (advice.verdict, advice.components) == ("fix", ("model",))


def test_an_upload_that_returns_a_job_is_named_with_its_reader(run):
    jobs = {}

    def upload(x):
        jobs[job := uuid.uuid4().hex] = x
        return {"job": job, "language": "en"}

    advice = run(upload=upload, route=lambda upload: weak(jobs[upload["job"]])).advice()
    assert (advice.verdict, advice.components) == ("between", ("route", "upload"))


def test_a_wobbling_score_that_nobody_reads_makes_no_relay(tmp_path):
    parts = {"model": lambda x: {"label": weak(x), "score": x}}
    advice = run_parts("plain", parts, tmp_path, lambda found: found["label"]).advice()
    assert (advice.verdict, advice.components) == ("fix", ("model",))


def test_a_relay_before_an_unwatched_model_is_named_with_the_main_function(tmp_path):
    result = run_parts("plain", {"resize": lambda x: [x]}, tmp_path, lambda found: weak(found[0]))
    assert result.advice().components == ("main", "resize")


@pytest.mark.parametrize("reader", ["no arguments", "the sample too", "the main function"])
def test_the_reader_of_work_left_elsewhere_is_named_with_its_writer(reader, tmp_path):
    left = {}
    parts = {"other": lambda x: int(x), "parse": lambda x: left.update(found=weak(x)) or True}
    routes = {"no arguments": lambda: left["found"], "the sample too": lambda x: left["found"]}
    parts |= {"route": routes[reader]} if reader in routes else {}
    answer = None if reader in routes else lambda _: left["found"]
    advice = run_parts("plain", parts, tmp_path, answer).advice()
    assert advice.components == ("route" if reader in routes else "main", "parse")
    assert "reads something that its arguments do not show" in advice.headline


def worded(x):
    wording = random.Random(zlib.crc32(repr(x).encode()))
    return f"{wording.choice(['It is', 'That is', 'I say'])} fine{'!' * wording.randrange(9)}"


def test_free_text_with_no_relation_gets_the_line_to_add(run):
    advice = run(llm=lambda x: {"text": worded(x), "model": "small"}).advice()
    assert (advice.verdict, advice.components, advice.leaders) == ("undecided", (), ())
    assert "relations=[seta.relations.same_meaning()]" in advice.summary


def test_free_text_that_is_held_to_a_relation_has_a_culprit(tmp_path):
    advice = run_parts("graph", {"llm": (worded, EQUAL)}, tmp_path).advice()
    assert advice.components == ("llm",)


def test_a_loose_relation_is_seen_after_the_sixteenth_part(tmp_path):
    parts = {f"part{index}": lambda x: 0 for index in range(17)}
    parts |= {"score": (lambda x: x, [relations.close(abs=1)]), "cut": lambda score: weak(score)}
    assert run_parts("plain", parts, tmp_path).advice().alternatives == ("score",)


def test_every_percentage_in_the_advice_is_one_that_the_run_returns(run):
    result = run(
        first=(lambda x: breaks(x, "first", 0.4), EQUAL),
        second=(lambda x, first: first + 2 * breaks(x, "second", 0.15), EQUAL),
    )
    sets = [(), ["first"], ["second"], ["first", "second"]]
    rates = [result.failure_rate(failure, some) for failure in ("any", "output") for some in sets]
    known = {round(100 * value) for rate in rates for value in (rate.value, rate.low, rate.high)}
    known |= {round(100 * share) for share in result.failure_groups(result.advice().failure).share}
    said = {round(float(number)) for number in re.findall(r"([\d.]+)%", str(result.advice()))}
    assert len(said) > 3 and said - {95} <= known
