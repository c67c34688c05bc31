"""How far the shares of random pipelines lie from what real repairs gain.

    python benchmarks/random_shares.py [--each 6] [--samples 400]

Each synthetic pipeline is a chain of three models, of which one or two also err at random. The
truth is each model's Shapley value in re-runs without the engine, on other samples, with every set
of models made robust and left as random as it was.
"""

import argparse
import random
import tempfile
from dataclasses import replace
from itertools import permutations
from statistics import mean

from planted_faults import FORMS, degrade
from planted_pipelines import SEVERITIES, Dice, Part, changed_answers, planted

import seta

FRESH_SAMPLES = 4000


def draw(seed):
    rng, names = random.Random(seed), ["first", "second", "third"]
    parts = planted([Part(name, tuple(names[:i][-1:])) for i, name in enumerate(names)], rng)
    noisy = rng.sample(names, rng.randint(1, 2))
    noise = {name: rng.uniform(0.03, 0.2) * (name in noisy) for name in names}
    return [replace(part, touchy=0, noise=noise[part.name]) for part in parts]


def real_shares(parts, dice, samples):
    changed = {}

    def with_robust(names):
        if (key := frozenset(names)) not in changed:
            swapped = [replace(part, is_model=part.name not in key) for part in parts]
            changed[key] = changed_answers(swapped, dice, samples)
        return changed[key]

    names = [part.name for part in parts]
    gains = {name: [] for name in names}
    for order in permutations(names):
        for place, name in enumerate(order):
            gains[name].append(with_robust(order[:place]) - with_robust(order[: place + 1]))
    return {name: mean(gains[name]) / (with_robust(()) - with_robust(names)) for name in names}


def errors(seed, size, forms=tuple(FORMS), fresh=FRESH_SAMPLES):
    """By form: how far each random model's share is off."""
    parts = draw(seed)
    dice = Dice(parts, size + fresh, seed)
    truth = real_shares(parts, dice, range(size, size + fresh))
    samples = [seta.Sample((i, 0), id=str(i), meta={"id": i}) for i in range(size)]
    for form in forms:
        with tempfile.TemporaryDirectory() as folder:
            pipeline = FORMS[form](parts, dice)
            run = seta.run(pipeline, samples, [degrade], SEVERITIES, workspace=folder)
            share = run.causes("output").share
        yield form, [abs(share[part.name] - truth[part.name]) for part in parts if part.noise]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--each", type=int, default=6, help="pipelines of each form")
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=2000, help="those below were tuned on")
    options, found = parser.parse_args(), {form: [] for form in FORMS}
    for seed in range(options.first_seed, options.first_seed + options.each):
        for form, off in errors(seed, options.samples):
            found[form] += off
    for form, off in found.items():
        print(f"{form}: {len(off)} random models, off by {mean(off):.3f}, at most {max(off):.3f}")


if __name__ == "__main__":
    main()
