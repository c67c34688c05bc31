"""How many calls are made, and how: replay's economy, batches, retries and budgets."""

import asyncio
from collections import Counter

import numpy as np
import pytest
import torch

import seta
from seta import SetaError, relations
from seta.tracing import replay

EQUAL = [relations.equal()]


@pytest.fixture(autouse=True)
def no_steadiness_check(monkeypatch):
    """It repeats the clean calls of a few samples on purpose."""
    monkeypatch.setattr("seta.execution.task_packer._STEADINESS_CHECKS", 0)
    monkeypatch.setattr("seta.execution.checks._SAMPLES_EACH", 0)
    monkeypatch.setattr("seta.execution.checks.Checks.is_due", lambda *_: False)


def by_severity(sample, severity, rng):
    return sample + severity / 10


def chain(calls, batch=None):
    """a → b, which fans out to c; all three are fragile in their own ways."""
    pipeline = seta.Pipeline("chain", source="x")

    def add(name, function, **options):
        def logged(**inputs):
            ordered = [inputs[name] for name in sorted(inputs)]
            columns = ordered if batch else [[value] for value in ordered]
            rows = list(zip(*columns, strict=True))
            calls.append((name, rows))
            outputs = [function(*row) for row in rows]
            return outputs if batch else outputs[0]

        logged.__wrapped__ = function
        pipeline.component(name=name, relations=EQUAL, batch=batch, **options)(logged)

    add("a", lambda x: round(x))
    add("b", lambda a, x: [a, int(x + 0.7) + 1000])
    add("c", lambda b, x: b + int(x + 0.8), for_each="b")
    return pipeline


def flat(calls):
    return Counter((name, row) for name, rows in calls for row in rows)


def test_no_call_is_made_twice_and_a_source_only_component_never_reruns(run):
    calls = []
    result = run(chain(calls), [1, 5, 9], [by_severity], [1, 2, 3, 4, 5])
    assert result.failure_rate().value == 0.8
    assert max(flat(calls).values()) == 1
    assert sum(name == "a" for name, _ in calls) == 3 * (1 + 5)


def test_a_pair_with_no_violation_costs_no_replay(run):
    with_replay, without = [], []
    run(chain(with_replay), perturbations=[by_severity])
    result = run(chain(without), perturbations=[by_severity], replay=False)
    assert flat(with_replay) == flat(without)
    with pytest.raises(SetaError, match="without replay"):
        result.causes()


def test_batches_fill_across_samples_conditions_and_items_with_the_same_results(run):
    single, batched = [], []
    arguments = list(range(0, 64, 4)), [by_severity], [3, 5]
    expected, result = run(chain(single), *arguments), run(chain(batched, batch=8), *arguments)
    assert flat(batched) == flat(single)
    assert max(len(rows) for _, rows in batched) == 8
    assert len(batched) < len(single) / 4
    assert result.causes().equals(expected.causes())
    assert result.calls().drop(columns="seconds").equals(expected.calls().drop(columns="seconds"))


def test_one_bad_input_does_not_fail_its_batch(pipeline, run):
    pipeline.component(name="model", relations=[lambda a, b: True], batch=8)(
        lambda x: [1 / (value - 2.5) for value in x]
    )
    assert list(run(pipeline, [1, 2, 3, 4]).calls().status) == ["ok", "raised", "ok", "ok"]


def test_a_batch_of_the_wrong_length_is_a_mistake_in_the_definition(pipeline, run):
    pipeline.component(name="model", relations=EQUAL, batch=8)(lambda x: x[:1])
    with pytest.raises(SetaError, match="'model' takes batches"):
        run(pipeline)


@pytest.mark.parametrize(
    "error", [TimeoutError(), MemoryError(), RuntimeError("CUDA out of memory")]
)
def test_errors_that_are_not_the_models_are_retried_then_redone_on_resume(
    error, pipeline, run, monkeypatch
):
    waits, tries, is_down = [], Counter(), [True]
    monkeypatch.setattr("seta.execution.retries.time.sleep", waits.append)

    @pipeline.component(relations=EQUAL, retry_on=TimeoutError)
    def model(x):
        tries[x] += 1
        if (x == 1.1 and tries[x] == 1) or (x == 2.1 and is_down[0]):
            raise error
        return int(x)

    result = run(pipeline, [1, 2], [by_severity])
    assert list(result.pairs().status) == ["scored", "unscored"]
    assert sorted(waits) == pytest.approx([0.1, 0.1, 0.3, 0.9])
    assert result.failure_rate().value == 0
    is_down[0], [seconds] = False, result.calls().seconds
    seta.resume(result, pipeline, [1, 2], [by_severity])
    assert list(result.pairs().status) == ["scored", "scored"]
    # The scored pair stays as it was; its call was only made again to check the model.
    assert (result.calls().seconds[0], tries[1.1]) == (seconds, 3)


def test_a_budget_is_never_exceeded_and_resumes_to_the_whole_result(run):
    calls, arguments = [], (list(range(0, 40, 4)), [by_severity], [3, 5])
    pipeline = chain(calls)
    result = run(pipeline, *arguments, max_calls=40)
    assert (result.status, len(calls)) == ("stopped", 40)
    assert 0 < len(result.pairs()) < 20
    seta.resume(result, pipeline, *arguments, max_calls=10_000)
    assert result.status == "finished"
    assert result.causes().equals(run(pipeline, *arguments).causes())


def test_past_the_limit_on_branches_orders_are_sampled_and_it_is_said(pipeline, run, monkeypatch):
    monkeypatch.setattr(replay, "MOST_BRANCHES", 8)
    for index in range(6):
        pipeline.component(name=f"m{index}", relations=EQUAL)(lambda x: x)
    pipeline.component(name="steady", relations=EQUAL)(lambda x: 0)
    result = run(pipeline, list(range(10)))
    shares = result.causes().share
    assert shares.sum() == pytest.approx(1)
    assert list(shares) == pytest.approx([1 / 6] * 6 + [0], abs=0.05)
    assert shares["steady"] == 0
    assert result.failure_rate(hardened=shares.index[:6]).value == 0
    assert "sampled replay" in [finding.check for finding in result.health()]
    assert result.advice().components == tuple(shares.index[:6])


def test_a_hanging_call_is_interrupted_in_the_callers_process(pipeline, run):
    @pipeline.component(relations=EQUAL, timeout=0.2)
    def model(x):
        while x == 1.5:
            pass

    assert list(run(pipeline, [1, 2]).calls().status) == ["timed out", "ok"]


def test_a_budget_too_small_for_one_pair_says_so(pipeline, run):
    pipeline.component(name="many", relations=EQUAL)(lambda x: list(range(12)))
    pipeline.component(name="each", for_each="many", relations=EQUAL)(lambda x, many: many)
    assert "a larger budget" in run(pipeline, max_calls=20).health()[0].remedy


def test_pairs_lost_in_replay_never_read_as_nothing_failed(pipeline, run):
    pipeline.component(name="a", relations=EQUAL)(lambda x: x == 1.5)
    # Its relation raises on None, which it gives only once `a` is hardened.
    pipeline.component(name="b", relations=[lambda clean, perturbed: perturbed > 0])(
        lambda x, a: None if x == 1.5 and not a else 1
    )
    result = run(pipeline)
    assert result.advice().verdict == "undecided"
    assert "1 pair with a violation" in str(result.advice())
    assert result.health()[0].check == "replay error"


def test_a_cancelled_coroutine_is_the_components_failure(pipeline, run):
    @pipeline.component(relations=EQUAL)
    def remote(x):
        if x % 1:
            raise asyncio.CancelledError

    assert set(run(pipeline).calls().status) == {"raised"}


def test_a_sparse_tensor_is_an_output_like_any_other(pipeline, run):
    pipeline.component(name="terms", relations=EQUAL)(lambda x: torch.tensor([x > 3]).to_sparse())
    assert run(pipeline).pairs().failed.tolist() == [False, False, True]


@pytest.mark.parametrize("changed", ["label", "meta"])
def test_resuming_with_other_labels_or_meta_is_refused(changed, pipeline, run):
    def samples(**fields):
        meta = {"kit": object(), "mask": np.zeros((99, 99))}
        return [seta.Sample(1, id="one", **{"label": "a", "meta": meta} | fields)]

    pipeline.component(name="model", relations=EQUAL)(lambda x: x)
    first = samples()
    other = {"label": "b", "meta": {"kit": object(), "mask": np.ones((99, 99))}}[changed]
    result = run(pipeline, first, [by_severity])
    with pytest.raises(SetaError, match=f"the {changed} of one"):
        seta.resume(result, pipeline, samples(**{changed: other}), [by_severity], [2])
    assert len(seta.resume(result, pipeline, samples(), [by_severity], [2]).pairs()) == 2
