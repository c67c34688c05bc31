import asyncio
import os
import threading
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

import seta
from seta import relations
from seta.execution.retries import asked_wait
from tests.engine.random_graphs import as_pipeline, random_graph

EQUAL = [relations.equal()]


@pytest.fixture
def pipeline():
    """Named apart, since another test's cache round a part would make these calls take turns."""
    return seta.Pipeline("in flight", source="x")


class TooMany(Exception):
    response = SimpleNamespace(status_code=429, headers={"retry-after-ms": "1"})


class Service:
    """Refuses whatever is beyond its capacity."""

    def __init__(self, capacity=99):
        self.capacity, self.now, self.most, self.refused = capacity, 0, 0, 0
        self.asked, self.lock = [], threading.Lock()

    def __call__(self, x):
        with self.lock:
            if self.now >= self.capacity:
                self.refused += 1
                raise TooMany
            self.now += 1
            self.most = max(self.most, self.now)
            self.asked.append(x)
        time.sleep(0.01)
        with self.lock:
            self.now -= 1
        return x % 1 > 0


def declared(pipeline, form, function):
    if form == "graph":
        pipeline.component(name="part", relations=EQUAL)(lambda x: function(x))
    else:
        part = pipeline.watch(name="part", relations=EQUAL)(lambda x: function(x))
        pipeline.main(name="main")(lambda x: part(x))


@pytest.mark.parametrize("form", ["graph", "plain"])
@pytest.mark.parametrize("is_async", [False, True])
def test_calls_overlap_up_to_the_limit(form, is_async, pipeline, run):
    service, four_at_once, first, waited = Service(), threading.Barrier(4), {}, []

    def call(x):
        # Plain code is alone until its first pair has been checked for hidden state.
        if x % 1 == 0 and int(x) != first.setdefault("sample", x) and len(waited) < 4:
            waited.append(x)
            four_at_once.wait(5)
        return service(x)

    declared(pipeline, form, (lambda x: asyncio.to_thread(call, x)) if is_async else call)
    result = run(pipeline, list(range(12)), concurrency=4)
    assert result.set_aside().empty
    assert (service.most, result.causes().share["part"]) == (4, 1)


@pytest.mark.parametrize("seed", range(6))
def test_the_verdicts_are_those_of_one_call_at_a_time(seed, tmp_path):
    samples = [seta.Sample((index, 0), id=str(index), meta={"id": index}) for index in range(4)]

    def degrade(sample, severity, rng):
        return sample[0], severity

    one, many = (
        seta.run(
            as_pipeline(random_graph(seed)), samples, [degrade], workspace=tmp_path, concurrency=n
        )
        for n in (1, 8)
    )
    assert one.calls().drop(columns="seconds").equals(many.calls().drop(columns="seconds"))
    assert one.causes().equals(many.causes())


def test_the_calls_of_one_fan_out_overlap_and_none_is_made_twice(pipeline, run):
    service = Service()
    pipeline.component(name="items")(lambda x: list(range(6)))
    pipeline.component(name="each", for_each="items")(lambda items: service(items))
    run(pipeline, [1], severities=[1, 2], concurrency=8, repeats=2)
    assert service.most > 1
    # Two repeats, and the second trace that looks for what varies.
    assert len(service.asked) == 3 * 6


@pytest.mark.parametrize("form", ["graph", "plain"])
def test_a_service_that_answers_429_is_eased_off_and_blames_nobody(form, pipeline, run):
    service = Service(capacity=2)
    declared(pipeline, form, lambda x: service(x) and False)
    result = run(pipeline, list(range(60)), concurrency=16)
    assert (set(result.pairs().status), result.failure_rate().value) == ({"scored"}, 0)
    assert 0 < service.refused < len(service.asked)


def test_the_budget_is_exact(pipeline, run):
    service = Service()
    declared(pipeline, "graph", service)
    result = run(pipeline, list(range(99)), concurrency=8, max_calls=70)
    assert (result.status, len(service.asked)) == ("stopped", 70)
    assert len(result.pairs()) > 20


def test_a_call_that_hangs_is_left_behind(pipeline, run):
    declared(pipeline, "graph", lambda x: threading.Event().wait(30) if x == 2.5 else 0)
    statuses = run(pipeline, concurrency=4, timeout=1).calls().status
    assert sorted(statuses) == ["ok", "ok", "timed out"]


def test_a_call_that_kills_its_worker_is_found_among_the_others(pipeline, run):
    declared(pipeline, "graph", lambda x: os._exit(3) if x == 2.5 else 0)
    statuses = run(pipeline, concurrency=4, workers=2).calls().status
    assert sorted(statuses) == ["exited", "ok", "ok"]


def test_a_stateful_part_has_the_main_function_to_itself(pipeline, run):
    service = Service()
    part = pipeline.watch(name="part", stateful=True)(lambda x: service(x))
    pipeline.main(name="main")(lambda x: part(x))
    run(pipeline, list(range(8)), concurrency=8)
    assert service.most == 1


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"retry-after": "7", "Retry-After-Ms": "1500"}, 1.5),
        ({"Retry-After": formatdate(1030, usegmt=True)}, 30),
        ({"Retry-After": "soon"}, 0),
        (None, 0),
    ],
)
def test_a_service_is_given_the_time_that_it_asks_for(headers, seconds, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000)
    assert asked_wait(SimpleNamespace(headers=headers)) == seconds


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_judge_is_asked_once_for_each_distinct_difference(concurrency, pipeline, run):
    asked = []

    def same_meaning(clean, perturbed):
        asked.append((clean, perturbed))
        if len(asked) == 1:
            raise ConnectionError
        time.sleep(0.01)
        return 0.9 if clean == 0 else 0.1

    judge = relations.judge(same_meaning, at_least=0.5, retry_on=ConnectionError)
    pipeline.component(name="part", relations=[judge])(lambda x: x % 3 if x < 6 else 9)
    result = run(pipeline, list(range(9)), concurrency=concurrency)
    assert sorted(asked[1:]) == [(0, 0.5), (1, 1.5), (2, 2.5)]
    assert result.pairs().failed.sum() == 4


def test_a_judge_counts_against_the_budget(pipeline, run):
    calls = []
    judge = relations.judge(lambda clean, perturbed: calls.append("judge") is None)
    pipeline.component(name="part", relations=[judge])(lambda x: calls.append("part") or x)
    assert run(pipeline, list(range(20)), max_calls=17).status == "stopped"
    assert (len(calls), "judge" in calls) == (17, True)
