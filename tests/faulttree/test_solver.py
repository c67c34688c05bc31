import csv
import itertools
import math
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from seta import SetaError
from seta.faulttree import BasicEvent, FaultTree, Gate, diagram, read_openpsa, solve
from seta.faulttree.tree import tree_under

# The other trees of the set take over a second each; benchmarks/fault_trees.py checks them all.
SLOW = {"edf9202.xml", "edf9204.xml"}


def random_tree(seed):
    rng = random.Random(seed)
    events = {}
    for index in range(rng.randint(2, 8)):
        p = rng.choice([rng.random(), rng.random(), rng.random() / 1000, 0.1, 0.0, 1.0])
        events[f"e{index}"] = BasicEvent(f"e{index}", p, (p / 2, (1 + p) / 2))
    gates = {}
    for index in range(rng.randint(1, 7)):
        names = [*events, *gates]
        inputs = {*rng.sample(names, rng.randint(2, min(5, len(names)))), names[-1]}
        gates[f"g{index}"] = Gate(rng.randint(1, len(inputs)), tuple(sorted(inputs)))
    return tree_under(list(gates)[-1], gates, events, name="random")


def failing_states(tree):
    def holds(name, state):
        gate = tree.gates.get(name)
        return sum(holds(i, state) for i in gate.inputs) >= gate.needs if gate else name in state

    sizes = range(len(tree.events) + 1)
    states = (frozenset(s) for n in sizes for s in itertools.combinations(tree.events, n))
    return {state for state in states if holds(tree.top, state)}


def chance(states, p):
    return sum(math.prod(p[e] if e in state else 1 - p[e] for e in p) for state in states)


def ratio(above, below):
    return above / below if below else math.inf if above else math.nan


@pytest.mark.parametrize("seed", range(150))
def test_every_result_equals_brute_force(seed):
    tree = random_tree(seed)
    solution, states = solve(tree), failing_states(tree)
    p = {name: event.probability for name, event in tree.events.items()}
    top = chance(states, p)
    assert solution.probability == pytest.approx(top, rel=1e-9, abs=0)
    ends = [{name: event.interval[end] for name, event in tree.events.items()} for end in (0, 1)]
    assert solution.bounds == pytest.approx([chance(states, end) for end in ends])

    minimal = {state for state in states if not any(state - {e} in states for e in state)}
    assert solution.cut_set_count == len(minimal)
    listed = solution.cut_sets(limit=1000)
    assert len(listed) == len(minimal)
    assert {frozenset(cut.events) for cut in listed} == minimal
    likeliest = sorted((math.prod(p[e] for e in cut) for cut in minimal), reverse=True)[:3]
    assert [c.probability for c in solution.cut_sets(limit=3)] == pytest.approx(
        likeliest, rel=1e-9, abs=0
    )
    members = set().union(*minimal)
    assert solution.orders == {e: min(len(c) for c in minimal if e in c) for e in members}
    assert set(solution.single_points) == {e for e in p if frozenset([e]) in minimal}

    importance = solution.importance()
    for name in p:
        given, without = chance(states, p | {name: 1}), chance(states, p | {name: 0})
        expected = [
            given - without,
            ratio(top - without, top),
            ratio(given, top),
            ratio(top, without),
        ]
        columns = ["birnbaum", "fussell_vesely", "risk_achievement", "risk_reduction"]
        found = importance.loc[name, columns].tolist()
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-12, nan_ok=True)


def test_industrial_trees_give_their_published_answers(real_data):
    folder = real_data("fault_trees")
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    quick = [row for row in rows if row["file"] not in SLOW]
    assert len(quick) == 17
    for row in quick:
        solution = solve(read_openpsa(folder / row["file"]))
        expected = pytest.approx(float(row["exact_top_probability"]), rel=1e-5, abs=0)
        assert (solution.cut_set_count, solution.probability) == (
            int(row["minimal_cut_sets"]),
            expected,
        )


def product_of_sums(groups, size):
    events = {f"e{i}": BasicEvent(f"e{i}", 0.5) for i in range(groups * size)}
    gates = {f"g{g}": Gate(1, tuple(list(events)[g::groups])) for g in range(groups)}
    return FaultTree("wide", "top", {**gates, "top": Gate(groups, tuple(gates))}, events)


def test_cut_sets_beyond_64_bits_are_counted_and_the_likeliest_listed():
    solution = solve(product_of_sums(30, 7).override({"e0": 0.9}))
    assert solution.cut_set_count == 7**30
    assert ["e0" in cut.events for cut in solution.cut_sets(limit=5)] == [True] * 5


def test_threads_share_one_diagram_under_different_probabilities():
    tree = product_of_sums(5, 2)

    def top(p):
        solution = solve(tree.override({"e0": p}))
        return solution.probability, solution.cut_set_count

    values = [i / 40 for i in range(40)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(top, values))
    assert results == [(pytest.approx((1 - (1 - p) / 2) * 0.75**4), 32) for p in values]
    assert solve(tree.override({"e1": 0.1})).logic is solve(tree).logic


def test_a_chain_of_thousands_of_gates_is_solved_off_the_main_thread():
    events = {f"e{i}": BasicEvent(f"e{i}", 1e-4) for i in range(5001)}
    gates = {f"g{i}": Gate(1, (f"g{i - 1}" if i > 1 else "e0", f"e{i}")) for i in range(1, 5001)}
    with ThreadPoolExecutor(1) as pool:
        solution = pool.submit(solve, tree_under("g5000", gates, events, name="deep")).result()
        assert pool.submit(lambda: solution.cut_set_count).result() == 5001
    assert solution.probability == pytest.approx(1 - (1 - 1e-4) ** 5001)


def test_a_tree_too_large_for_the_diagram_is_refused(monkeypatch):
    monkeypatch.setattr(diagram, "CAPACITIES", (256,))
    events = {f"e{i}": BasicEvent(f"e{i}", 0.5) for i in range(50)}
    with pytest.raises(SetaError, match="over 256 decision diagram nodes"):
        solve(FaultTree("vote", "top", {"top": Gate(25, tuple(events))}, events))
