"""`seta.explain_change` against mixes that are written out and called by hand."""

import random
import zlib
from itertools import permutations

import numpy as np
import pytest

import seta
from seta import relations
from seta.analysis import Selection, results_of
from seta.analysis.explaining.effects import Effects
from seta.analysis.explaining.search import MixSearch
from seta.pair_filters import selected_rows

NUMBERS = range(40)


def shapley_by_hand(names, value):
    totals = dict.fromkeys(names, 0.0)
    orders = list(permutations(names))
    for order in orders:
        for at, name in enumerate(order):
            totals[name] += (value(set(order[: at + 1])) - value(set(order[:at]))) / len(orders)
    return totals


def step(salt, slips):
    """A part that is out by one for a share of its inputs."""

    def part(x, given):
        return (given + (zlib.crc32(f"{salt} {x} {given}".encode()) % 100 < slips)) % 3

    return part


def built(form, parts, reads, labelled=True):
    """`reads[name]` are the earlier parts whose sum it is given. The last one answers."""
    pipeline, last = seta.Pipeline("sums", source="x"), list(parts)[-1]
    check = {"correct": lambda output, label: output == label} if labelled else {}
    if form == "graph":
        for name, part in parts.items():
            inputs = reads[name]
            code = f"lambda {', '.join(['x', *inputs])}: part(x, sum([{', '.join(inputs)}]))"
            options = check | {"output": True} if name == last else {}
            pipeline.component(eval(code, {"part": part}), name=name, **options)
        return pipeline
    watched = {name: pipeline.watch(part, name=name) for name, part in parts.items()}
    pipeline.main(lambda x: called(watched, reads, x), name="main", **check)
    return pipeline


def called(parts, reads, x):
    outputs = {}
    for name, part in parts.items():
        outputs[name] = part(x, sum(outputs[one] for one in reads[name]))
    return outputs[name]


def later(x, severity, rng):
    return x + 100 * severity


@pytest.mark.parametrize("seed", range(6))
def test_effects_equal_brute_force_on_random_pipelines(seed, tmp_path):
    chance, names = random.Random(seed), list("abcd")
    form, labelled, levels = ["graph", "plain"][seed % 2], seed < 4, [1] * (seed in (2, 3, 4))
    reads = {
        n: [o for o in names[:at] if o == names[at - 1] or chance.random() < 0.4]
        for at, n in enumerate(names)
    }
    old = {name: step(name, 10) for name in names}
    changed = chance.sample(names, 3)
    new = old | {name: step(f"new {name}", chance.choice([0, 20, 50])) for name in changed}
    numbers = range(16)

    def value(mix):
        parts = {name: (new if name in mix else old)[name] for name in names}
        right = [0 if labelled else called(old, reads, x) for x in numbers]
        answers = [called(parts, reads, x + 100 * len(levels)) for x in numbers]
        return np.mean(np.equal(answers, right))

    found = seta.explain_change(
        *(built(form, parts, reads, labelled) for parts in (old, new)),
        [seta.Sample(x, label=0) for x in numbers],
        [later] * len(levels),
        levels or None,
        workspace=tmp_path,
    )
    expected = shapley_by_hand(changed, value)
    if levels and not labelled:
        # A perturbed answer agrees only if the clean one does too.
        def value(mix):
            parts = {name: (new if name in mix else old)[name] for name in names}
            both = [{called(parts, reads, x), called(parts, reads, x + 100)} for x in numbers]
            return np.mean(
                [one == {called(old, reads, x)} for x, one in zip(numbers, both, strict=True)]
            )

        expected = shapley_by_hand(changed, value)
    assert found.effects().effect.to_dict() == pytest.approx(expected, abs=1e-8)
    assert any(expected.values())
    assert (found.before, found.after) == pytest.approx((value(set()), value(set(changed))))
    assert len(list(tmp_path.glob("*.seta"))) == 2


def graph(**functions):
    pipeline = seta.Pipeline("chain", source="x")
    for name, function in functions.items():
        check = (
            {"correct": lambda output, label: output == label} if name == [*functions][-1] else {}
        )
        pipeline.component(function, name=name, **check)
    return pipeline


@pytest.fixture
def explain(tmp_path):
    def of(old, new, **options):
        samples = [seta.Sample(x, label=x) for x in NUMBERS]
        return seta.explain_change(old, new, samples, workspace=tmp_path, **options)

    return of


def test_it_names_the_harmful_change_ships_the_others_and_shows_the_samples(explain):
    old = graph(a=lambda x: x, b=lambda a: -1 if a < 4 else a, c=lambda b: b)
    new = graph(a=lambda x: x if x < 20 else 99, b=lambda a: a, c=lambda b: b + 0)
    found = explain(old, new)
    assert found.components == ("a",) and not found.together
    assert found.effects().effect.to_dict() == pytest.approx({"a": -0.5, "c": 0, "b": 0.1})
    assert found.best.components == ("b", "c") and found.best.effect.low > 0
    assert "the new b and c and the old a" in str(found)
    results = results_of(found.new_run)
    for selection, samples in ({"harmed_by": "a"}, range(20, 40)), ({"helped_by": "b"}, range(4)):
        rows = selected_rows(Selection(**selection), results, "any")
        assert results.table.sample[rows].tolist() == list(samples)


def test_changes_that_harm_only_together(explain):
    old = graph(a=lambda x: x, b=lambda x: x, vote=lambda a, b: max(a, b))
    new = graph(a=lambda x: x * (x % 2), b=lambda x: x * (x & 1), vote=lambda a, b: max(a, b))
    found = explain(old, new)
    [both] = found.together
    assert both.components == ("a", "b") and both.effect.value == pytest.approx(-19 / 40)
    assert set(found.components) == {"a", "b"} and len(found.best.components) == 1


def test_a_changed_interface_ties_its_two_ends(explain):
    old = graph(a=lambda x: x, b=lambda a: a + 0, c=lambda b: b)
    new = graph(a=lambda x: {"x": x}, b=lambda a: a["x"], c=lambda b: min(b, 19))
    found = explain(old, new)
    assert found.effects().effect.to_dict() == pytest.approx({"c": -0.5, "a + b": 0})
    assert "run only together" in str(found)


def test_an_added_part_and_a_new_last_step_belong_to_their_reader(explain):
    old = graph(a=lambda x: x, b=lambda a: a, c=lambda b: b)
    new = graph(
        a=lambda x: x,
        cap=lambda a: min(a, 29),
        b=lambda cap: cap,
        c=lambda b: b,
        d=lambda c: max(c, 4),
    )
    assert explain(old, new).effects().effect.to_dict() == pytest.approx({"b": -0.25, "c/d": -0.1})


class Engine:
    def __init__(self, most):
        self.most = most

    def read(self, x):
        return min(x, self.most)


def test_main_is_a_player_and_a_watched_attribute_comes_with_its_resource(explain):
    def version(most, least, name):
        pipeline = seta.Pipeline(name, source="x")
        pipeline.resource(lambda: Engine(most), name="engine")
        pipeline.watch_attribute("engine", "read")
        same = pipeline.watch(lambda x: x, name="same")

        @pipeline.main(correct=lambda output, label: output == label)
        def main(x, engine):
            return max(engine.read(same(x)), least)

        return pipeline

    found = explain(version(99, 0, "first"), version(19, 4, "second"))
    assert found.effects().effect.to_dict() == pytest.approx({"read": -0.5, "main": -0.1})


def test_samples_on_which_the_new_version_raises_count_as_wrong(explain):
    old = graph(a=lambda x: x, b=lambda a: a)
    new = graph(a=lambda x: x + 0, b=lambda a: a * (a % 4) // (a % 4))
    found = explain(old, new)
    assert found.effects().effect.to_dict() == pytest.approx({"b": -0.25, "a": 0})
    assert "set aside 10 samples" in str(found)


SERVICE = random.Random(0)


def test_chance_is_not_put_down_to_a_harmless_change(tmp_path):
    def version(first):
        pipeline = seta.Pipeline("dice", source="x")
        pipeline.component(first, name="first")
        pipeline.component(
            lambda first: SERVICE.random() < 0.5, name="dice", relations=[relations.equal()]
        )
        return pipeline

    found = seta.explain_change(
        version(lambda x: x), version(lambda x: -x), list(range(60)), workspace=tmp_path
    )
    assert found.components == () and 0.3 < found.before < 0.7


def test_eight_changes_stay_within_the_budget(tmp_path):
    """Two of them harm, and two others only together."""
    names, x = list("abcdefgh"), np.arange(120)

    def scores(mix):
        wrong = ("b" in mix) & (x % 4 == 0) | ("f" in mix) & (x % 3 == 0)
        return 1.0 - (wrong | ({"c", "h"} <= mix) & (x % 2 == 1))

    runs = []
    search = MixSearch(names, lambda mix: runs.append(mix) or scores(mix), 80, seed=0)
    played = search.run(x % 5 < 3)
    assert len(runs) == len(set(runs)) <= 80
    pipeline = graph(a=lambda x: x)
    table = results_of(seta.run(pipeline, x.tolist(), [later], [1], workspace=tmp_path)).table
    effects = Effects(table, played, table.ids)
    exact = shapley_by_hand(list("bcfh"), lambda mix: scores(mix).mean())
    for change in effects.of_changes():
        assert change.effect.low <= exact.get(change.name, 0) <= change.effect.high
        assert change.effect.value == pytest.approx(exact.get(change.name, 0), abs=0.05)
        assert (change.effect.high < 0) == (change.name in exact)
    assert [one.components for one in effects.together()] == [("c", "h")]


def test_bad_requests_are_refused_before_anything_runs(explain, tmp_path):
    old, new = graph(a=lambda x: x, b=lambda a: a), graph(a=lambda x: -x, b=lambda a: -a)
    plain = built("plain", {"a": step("a", 0)}, {"a": []})
    for message, versions, options in (
        ("4 runs or more", (old, new), {"max_runs": 3}),
        ("other plain code", (old, plain), {}),
        ("no option limt", (old, new), {"limt": 3}),
        ("not int", (old, 3), {}),
    ):
        with pytest.raises(seta.SetaError, match=message):
            explain(*versions, **options)
    assert not list(tmp_path.iterdir())


def test_finding_nothing_on_clean_samples_points_to_the_perturbations(tmp_path):
    old, new = (
        built("graph", {"a": part}, {"a": []}, labelled=False)
        for part in (lambda x, given: x % 100, lambda x, given: x)
    )
    clean = seta.explain_change(old, new, NUMBERS, workspace=tmp_path)
    assert "Only clean samples were tried" in str(clean)
    perturbed = seta.explain_change(old, new, NUMBERS, [later], [1], workspace=tmp_path)
    assert "What moved the answers: a" in str(perturbed) and "Only clean" not in str(perturbed)
