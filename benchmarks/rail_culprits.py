"""Whether the advice holds on real networks: `rail` with one network weakened, then one retrained.

    python benchmarks/rail_culprits.py [--scenes 60] [--fragile FOLDER] [--augmented FOLDER]

The folders hold NETWORK.pt and EFFORT/NETWORK.pt. What they lack is trained, which takes minutes.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import seta
from seta_samples import rail
from seta_samples.rail.rules import NETWORKS
from seta_samples.rail.scenes import Scenes

FAILURES = ("any", "output")
EFFORTS = ("1", "3")


def weights(name, recipe, effort, folder):
    if not (folder / f"{name}.pt").exists():
        train = [sys.executable, "-m", "seta_samples.rail.train", name, f"--{recipe}"]
        subprocess.run([*train, "--effort", effort, "--out", folder], check=True, stdout=sys.stderr)
    return {name: folder / f"{name}.pt"}


def weakened(baseline, run, folder):
    print(
        "| Weakened | Failure | Its share | Others' top rise | Its α | Others' top rise | Advice |"
    )
    print("|---" * 7 + "|")
    for name in NETWORKS:
        swapped = run(weights(name, "fragile", "1" if name == "detector" else "0.4", folder))
        for failure in FAILURES:
            share = rise(name, *(one.causes(failure).share for one in (baseline, swapped)))
            alpha = rise(name, *(one.attribution(failure).alpha for one in (baseline, swapped)))
            print(f"| `{name}` | `{failure}` | {share} | {alpha} | {verdict(swapped, failure)} |")


def rise(name, before, after):
    change = after - before
    others = change.drop(name)
    return (
        f"{before[name]:.2f} → {after[name]:.2f} ({change[name]:+.2f}) | "
        f"{others.max():+.2f} `{others.idxmax()}`"
    )


def verdict(run, failure):
    advice = run.advice(failure)
    return f"{advice.verdict}: {', '.join(f'`{name}`' for name in advice.leaders)}"


def retrained(baseline, run, folder):
    print("\n| Effort | Failure | Advice | Before | Predicted | Achieved | Of the predicted drop |")
    print("|---" * 7 + "|")
    names, own = baseline.advice().leaders, {"shipped": baseline}
    for effort in EFFORTS:
        swapped = {name: weights(name, "augment", effort, folder / effort)[name] for name in names}
        after = own[f"effort {effort}"] = run(swapped)
        for failure in FAILURES:
            rates = (
                baseline.failure_rate(failure),
                baseline.failure_rate(failure, hardened=names),
                after.failure_rate(failure),
            )
            before, predicted, achieved = (rate.value for rate in rates)
            cells = " | ".join(f"{r.value:.1%} ({r.low:.1%} to {r.high:.1%})" for r in rates)
            print(
                f"| {effort} | `{failure}` | {verdict(baseline, failure)} | {cells} | "
                f"{(before - achieved) / (before - predicted):.0%} |"
            )
    for name in names:
        rates = [
            f"{title} {one.component_rates().own_rate[name]:.1%}" for title, one in own.items()
        ]
        print(f"\nOwn failure rate of {name}: {', '.join(rates)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scenes", type=int, default=60)
    parser.add_argument("--fragile", type=Path)
    parser.add_argument("--augmented", type=Path)
    options = parser.parse_args()
    scenes = list(Scenes(range(options.scenes)))
    with tempfile.TemporaryDirectory() as scratch:

        def run(swapped):
            pipeline = rail.build(weights=swapped)
            return seta.run(pipeline, scenes, workspace=scratch, example_megabytes=0)

        baseline = run({})
        weakened(baseline, run, options.fragile or Path(scratch, "fragile"))
        retrained(baseline, run, options.augmented or Path(scratch, "augmented"))


if __name__ == "__main__":
    main()
