"""Small seeded versions of the benchmarks behind docs/measurements/evidence.md."""

import numpy as np
import pytest

from benchmarks import interval_coverage, planted_faults


# Each seed draws a small pipeline whose winner is clear enough for few samples.
@pytest.mark.parametrize(
    ("family", "seed"),
    [
        ("wobble", 4),
        ("tight", 153),
        ("loose", 113),
        ("no relations", 19),
        ("sampling noise", 8),
        ("state", 24),
    ],
)
def test_the_default_advice_agrees_with_real_repairs(family, seed):
    [outcome] = planted_faults.trial(family, seed, 100, fresh=300, forms=["graph"])
    assert outcome["is clear"] and outcome["Right"], outcome["about"]


@pytest.mark.parametrize(("family", "seed"), [("glue", 30), ("reordering", 1)])
def test_so_it_does_in_plain_code_with_few_more_calls(family, seed):
    outcomes = list(planted_faults.trial(family, seed, 50, fresh=300))
    assert all(one["is clear"] and one["Right"] for one in outcomes), outcomes
    assert planted_faults.call_ratio(outcomes, "all calls") <= 1.5


def test_intervals_cover_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(0)
    truth = interval_coverage.estimates(interval_coverage.simulated_run(rng, 20_000, 0.9, False))
    hits = [
        estimate.low <= truth[key][0].value <= estimate.high
        for _ in range(100)
        for key, (estimate, is_flagged) in interval_coverage.estimates(
            interval_coverage.simulated_run(rng, 120, 0.9, False)
        ).items()
        if not is_flagged
    ]
    assert len(hits) > 1000
    assert 0.92 <= np.mean(hits) <= 0.98
