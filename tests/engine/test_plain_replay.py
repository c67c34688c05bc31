"""Replay of plain code: each case has a planted culprit, or the graph form's answer."""

import asyncio
import functools
import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import seta
from seta import Detection, SetaError, relations
from seta.store.header import read_header

EQUAL = [relations.equal()]
BOTH = pytest.mark.parametrize("failure", ["any", "output"])
CAT, DOG = Detection((0, 0, 10, 10), "cat"), Detection((20, 0, 30, 10), "dog")


def is_perturbed(x):
    return x % 1 > 0


def shares(run, failure):
    share = run.causes(failure).share
    return {name: round(value, 9) for name, value in share.items() if abs(value) > 1e-9}


def notes(run):
    return " ".join(read_header(run.path).meta["notes"])


@pytest.mark.parametrize(
    ("failure", "expected"), [("output", {"answer": 1}), ("any", {"answer": 0.5, "rewrite": 0.5})]
)
def test_a_rewrite_that_is_ignored_is_not_why_the_answer_changes(failure, expected, pipeline, run):
    rewrite = pipeline.watch(name="rewrite", relations=EQUAL)(lambda x: is_perturbed(x))
    answer = pipeline.watch(name="answer", relations=EQUAL)(lambda x, hint: is_perturbed(x))
    pipeline.main(name="main", relations=EQUAL)(lambda x: answer(x, rewrite(x)))
    assert shares(run(pipeline), failure) == expected


@BOTH
def test_a_planner_that_stops_early(failure, pipeline, run):
    planner = pipeline.watch(name="planner", relations=EQUAL)(
        lambda x, t: "stop" if t >= (1 if is_perturbed(x) else 3) else "go"
    )
    tool = pipeline.watch(name="tool", relations=EQUAL)(lambda t: t + 1)

    @pipeline.main(relations=EQUAL)
    def main(x):
        t = 0
        while planner(x, t) != "stop":
            t = tool(t)
        return t

    assert shares(run(pipeline), failure) == {"planner": 1}


@BOTH
@pytest.mark.parametrize("weak", ["detector", "counter"])
@pytest.mark.parametrize("state", ["declared", "forgotten", "made in main"])
def test_a_counter_over_frames(failure, weak, state, pipeline, run):
    @pipeline.watch(relations=EQUAL)
    def detector(x, frame):
        return 0 if weak == "detector" and is_perturbed(x) and frame == 1 else 1

    class Counter:
        total = 0

        @pipeline.watch(name="counter", relations=EQUAL, stateful=state == "declared")
        def count(self, light, found):
            self.total += found + (weak == "counter" and light > 0)
            return self.total

    shared = Counter()

    @pipeline.main(relations=EQUAL)
    def main(x):
        counter = Counter() if state == "made in main" else shared
        counter.total = 0
        return [counter.count(x % 1 * (frame == 2), detector(x, frame)) for frame in range(5)][-1]

    result = run(pipeline)
    assert shares(result, failure) == {weak: 1}
    assert ("stateful=True" in notes(result)) == (state != "declared")


@BOTH
def test_a_main_function_that_returns_early(failure, pipeline, run):
    part = pipeline.watch(name="part", relations=EQUAL)(lambda x: round(x - 0.1))
    pipeline.main(name="main", relations=EQUAL)(lambda x: None if is_perturbed(x) else part(x))
    assert shares(run(pipeline), failure) == {"main": 1}


def test_a_branch_on_the_sample_that_keeps_the_answer_fails_no_output(pipeline, run):
    part = pipeline.watch(name="part", relations=EQUAL)(lambda: 0)
    pipeline.main(name="main")(lambda x: part() if is_perturbed(x) else 0)
    result = run(pipeline)
    assert (shares(result, "any"), result.failure_rate("output").value) == ({"main": 1}, 0)


@BOTH
def test_a_score_in_spec_that_crosses_a_cutoff_is_its_parts_doing(failure, pipeline, run):
    score = pipeline.watch(name="score", relations=[relations.close(abs=1)])(lambda x: x % 1)
    refine = pipeline.watch(name="refine", relations=EQUAL)(lambda: 1)
    pipeline.main(name="main")(lambda x: refine() if score(x) > 0.2 else 0)
    assert shares(run(pipeline), failure) == {"score": 1}


@BOTH
def test_a_part_is_not_blamed_for_an_error_in_its_prompt(failure, pipeline, run):
    retrieve = pipeline.watch(name="retrieve", relations=EQUAL)(
        lambda x: "junk" if is_perturbed(x) else "gold"
    )
    generate = pipeline.watch(name="generate", relations=EQUAL)(lambda prompt: "gold" in prompt)
    pipeline.main(name="main")(lambda x: generate(f"{retrieve(x)} {x}"))
    result = run(pipeline)
    assert shares(result, failure) == {"retrieve": 1}
    assert set(result.calls().query("component == 'generate'").origin) == {"inherited"}


@pytest.mark.parametrize("how", ["loop", "list", "threads", "tasks"])
@pytest.mark.parametrize("weak", ["detector", "classifier", None])
def test_items_in_another_order_need_no_key(how, weak, pipeline, run):
    @pipeline.watch(relations=[relations.detections()])
    def detector(x):
        if not is_perturbed(x):
            return [CAT, DOG]
        jittered = Detection((20.1, 0, 30, 10), "dog")
        return [jittered] if weak == "detector" else [jittered, CAT]

    def label(crop):
        x, left = crop
        return "?" if weak == "classifier" and is_perturbed(x) and left > 5 else round(left)

    if how == "list":
        classifier = pipeline.watch(name="classifier", relations=EQUAL)(
            lambda crops: [label(crop) for crop in crops]
        )
    else:
        classifier = pipeline.watch(name="classifier", relations=EQUAL)(label)

    def late_if_first(position, crop):
        time.sleep(0.002 * (position == 0))
        return classifier(crop)

    async def together(crops):
        return await asyncio.gather(
            *map(functools.partial(asyncio.to_thread, late_if_first), [0, 1], crops)
        )

    @pipeline.main(relations=EQUAL)
    def main(x):
        found = detector(x)
        crops = [(x, one.box[0]) for one in found]
        if how == "threads":
            with ThreadPoolExecutor(2) as pool:
                labels = list(pool.map(late_if_first, [0, 1], crops))
        elif how == "tasks":
            labels = asyncio.run(together(crops))
        else:
            labels = classifier(crops) if how == "list" else map(classifier, crops)
        return {one.label: name for one, name in zip(found, labels, strict=True)}

    result = run(pipeline)
    for failure in ("any", "output"):
        assert shares(result, failure) == ({weak: 1} if weak else {})


@pytest.mark.parametrize("weak", ["tool", "agent"])
def test_a_part_inside_another_and_recursion(weak, pipeline, run):
    tool = pipeline.watch(name="tool", relations=EQUAL)(
        lambda x, depth: depth + (weak == "tool" and is_perturbed(x) and depth == 1)
    )

    @pipeline.watch(relations=EQUAL)
    def agent(x, depth):
        if depth == 3 or (weak == "agent" and is_perturbed(x) and depth == 2):
            return 0
        return tool(x, depth) + agent(x, depth + 1)

    pipeline.main(name="main")(lambda x: agent(x, 0))
    result = run(pipeline)
    assert shares(result, "any") == shares(result, "output") == {weak: 1}


@pytest.mark.parametrize("weak", ["fill", "double"])
@pytest.mark.parametrize("style", ["in place", "returns the state", "returns a new state"])
def test_a_state_that_also_holds_the_sample(weak, style, pipeline, run):
    @pipeline.watch
    def fill(state):
        state = dict(state) if style == "returns a new state" else state
        state["n"] = 2 + (weak == "fill" and is_perturbed(state["x"][0]))
        return None if style == "in place" else state

    @pipeline.watch
    def double(state):
        return 2 * state["n"] + (weak == "double" and is_perturbed(state["x"][0]))

    @pipeline.main
    def main(x):
        state = {"x": [x]}
        return double(fill(state) or state)

    assert shares(run(pipeline), "output") == {weak: 1}


@pytest.mark.parametrize("cache", ["functools", "functools further out"])
@pytest.mark.parametrize("weak", ["lookup", "reader"])
def test_a_cache_round_a_part_neither_hides_it_nor_keeps_replayed_answers(
    cache, weak, pipeline, run
):
    lookup = pipeline.watch(name="lookup", relations=EQUAL)(lambda key: key)
    reader = pipeline.watch(name="reader", relations=EQUAL)(
        lambda x, found: found + (weak == "reader" and is_perturbed(x))
    )
    cached = {
        "functools": functools.cache(lookup),
        "functools further out": functools.cache(lambda key: lookup(key)),
    }[cache]
    pipeline.main(name="main")(lambda x: reader(x, cached(weak == "lookup" and is_perturbed(x))))
    assert shares(run(pipeline), "any") == {weak: 1}
    assert (cached(False), cached(True)) == (False, True)


def test_a_dict_that_hides_calls_stops_the_run_and_keeps_its_entries(pipeline, run):
    lookup, seen = pipeline.watch(name="lookup")(lambda key: str(key)), {"mine": 1}
    pipeline.main(name="main")(lambda x: seen[x] if x in seen else seen.setdefault(x, lookup(x)))
    with pytest.raises(SetaError, match=r"hides calls of 'lookup'.*holds the cache"):
        run(pipeline)
    assert seen.pop("mine") and seen and all(seen[key] == str(key) for key in seen)


def test_a_cache_on_disk_is_refused_with_its_remedy(pipeline, run, tmp_path):
    lookup = pipeline.watch(name="lookup")(lambda key: str(key))

    @pipeline.main
    def main(x):
        file = tmp_path / f"{x}.txt"
        if not file.exists():
            file.write_text(lookup(x))
        return file.read_text()

    with pytest.raises(SetaError, match=r"hides calls of 'lookup'.*holds the cache"):
        run(pipeline)


def test_a_model_that_is_warmed_up_once_is_no_cache(pipeline, run):
    part, warm = pipeline.watch(name="part")(lambda x: round(x - 0.1)), []

    @pipeline.main
    def main(x):
        if not warm:
            warm.append(part(0))
        return part(x)

    result = run(pipeline)
    assert result.failure_rate().value == 0
    assert "unsteady" not in {finding.check for finding in result.health()}


def test_a_part_that_reads_the_sample_from_elsewhere_is_not_reused(pipeline, run):
    held = {}
    predict = pipeline.watch(name="predict", relations=EQUAL)(lambda: is_perturbed(held["x"]))

    @pipeline.main
    def main(x):
        held["x"] = x
        return predict()

    result = run(pipeline)
    assert (result.failure_rate().value, shares(result, "output")) == (1, {"predict": 1})


def test_two_models_of_one_class_are_different_inputs(pipeline, run):
    @dataclass
    class Model:
        answer: int

        def __call__(self):
            return self.answer

    models = [Model(1), Model(2)]
    choose = pipeline.watch(name="choose", relations=EQUAL)(lambda x: int(is_perturbed(x)))
    ask = pipeline.watch(name="ask", relations=EQUAL)(lambda model: model())
    pipeline.main(name="main")(lambda x: ask(models[choose(x)]))
    result = run(pipeline)
    assert (result.failure_rate("output").value, shares(result, "output")) == (1, {"choose": 1})


def test_equal_calls_are_drawn_apart_and_reuse_does_not_shift_the_stream(pipeline, run):
    draw = pipeline.watch(name="draw", relations=[relations.close(abs=1)])(lambda: random.random())
    weak, answers = pipeline.watch(name="weak")(lambda x: is_perturbed(x)), []

    @pipeline.main
    def main(x):
        answers.append((x, draw(), draw(), random.random()))
        return weak(x)

    assert shares(run(pipeline, [1]), "output") == {"weak": 1}
    perturbed = {one for one in answers if one[0] == 1.5}
    assert len(perturbed) == 1 < sum(one[0] == 1.5 for one in answers)
    assert len(set(perturbed.pop())) == 4


def test_a_prompt_with_a_random_id_is_still_hardened(pipeline, run):
    ask = pipeline.watch(name="ask", relations=EQUAL)(lambda x, request_id: is_perturbed(x))
    pipeline.main(name="main")(lambda x: ask(x, uuid.uuid4().hex))
    assert shares(run(pipeline), "output") == {"ask": 1}


@BOTH
def test_a_part_that_raises_or_hangs(failure, pipeline, run):
    parse = pipeline.watch(name="parse", relations=EQUAL)(lambda x: range(9)[x])
    wait = pipeline.watch(name="wait", relations=EQUAL)(
        lambda x: threading.Event().wait(9) if x == 2.5 else True
    )
    pipeline.main(name="main", timeout=0.3)(lambda x: wait(x) and (parse(x) if x < 2 else 0))
    assert shares(run(pipeline, [1, 2]), failure) == {"parse": 0.5, "wait": 0.5}


@pytest.mark.parametrize("weak", ["detector", "classifier"])
def test_boxes_follow_a_flip_through_the_shadow(weak, tmp_path):
    pipeline = seta.Pipeline("flipped")

    def is_flipped(image):
        return image[0, -1, 2] == 9

    @pipeline.watch(relations=[relations.detections()])
    def detector(image):
        columns = np.flatnonzero(image[..., 0].any(axis=0))
        left = 0 if weak == "detector" and is_flipped(image) else int(columns[0])
        return [Detection((left, 4, left + len(columns), 12), "thing")]

    @pipeline.watch(relations=EQUAL, key=lambda found: found)
    def classifier(image, found):
        lit = bool(image[4:12, int(found.box[0]) : int(found.box[2]), 0].all())
        return lit and not (weak == "classifier" and is_flipped(image))

    pipeline.main(name="main")(lambda image: [classifier(image, one) for one in detector(image)])
    image = np.zeros((32, 48, 3), np.uint8)
    image[4:12, 6:14, 0], image[0, 0, 2] = 255, 9
    result = seta.run(pipeline, [image], ["flip"], [1], workspace=tmp_path)
    assert shares(result, "any") == shares(result, "output") == {weak: 1}


def test_a_reader_of_differences_in_spec_is_told_apart(pipeline, run):
    embed = pipeline.watch(name="embed", relations=[relations.close(abs=1)])(lambda x: x)
    head = pipeline.watch(name="head", relations=EQUAL)(lambda vector: is_perturbed(vector))
    pipeline.main(name="main")(lambda x: head(embed(x)))
    advice = run(pipeline, list(range(40))).advice("output")
    assert advice.components == ("head",)
    assert "embed" in str(advice)


def test_without_replay_the_main_function_is_not_run_for_each_world(pipeline, run):
    part, runs = pipeline.watch(name="part", relations=EQUAL)(lambda x: x), []
    pipeline.main(name="main")(lambda x: (runs.append(x), part(x))[1])
    result = run(pipeline, list(range(20)), replay=False)
    assert sum(map(is_perturbed, runs)) == 20
    with pytest.raises(SetaError, match="without replay"):
        result.causes()


@BOTH
def test_a_part_that_the_code_gives_up_waiting_for(failure, pipeline, run):
    @pipeline.watch(relations=EQUAL)
    async def ask(x):
        if is_perturbed(x):
            await asyncio.Event().wait()
        return "answer"

    @pipeline.main
    async def main(x):
        try:
            return await asyncio.wait_for(ask(x), 0.05)
        except TimeoutError:
            return "sorry"

    assert shares(run(pipeline, [1]), failure) == {"ask": 1}


@pytest.mark.parametrize("weak", ["fill", "total"])
@pytest.mark.parametrize("change", ["a column", "a row"])
def test_a_table_that_is_filled_in_place(change, weak, pipeline, run):
    @pipeline.watch
    def fill(x, table):
        value = 2.0 + (weak == "fill" and is_perturbed(x))
        if change == "a column":
            table["n"] = value
        else:
            table.loc[1] = value

    total = pipeline.watch(name="total")(
        lambda x, table: table.iloc[-1, -1] + (weak == "total" and is_perturbed(x))
    )

    @pipeline.main
    def main(x):
        table = pd.DataFrame({"x": [x if change == "a column" else 0.0]})
        fill(x, table)
        return total(x, table)

    assert shares(run(pipeline), "output") == {weak: 1}


def test_positions_from_a_feature_map_are_not_scored_under_a_flip(tmp_path):
    pipeline = seta.Pipeline("features")
    backbone = pipeline.watch(name="backbone")(lambda image: image[::2, ::2, 0] / 255)

    @pipeline.watch(relations=[relations.detections()])
    def head(features):
        left = 2 * int(features.any(axis=0).argmax())
        return [Detection((left, 4, left + 8, 12), "thing")]

    pipeline.main(name="main")(lambda image: len(head(backbone(image))))
    image = np.zeros((32, 48, 3), np.uint8)
    image[4:12, 6:14] = 255
    pairs = seta.run(pipeline, [image], ["flip", "brightness"], [1], workspace=tmp_path).pairs()
    [reason] = pairs.query("status != 'scored'").reason
    assert "feature map of 'backbone'" in reason
