"""How many of 1,000 samples `until_settled` needs for a clear winner, and whether it is right.

    OMP_NUM_THREADS=1 python benchmarks/settled_winners.py [--each 4] [--first-seed 2000]

These are real runs of the synthetic pipelines of planted_faults.py, in the graph form.
"""

import argparse
import statistics
import tempfile

from planted_faults import CLEAR_LEAD, FRESH_SAMPLES, as_graph, degrade
from planted_pipelines import FAMILIES, SEVERITIES, Dice, draw, removed_by_each_repair

import seta

SAMPLES = 1000


def trial(family, seed):
    """(samples used, "right", "wrong" or "undecided"), or None without a clear winner."""
    parts = draw(family, seed)
    dice = Dice(parts, SAMPLES + FRESH_SAMPLES, seed)
    repairs = removed_by_each_repair(parts, dice, range(SAMPLES, SAMPLES + FRESH_SAMPLES))
    (truth, most), (_, second) = repairs.most_common(2)
    if most - second < CLEAR_LEAD:
        return None
    pipeline = as_graph(parts, dice)
    samples = [seta.Sample((i, 0), id=str(i), meta={"id": i}) for i in range(SAMPLES)]
    with tempfile.TemporaryDirectory() as folder:
        run = seta.run(
            pipeline, samples, [degrade], SEVERITIES, workspace=folder, until_settled=True
        )
        advice, used = run.advice(), run.pairs()["sample"].nunique()
    is_in_its_stretch = advice.verdict == "between" and truth in advice.components
    if advice.components == (truth,) or truth in advice.alternatives or is_in_its_stretch:
        return used, "right"
    print(f"{family} {seed}, after {used} samples: {advice.headline} The best repair: {truth}")
    return used, "wrong" if advice.components else "undecided"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--each", type=int, default=4, help="pipelines of each family")
    parser.add_argument("--first-seed", type=int, default=2000)
    options = parser.parse_args()
    # Pipelines with one seed share their samples' luck, so each gets its own.
    families = enumerate(FAMILIES * options.each, options.first_seed)
    found = [trial(family, seed) for seed, family in families]
    used, outcomes = zip(*filter(None, found), strict=True)
    counts = ", ".join(f"{outcomes.count(one)} {one}" for one in ("right", "wrong", "undecided"))
    print(
        f"{len(used)} clear winners of {len(found)} pipelines: a median of "
        f"{statistics.median(used):.0f} of {SAMPLES:,} samples, a mean of "
        f"{statistics.mean(used):.0f}; {counts}"
    )


if __name__ == "__main__":
    main()
