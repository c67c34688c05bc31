"""How often a failure group is said to concentrate somewhere, on synthetic errors that do not.

python benchmarks/group_claims.py [TRIALS]
"""

import sys
import tempfile

import numpy as np
from false_alarms import blank_run, failures, with_failures

from seta.analysis.groups.findings import FailureGroups
from seta.analysis.groups.own_errors import Errors, OwnErrors
from seta.analysis.triage.items import Items
from seta.differences.difference import Kind


def group_trials(results, trials, rate, seed=0):
    """The share of trials in which any failure group is said to concentrate anywhere.

    Each sample has three items of like size, which tend to fail together and in the same way.
    """
    rng, samples, hits = np.random.default_rng(seed), len(results.samples), 0
    sample, twin = np.divmod(np.arange(3 * samples), 3)
    changes = tuple((Kind.LABEL, "a", after) for after in "bcd")
    for _ in range(trials):
        failed = failures(rng, samples, rate)
        errs = failed.reshape(-1, 1) & (rng.random((failed.size, 3)) < [1, 0.7, 0.7])
        rows, calls = np.nonzero(rng.permuted(errs, axis=1))
        change = rng.integers(3, size=samples)[results.table.sample[rows]]
        errors = Errors(changes, results.table.ids[rows], 0 * rows, calls, 0 * rows - 1, change)
        sizes = rng.normal(size=samples)[sample] + rng.normal(size=len(sample)) / 3
        trial = with_failures(results, failed)
        trial.own_errors = OwnErrors(errors, errors.select(rows < 0), True)
        trial.items = {
            0: Items(sample, twin, 0 * twin - 1, {"size": dict(enumerate(sizes.tolist()))})
        }
        found = FailureGroups(trial, "any")
        hits += any(str(found.concentration(group)) for group in found.groups)
    return hits / trials


def main(trials):
    print("samples  rate  false claim")
    with tempfile.TemporaryDirectory() as workspace:
        for samples in (40, 200):
            results = blank_run(workspace, samples)
            for rate in (0.03, 0.3):
                print(f"{samples:7} {rate:5.0%} {group_trials(results, trials, rate):12.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
