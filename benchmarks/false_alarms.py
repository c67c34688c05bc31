"""How often the gate and the slices cry wolf, on synthetic failures with no effect in them.

python benchmarks/false_alarms.py [TRIALS]
"""

import sys
import tempfile
from copy import copy
from dataclasses import replace

import numpy as np

import seta
from seta.analysis.compare.comparison import compare, results_of
from seta.analysis.gating.gate import gate
from seta.analysis.triage.slices import find_slices
from seta.store.records import Count


def blank_run(workspace, samples, inner=0):
    """A real run of three perturbations at two severities, whose verdicts a trial replaces."""
    rng = np.random.default_rng(0)
    pipeline = seta.Pipeline("blank", source="x")

    equal = [seta.relations.equal()]
    for number in range(inner):
        pipeline.component(name=f"inner_{number}", relations=equal)(lambda x: 0)

    @pipeline.component(relations=equal, output=True)
    def model(x):
        return 0

    def fog(sample, severity, rng):
        return sample + 0.1

    def snow(sample, severity, rng):
        return sample + 0.2

    def blur(sample, severity, rng):
        return sample + 0.3

    data = [
        seta.Sample(
            n,
            label=f"class {rng.integers(10)}",
            meta={"camera": f"c{rng.integers(4)}", "site": f"s{rng.geometric(0.3)}"}
            | {name: f"{rng.normal():.3f}" for name in ("speed", "height", "angle")},
        )
        for n in range(samples)
    ]
    run = seta.run(pipeline, data, [fog, snow, blur], [1, 2], workspace=workspace, replay=False)
    return results_of(run)


def with_failures(results, failed, inner=(), right=None):
    tally = results.table.tally.copy()
    tally[:, -1, Count.VIOLATING] = failed.ravel()
    for index, violated in enumerate(inner):
        tally[:, index, Count.VIOLATING] = violated.ravel()
    if right is not None:
        tally[:, -1, Count.LABELLED] = 1
        tally[:, -1, Count.RIGHT_CLEAN] = right.repeat(6)
        tally[:, -1, Count.RIGHT_PERTURBED] = (right[:, None] & ~failed).ravel()
    changed = copy(results)
    _ = results.samples
    changed.table, changed.samples = replace(results.table, tally=tally), results.samples
    return changed


def failures(rng, samples, rate):
    """Sample × condition. Samples differ widely in fragility, so their pairs fail together."""
    fragility = rng.beta(rate, 1 - rate, (samples, 1))
    return rng.random((samples, 6)) < fragility


def gate_trials(before, after, trials, rate, worse=0.0, seed=0):
    """The share of trials that the gate fails, and in which the interval holds the true change.

    Each model has its own fragility on half of the samples, as a retrained one would.
    """
    rng, samples = np.random.default_rng(seed), len(before.samples)
    alarms = covered = 0
    for _ in range(trials):
        old = failures(rng, samples, rate)
        redrawn = failures(rng, samples, rate + 2 * worse)
        new = np.where(rng.random((samples, 1)) < 0.5, redrawn, old)
        runs = with_failures(before, old), with_failures(after, new)
        alarms += not gate(runs[1], baseline=runs[0])
        change = compare(*runs).overall.difference
        covered += change.low <= worse <= change.high
    return alarms / trials, covered / trials


def whole_gate_trials(before, after, trials, rate, seed=0):
    """The share of false alarms when labels and the inner components are tested too."""
    rng, samples = np.random.default_rng(seed), len(before.samples)

    def drawn():
        parts = [failures(rng, samples, rate) for _ in before.table.graph.components]
        return np.array(parts), rng.random(samples) < 0.8

    alarms = 0
    for _ in range(trials):
        old, redrawn, differs = drawn(), drawn(), rng.random(samples) < 0.5
        new = np.where(differs[:, None], redrawn[0], old[0]), np.where(differs, redrawn[1], old[1])
        runs = [
            with_failures(run, parts[-1], parts[:-1], right)
            for run, (parts, right) in ((before, old), (after, new))
        ]
        alarms += not gate(runs[1], baseline=runs[0])
    return alarms / trials


def slice_trials(results, trials, rate, planted=None, seed=0):
    """The share of trials with any slice; with `planted`, those led by the camera that has it."""
    rng, samples = np.random.default_rng(seed), len(results.samples)
    inside = np.array([[one.meta["camera"] == "c1"] for one in results.samples.values()])
    hits = 0
    for _ in range(trials):
        failed = failures(rng, samples, rate)
        if planted:
            failed = np.where(inside, failures(rng, samples, planted), failed)
        found = find_slices(with_failures(results, failed), "any").slices
        hits += bool(found) and (not planted or found[0].description == "camera is c1")
    return hits / trials


def main(trials):
    print("samples  rate | gate: false alarm, whole, coverage, power | slices: false alarm, power")
    with tempfile.TemporaryDirectory() as workspace:
        for samples in (40, 200):
            before, after = blank_run(workspace, samples), blank_run(workspace, samples)
            whole = [blank_run(workspace, samples, inner=4) for _ in range(2)]
            for rate in (0.03, 0.3):
                alarms, coverage = gate_trials(before, after, trials, rate)
                power = gate_trials(before, after, trials // 5, rate, worse=0.1)[0]
                noise = slice_trials(before, trials, rate)
                found = slice_trials(before, trials // 5, rate, planted=rate + 0.3)
                figures = (
                    alarms,
                    whole_gate_trials(*whole, trials, rate),
                    coverage,
                    power,
                    noise,
                    found,
                )
                print(f"{samples:7} {rate:5.0%} |", *(f"{x:8.1%}" for x in figures), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
