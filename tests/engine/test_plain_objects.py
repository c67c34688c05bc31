"""Methods that return nothing and leave their work on their object."""

import pytest

from seta import relations
from seta.usercode.introspection import never_returns_a_value
from tests.engine.test_plain_replay import BOTH, EQUAL, is_perturbed, notes, shares


class Segmenter:
    """Used as Segment Anything's predictor is."""

    def __init__(self, fragile):
        self.fragile, self.features, self.image = fragile, None, None

    def set_image(self, x):
        self.features = int(self.fragile == "set_image" and is_perturbed(x))

    def predict(self, x):
        return self.features, self.fragile == "predict" and is_perturbed(x)


class Tracker:
    """Used as Deep SORT is: the tracks are read from it, and it changes them in place."""

    def __init__(self, fragile):
        self.fragile, self.tracks = fragile, []

    def reset(self):
        self.tracks.clear()

    def update(self, found, frame):
        if not (self.fragile == "update" and is_perturbed(frame)):
            self.tracks.extend(found)


def segmenting(pipeline, fragile):
    segmenter = Segmenter(fragile)
    pipeline.watch_attribute(segmenter, "set_image")
    pipeline.watch_attribute(segmenter, "predict")

    @pipeline.main
    def main(x):
        segmenter.set_image(x)
        return segmenter.predict(0 if fragile == "set_image" else x)

    return pipeline


@BOTH
@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize("fragile", ["set_image", "predict"])
def test_work_left_for_another_method_is_the_first_ones(
    fragile, concurrency, failure, pipeline, run
):
    result = run(segmenting(pipeline, fragile), range(12), concurrency=concurrency)
    assert result.failure_rate(failure).value == 1
    assert shares(result, failure) == {fragile: 1}
    assert "set_image" not in notes(result)


def test_a_later_run_does_not_reuse_a_method_that_reads_such_work(pipeline, run):
    first = run(segmenting(pipeline, "set_image"))
    assert shares(run(pipeline, reuse=first), "output") == {"set_image": 1}


@BOTH
@pytest.mark.parametrize("stateful", [True, False])
@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("fragile", ["detect", "update"])
def test_work_that_the_main_function_reads_from_an_object(
    fragile, is_new, stateful, failure, pipeline, run
):
    lasting = Tracker(fragile)
    pipeline.watch_attribute(Tracker, "update", stateful=stateful)

    @pipeline.watch
    def detect(frame):
        return [] if fragile == "detect" and is_perturbed(frame) and frame % 100 < 10 else ["car"]

    @pipeline.main
    def main(x):
        tracker = Tracker(fragile) if is_new else lasting
        tracker.reset()
        for frame in (x + 90, x + 100, x + 110):
            tracker.update(detect(frame), frame)
        return len(tracker.tracks)

    assert shares(run(pipeline), failure) == {fragile: 1}


def test_relations_judge_what_was_left(pipeline, run):
    segmenter = Segmenter("set_image")
    tolerant = [relations.close(abs=1, of="features")]
    pipeline.watch_attribute(segmenter, "set_image", relations=tolerant)
    pipeline.main(name="main", relations=EQUAL)(lambda x: segmenter.set_image(x))
    assert run(pipeline).failure_rate("any").value == 0


def test_a_method_that_finds_nothing_is_not_judged_by_its_bookkeeping(pipeline, run):
    class Finder:
        calls = 0

        def find(self, x):
            self.calls += 1
            return "face" if x > 100 else None

    finder = Finder()
    pipeline.watch_attribute(finder, "find", relations=EQUAL)
    pipeline.main(name="main", relations=EQUAL)(lambda x: finder.find(x))
    assert run(pipeline).failure_rate("any").value == 0


def test_which_functions_never_return_a_value():
    def early(x):
        if x:
            return
        print(x)

    async def waiting(x):
        await x

    def streaming(x):
        yield x

    assert all(map(never_returns_a_value, [early, waiting, Segmenter("").set_image]))
    giving = [streaming, len, lambda x: x if x else None, lambda x: x or None, lambda: 0]
    assert not any(map(never_returns_a_value, giving))
