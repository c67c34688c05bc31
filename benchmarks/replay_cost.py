"""The extra CPU time that replay costs.

    OMP_NUM_THREADS=1 python benchmarks/replay_cost.py PIPELINE [--data PATH] [--limit N]

Each few samples are run with and without replay, in alternating order, so that changes in the
machine's speed fall on both alike. Models are loaded beforehand.
"""

import argparse
import functools
import importlib
import tempfile
import time
from collections import Counter

import seta
from seta.store.database import reading

ROUNDS = 4


def keep_resources(pipeline):
    """Every run would otherwise load its models again."""
    for name, load in pipeline._resources.items():
        pipeline._resources[name] = functools.cache(load)


def stored_totals(run):
    with reading(run.path) as connection:
        query = (
            "SELECT count(*), total(game IS NOT NULL), total(replay_calls), total(seconds), "
            "total(replay_seconds) FROM pairs"
        )
        totals = connection.execute(query).fetchone()
    return dict(zip(("pairs", "replayed", "calls", "traced", "replay"), totals, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pipeline", choices=["rail", "street"])
    parser.add_argument("--data", help="default: the pipeline's own samples")
    parser.add_argument("--limit", type=int, default=40)
    options = parser.parse_args()
    pipeline = importlib.import_module(f"seta_samples.{options.pipeline}").pipeline
    keep_resources(pipeline)
    source = seta.load_samples(options.data) if options.data else pipeline.samples
    source = source() if callable(source) else source
    samples = [source[i] for i in range(0, len(source), max(1, len(source) // options.limit))]
    samples = samples[: options.limit]

    cpu, totals = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        # Loads the models that the samples reach, and the corruptions' kernels.
        seta.run(pipeline, samples[:1], severities=[1], workspace=folder)
        for name in pipeline._resources:
            pipeline._resources[name](device="cpu")
        for turn in range(min(ROUNDS, len(samples))):
            for replay in (True, False) if turn % 2 else (False, True):
                started = time.process_time()
                run = seta.run(pipeline, samples[turn::ROUNDS], workspace=folder, replay=replay)
                cpu[replay] += time.process_time() - started
                totals.update(stored_totals(run) if replay else {})
    print(
        f"{options.pipeline}: {len(samples)} samples, {totals['pairs']} pairs, of which "
        f"{totals['replayed']:.0f} had a violation; replay made {totals['calls']:.0f} calls\n"
        f"CPU time: {cpu[False]:.1f} s without replay, {cpu[True]:.1f} s with "
        f"({cpu[True] / cpu[False] - 1:+.1%})\n"
        f"Time inside components, by the run file: {totals['replay'] / totals['traced']:+.1%}"
    )


if __name__ == "__main__":
    main()
