"""The engine against a brute-force evaluation, on seeded random graphs.

SETA_RANDOM_GRAPHS=N tries more of them.
"""

import os
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from pytest import approx

import seta
from tests.engine import brute_force
from tests.engine.random_graphs import as_pipeline, random_graph

SEEDS = range(int(os.environ.get("SETA_RANDOM_GRAPHS", 60)))
SAMPLES = [seta.Sample((index, 0), id=str(index), meta={"id": index}) for index in range(4)]
SEVERITIES = (1, 2, 3)
NOBODY = frozenset()


def degrade(sample, severity, rng):
    return sample[0], severity


@dataclass
class Truth:
    """`pairs` has the worlds of each (sample, severity) that is not set aside."""

    nodes: dict
    pairs: dict

    def passes(self, failure):
        """For each pair, v(H) of every H."""
        judged = set(self.nodes) if failure == "any" else brute_force.outputs(self.nodes)
        return {
            pair: {hardened: not world.violating & judged for hardened, world in worlds.items()}
            for pair, worlds in self.pairs.items()
        }

    def failed(self, failure):
        return {pair: v for pair, v in self.passes(failure).items() if not v[NOBODY]}

    def alone(self, pair, name):
        """The world in which every other component is hardened."""
        return self.pairs[pair][frozenset(self.nodes) - {name}]


@cache
def truth_of(seed):
    nodes = random_graph(seed)
    pairs = {
        (sample.id, severity): brute_force.all_worlds(nodes, int(sample.id), severity)
        for sample in SAMPLES
        for severity in SEVERITIES
    }
    return Truth(nodes, {pair: worlds for pair, worlds in pairs.items() if worlds})


def traced(nodes, workspace, batch=None):
    pipeline = as_pipeline(nodes, batch=batch)
    return seta.run(pipeline, SAMPLES, [degrade], SEVERITIES, workspace=workspace)


def mean(rows, width):
    return np.mean(rows, axis=0) if rows else np.zeros(width)


def check_calls(run, truth):
    """Every call's status, origin and masking, and each component's rates."""
    expected, passes = Counter(), truth.passes("output")
    in_a_stretch = set(run.causes().stretch.dropna().index)
    for pair, worlds in truth.pairs.items():
        for name, statuses in worlds[NOBODY].statuses.items():
            for path, status in statuses.items():
                is_own = status != "missing" and truth.alone(pair, name).statuses[name].get(path)
                origin = "own" if is_own in ("violated", "raised") else "inherited"
                origin = "stretch" if name in in_a_stretch else origin
                verdict = (None, False) if status == "ok" else (origin, passes[pair][NOBODY])
                expected[*pair, name, status, *verdict] += 1
    columns = ["sample", "severity", "component", "status", "origin", "masked"]
    assert Counter(run.calls()[columns].itertuples(index=False, name=None)) == expected
    rates = run.component_rates()
    for name in truth.nodes:
        seen = [name in worlds[NOBODY].violating for worlds in truth.pairs.values()]
        own = [name in truth.alone(pair, name).violating for pair in truth.pairs]
        assert rates.violation_rate[name] == approx(np.mean(seen))
        assert rates.own_rate[name] == approx(np.mean(own))


def check_alpha(run, truth, failure):
    observed = {pair: worlds[NOBODY] for pair, worlds in truth.pairs.items()}
    z = [[name in observed[p].violating for name in truth.nodes] for p in truth.failed(failure)]
    fc = mean(z, len(truth.nodes))
    found = run.attribution(failure)
    assert list(found.fc) == approx(fc)
    assert list(found.alpha) == approx(fc / (fc.sum() or 1))
    assert list(found.activations) == [
        sum(bool(world.statuses[name]) for world in observed.values()) for name in truth.nodes
    ]


def check_shares(run, truth, failure):
    names, games = list(truth.nodes), truth.failed(failure).values()
    found = run.causes(failure)
    shares = mean([brute_force.shapley(v, names) for v in games], len(names))
    fixed = mean([[v[frozenset([name])] for name in names] for v in games], len(names))
    assert list(found.share) == approx(shares)
    assert list(found.fixed_alone) == approx(fixed)
    assert found.share.sum() == approx(1 if games else 0)
    ever = {name for w in truth.pairs.values() for world in w.values() for name in world.violating}
    assert all(found.share[name] == 0 for name in names if name not in ever)


def check_sets(run, truth, failure):
    """What-if for every set, interactions and cut sets."""
    names, games = list(truth.nodes), truth.failed(failure).values()
    everything = truth.passes(failure).values()
    table = run._results().table
    for hardened in brute_force.subsets(names):
        failed = table.failed(failure, map(names.index, hardened))
        rows = sorted(zip(table.ids, failed, strict=True))
        assert [fails for _, fails in rows] == [not v[hardened] for v in everything]
    assert not failed.any(), "with everything hardened, every pair passes"
    what_if = np.mean([not v[frozenset(names[::2])] for v in everything])
    assert run.failure_rate(failure, names[::2]).value == approx(what_if)
    interactions = run.interactions(failure)
    for a, b in combinations(names, 2):
        (index,) = mean([[brute_force.interaction(v, names, a, b)] for v in games], 1)
        assert interactions[a][b] == interactions[b][a] == approx(index)
    cuts = run.cut_sets(failure)
    assert dict(zip(map(frozenset, cuts.components), cuts.pairs, strict=True)) == Counter(
        cut for v in games for cut in brute_force.cut_sets(v, names)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_every_figure_equals_the_brute_force_one(seed, tmp_path):
    truth = truth_of(seed)
    # A third run in batches, which must change nothing.
    run = traced(truth.nodes, tmp_path, batch=None if seed % 3 else 4)
    kept = {sample for sample, _ in truth.pairs}
    assert set(run.set_aside()["sample"]) == {sample.id for sample in SAMPLES} - kept
    if not kept:
        return
    check_calls(run, truth)
    for failure in ("any", "output"):
        check_alpha(run, truth, failure)
        check_shares(run, truth, failure)
        check_sets(run, truth, failure)


def features(truth):
    """The hard cases that a graph holds, counted only where they come into play."""
    for pair, worlds in truth.pairs.items():
        observed = worlds[NOBODY]
        for name, node in truth.nodes.items():
            statuses = set(observed.statuses[name].values())
            yield from (f"{status} at depth {min(len(node.ancestors), 2)}" for status in statuses)
            if node.gate and statuses & {"missing", "extra"}:
                yield f"gate on {gate_kind(node, truth.nodes[node.gate])}"
            if name in truth.alone(pair, name).violating - observed.violating:
                yield "a fault that hardening uncovers"
    for v in truth.failed("output").values():
        if min(brute_force.shapley(v, list(truth.nodes))) < 0:
            yield "a negative share"
        if any(len(cut) > 1 for cut in brute_force.cut_sets(v, list(truth.nodes))):
            yield "a cut set of several"


def gate_kind(node, gate):
    if gate.name in node.ancestors:
        return "the item" if gate.name == node.parent else "an ancestor's item"
    if brute_force.shared_depth(node, gate) < len(gate.ancestors):
        return "a gathered list"
    return "a sibling" if gate.ancestors else "a top-level component"


def test_the_graphs_hold_the_hard_cases():
    gates = ("the item", "an ancestor's item", "a gathered list", "a sibling")
    statuses = ("violated", "raised", "missing", "extra")
    assert {feature for seed in SEEDS[:60] for feature in features(truth_of(seed))} >= {
        *(f"gate on {kind}" for kind in (*gates, "a top-level component")),
        *(f"{status} at depth {depth}" for status in statuses for depth in range(3)),
        *("a fault that hardening uncovers", "a negative share", "a cut set of several"),
    }
