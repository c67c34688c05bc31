"""How often a useless fix is recommended, and what trying five fixes costs.

    python benchmarks/fixes.py useless [--trials N]
    python benchmarks/fixes.py cost --photos FOLDER [--count N]

Exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace

import numpy as np
from false_alarms import blank_run

import seta
from seta.analysis.advice.settling import looks
from seta.analysis.fixing.choosing import Half, Search
from seta.analysis.fixing.outcomes import Outcomes
from seta.analysis.held_back import held_back_rows

CANDIDATES = [f"fix {number}" for number in range(8)]


def recommended(results, rng, gains):
    """The product's own search, on synthetic failures. Each run draws its failures afresh.

    Samples differ in how hard they are, and so does each run's luck on all pairs of a sample.
    `gains` is the share of failures that a fix really removes.
    """
    table, held_back = results.table, held_back_rows(results)
    samples, none = len(table.sample_starts), np.zeros(len(table))
    hardness = rng.beta(1, 2, samples)

    def drawn(fixes):
        rate = hardness * rng.uniform(0.5, 1.5, samples)
        rate *= np.prod([1 - gains.get(name, 0) for name in fixes])
        loss = 1.0 * (rng.random(len(table)) < rate[table.sample])
        return Outcomes(none == 0, loss, none, none, loss)

    half = Half(table, ~held_back, drawn(()))

    def try_out(fixes):
        whole = drawn(fixes)
        for count in list(looks(samples))[:-1]:
            if half.is_hopeless(part := replace(whole, tried=table.sample < count)):
                return replace(part, is_dropped=True)
        return whole

    search = Search(half, try_out, lambda fixes: True)
    chosen = search.choose(CANDIDATES, CANDIDATES)
    is_confirmed = chosen and replace(half, rows=held_back).confirms(search.tried[chosen])
    return chosen if is_confirmed else ()


def useless(workspace, arguments):
    rates = []
    for samples in (40, 200):
        results, rng = blank_run(workspace, samples), np.random.default_rng(samples)
        false = sum(bool(recommended(results, rng, {})) for _ in range(arguments.trials))
        tries = arguments.trials // 10
        found = sum("fix 3" in recommended(results, rng, {"fix 3": 0.5}) for _ in range(tries))
        print(
            f"{samples} samples: of eight useless fixes one is recommended in {false} of "
            f"{arguments.trials} trials (target 5%). One that halves the failures is found in "
            f"{found} of {tries}."
        )
        rates.append(false / arguments.trials)
    return max(rates) <= 0.05


def cost(workspace, arguments):
    from seta_samples.street import pipeline

    def verdict_above(least):
        def verdict(vehicle, animal, traffic_light):
            sure = [scores for scores in vehicle + animal if max(scores.values()) >= least]
            things = [max(scores, key=scores.get) for scores in sure] + traffic_light
            return [f"{count} × {thing}" for thing, count in sorted(Counter(things).items())]

        return verdict

    names = [f"above {least}" for least in (0.2, 0.3, 0.4, 0.5, 0.6)]
    for name in names:
        pipeline.fix("verdict", name=name)(verdict_above(float(name.split()[1])))
    photos = seta.load_samples(arguments.photos)[: arguments.count]
    # Imports and compilation, which only the first run would pay for.
    seta.run(pipeline, photos[:1], severities=[1], workspace=workspace, replay=False)
    began = time.process_time()
    fresh = seta.run(pipeline, photos, workspace=workspace)
    between = time.process_time()
    tried = seta.try_fixes(pipeline, photos, fixes=names, workspace=workspace, reuse=fresh)
    whole, fixes = between - began, time.process_time() - between
    print(
        f"street, {len(fresh.pairs())} pairs: a fresh run takes {whole:.1f} CPU-seconds, and "
        f"{len(tried.trials) - 1} fixes {fixes:.1f}: {fixes / whole:.0%} (target 50%)"
    )
    return fixes <= whole / 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["useless", "cost"])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--photos", help="a folder of JPEG files")
    parser.add_argument("--count", type=int, default=8, help="how many of them street gets")
    arguments = parser.parse_args()
    if arguments.part == "cost" and not arguments.photos:
        parser.error("cost needs --photos")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not {"useless": useless, "cost": cost}[arguments.part](scratch, arguments))
