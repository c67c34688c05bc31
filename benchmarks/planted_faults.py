"""How often α, "first to violate" and the advice name the component that is really worth fixing.

    python benchmarks/planted_faults.py [--pipelines 100] [--samples 200]

The pipelines are synthetic. A value is 10 × its error + its drift, and a drift of 1 is within
tolerance. The truth comes from plain re-runs on other samples, without the engine.
"""

import argparse
import random
import statistics
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

import seta
from seta import relations

SEVERITIES = (1, 2, 3)
FRESH_SAMPLES = 1000
MOST_ITEMS = 3
# The best repair is a clear winner if it removes this much more of the failures than any other.
CLEAR_LEAD = 0.10
# Every model errs this often, repaired or not.
BACKGROUND = 0.01


@dataclass(frozen=True)
class Part:
    """`fragility` and `touchy` are planted: errors on the sample, and on tolerated drift.

    It is called only where `gate` gives `route`, and hides upstream errors with chance `absorbs`.
    """

    name: str
    reads: tuple[str, ...] = ()
    rule: str = "sum"
    is_model: bool = True
    gate: str | None = None
    route: int = 0
    absorbs: float = 0.0
    fragility: float = 0.0
    touchy: bool = False

    @property
    def is_per_item(self):
        return self.gate == "detector"


def chain(rng):
    names = [f"stage{i}" for i in range(rng.randint(3, 6))]
    return [
        Part(name, tuple(names[:i][-1:]), is_model=i < 2 or rng.random() < 0.7)
        for i, name in enumerate(names)
    ]


def vote(rng):
    front = [Part("front")] * rng.randint(0, 1)
    reads = ("front",) * len(front)
    voters = [Part(f"voter{i}", reads, absorbs=rng.random()) for i in range(rng.choice([3, 5]))]
    poll = Part("vote", tuple(voter.name for voter in voters), "median", is_model=False)
    return [*front, *voters, poll, *[Part("back", ("vote",))] * rng.randint(0, 1)]


def routing(rng, router="router"):
    reads = (router,) if router == "detector" else ()
    experts = [Part(f"expert{i}", reads, gate=router, route=i) for i in range(3)]
    merge = Part("merge", tuple(expert.name for expert in experts), is_model=rng.random() < 0.3)
    return [Part(router, rule=router), *experts, merge]


def fan_out(rng):
    return routing(rng, "detector")


def masking(rng):
    return [
        Part("early"),
        Part("filter", ("early",), absorbs=rng.uniform(0.5, 1), is_model=rng.random() < 0.5),
        Part("side"),
        Part("late", ("filter", "side"), absorbs=rng.uniform(0, 0.5)),
    ]


FAMILIES = {
    "chain": chain,
    "vote": vote,
    "routing": routing,
    "fan-out": fan_out,
    "masking": masking,
}


def planted(parts, rng):
    """Two or more of the models are weak, each to a degree drawn on a log scale."""
    models = [part for part in parts if part.is_model]
    weak = rng.sample(models, rng.randint(2, len(models)))
    return [
        replace(part, fragility=0.04 * 10 ** rng.random(), touchy=rng.random() < 0.25)
        if part in weak
        else part
        for part in parts
    ]


class Dice:
    """All of a pipeline's chance. Some samples are harder, and some pairs trip several parts."""

    def __init__(self, parts, samples, seed):
        rng = np.random.default_rng(seed)
        self.difficulty = rng.gamma(2, 0.5, samples).tolist()
        self.items = rng.integers(1, MOST_ITEMS + 1, samples).tolist()
        self.routes = rng.choice(3, (samples, MOST_ITEMS), p=rng.dirichlet([2] * 3)).tolist()
        shape = samples, len(SEVERITIES) + 1, MOST_ITEMS, 3
        common = rng.random(shape)
        self.throws = {
            part.name: np.where(rng.random(shape) < 0.4, common, rng.random(shape))
            for part in parts
        }


def call(part, dice, sample, severity, inputs, item=0):
    if part.rule == "detector":
        found = [
            (i, _deviation(part, dice, sample, severity, i)) for i in range(dice.items[sample])
        ]
        # An error loses the first item, and mislabels any other.
        return [
            (i, 10 * ((dice.routes[sample][i] + error) % 3) + drift)
            for i, (error, drift) in found
            if i or not error
        ]
    error, drift = _deviation(part, dice, sample, severity, item)
    if part.rule == "router":
        return 10 * ((dice.routes[sample][0] + error) % 3) + drift
    inherited = [value // 10 for value in inputs] or [0]
    passed_on = statistics.median_low(inherited) if part.rule == "median" else sum(inherited)
    _, hides, trips = dice.throws[part.name][sample, 0, item].tolist()
    error += part.touchy and trips < 0.5 and any(value % 10 for value in inputs)
    # An expert's answer includes its route, so that a lost or misrouted item changes the merge.
    own = 100 * (part.route + 1) if part.gate else 0
    return 10 * (own + error + (0 if hides < part.absorbs else passed_on)) + drift


def _deviation(part, dice, sample, severity, item):
    """(error, drift). A fragile model drifts twice as often as it errs."""
    if not (severity and part.is_model):
        return 0, 0
    throw = dice.throws[part.name].item(sample, severity, item, 0)
    stress = dice.difficulty[sample] * severity / 2
    error = throw < (part.fragility + BACKGROUND) * stress
    return int(error), int(not error and throw < 3 * part.fragility * stress)


def trace(parts, dice, sample, severity):
    """Each part's outputs, by item."""
    outputs = {}
    for part in parts:
        if part.gate:
            outputs[part.name] = {
                item: call(part, dice, sample, severity, [value][: len(part.reads)], item)
                for item, value in outputs[part.gate].items()
                if value // 10 == part.route
            }
            continue
        inputs = [value for name in part.reads for value in outputs[name].values()]
        result = call(part, dice, sample, severity, inputs)
        outputs[part.name] = dict(result) if part.rule == "detector" else {0: result}
    return outputs


def same(clean, perturbed):
    return clean.keys() == perturbed.keys() and all(
        abs(value - perturbed[item]) <= 1 for item, value in clean.items()
    )


def failures(parts, dice, samples):
    """The number of failed pairs, by each definition."""
    counts = Counter()
    for sample in samples:
        clean = trace(parts, dice, sample, 0)
        for severity in SEVERITIES:
            perturbed = trace(parts, dice, sample, severity)
            if perturbed != clean:
                counts["any"] += not all(same(clean[name], perturbed[name]) for name in clean)
                counts["output"] += not same(clean[parts[-1].name], perturbed[parts[-1].name])
    return counts


def removed_by_each_repair(parts, dice, samples):
    """For each definition of failure, the fraction of failures that each real repair removes."""
    before, removed = failures(parts, dice, samples), defaultdict(Counter)
    for weak in (part for part in parts if part.fragility):
        repaired = [replace(p, fragility=0, touchy=False) if p is weak else p for p in parts]
        after = failures(repaired, dice, samples)
        for failure, count in before.items():
            removed[failure][weak.name] = 1 - after[failure] / count
    return removed


def as_pipeline(parts, dice):
    pipeline = seta.Pipeline("planted", source="x")
    for part in parts:
        options = {"relations": [relations.close(abs=1)]}
        if part.rule == "detector":
            options["relations"] = [lambda clean, perturbed: same(dict(clean), dict(perturbed))]
        if part.is_per_item:
            options |= {"for_each": "detector", "key": lambda item: item[0]}
        if part.gate:
            options["when"] = _gate(part)
        pipeline.component(name=part.name, **options)(_component(part, dice))
    return pipeline


def _gate(part):
    if part.is_per_item:
        return lambda detector: detector[1] // 10 == part.route
    return lambda router: router // 10 == part.route


def _component(part, dice):
    def run(source, *upstream):
        sample, severity = source if part.is_model else (source["id"], 0)
        if part.is_per_item:
            ((item, value),) = upstream
            return call(part, dice, sample, severity, [value], item)
        lists = [value if isinstance(value, list) else [value] for value in upstream]
        inputs = [value for values in lists for value in values if value is not None]
        return call(part, dice, sample, severity, inputs)

    # Parameter names are how a component says what it reads.
    names = ", ".join(["x" if part.is_model else "meta", *part.reads])
    return eval(f"lambda {names}: run({names})", {"run": run})


def degrade(sample, severity, rng):
    return sample[0], severity


def credit(scores, truth):
    """1 if the truth has the top score, shared out among ties."""
    top = [name for name, score in scores.items() if score >= max(scores.values()) - 1e-12]
    return (truth in top) / len(top)


def trial(family, seed, size):
    """Yields (failure, whether there is a clear winner, each method's credit)."""
    rng = random.Random(seed)
    parts = planted(FAMILIES[family](rng), rng)
    dice = Dice(parts, size + FRESH_SAMPLES, seed)
    samples = [seta.Sample((i, 0), id=str(i), meta={"id": i}) for i in range(size)]
    expected = failures(parts, dice, range(size))
    repairs = removed_by_each_repair(parts, dice, range(size, size + FRESH_SAMPLES))
    with tempfile.TemporaryDirectory() as folder:
        run = seta.run(as_pipeline(parts, dice), samples, [degrade], SEVERITIES, workspace=folder)
        pairs = run.pairs()
        for failure, column in (("any", "failed"), ("output", "output_failed")):
            if pairs[column].sum() != expected[failure]:
                raise AssertionError(f"Pipeline {seed}: the engine and the plain re-run disagree.")
            (truth, most), (_, second) = repairs[failure].most_common(2)
            advice = run.advice(failure)
            outcome = {
                "α": credit(run.attribution(failure).alpha.to_dict(), truth),
                "First to violate": credit(Counter(pairs["first"][pairs[column]]), truth),
                "Advice": advice.components == (truth,),
                "Advice's leader": advice.leaders == (truth,),
                "Undecided": not advice.components,
                "Names another": advice.components not in ((), (truth,)),
            }
            yield failure, most - second >= CLEAR_LEAD, outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pipelines", type=int, default=100)
    parser.add_argument("--samples", type=int, default=200)
    options = parser.parse_args()
    rows = defaultdict(list)
    for seed in range(options.pipelines):
        family = list(FAMILIES)[seed % len(FAMILIES)]
        for failure, is_clear, outcome in trial(family, seed, options.samples):
            for group in (family, "all clear winners") if is_clear else ("no clear winner",):
                rows[failure, group].append(outcome)
    print("| Failure | Pipelines | Number |", " | ".join(outcome), "|")
    print("|---" * (3 + len(outcome)) + "|")
    for failure in ("any", "output"):
        for group in (*FAMILIES, "all clear winners", "no clear winner"):
            if found := rows[failure, group]:
                means = [f"{statistics.mean(one[name] for one in found):.1%}" for name in outcome]
                print(f"| `{failure}` | {group} | {len(found)} |", " | ".join(means), "|")


if __name__ == "__main__":
    main()
