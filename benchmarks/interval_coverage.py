"""Whether intervals cover the truth, ties are called wins, and "about N more samples" is right.

    python benchmarks/interval_coverage.py [intervals] [ties] [more] [--runs 1000]

Runs are simulated as tables, and analysed by the product's own code. Each sample has 15 pairs.
"""

import argparse
from collections import defaultdict
from functools import cache
from statistics import NormalDist

import numpy as np

from seta.analysis.advice.ranking import lead_of, ranked_fixes
from seta.analysis.causes import causes
from seta.analysis.replays import Worlds
from seta.analysis.resampling import rate, rates
from seta.analysis.scores import is_low_confidence, scores
from seta.analysis.table import Table
from seta.execution.sampling import SCREENING_FACTOR, Screening
from seta.games.trees import Game, Leaf
from seta.pipelines.graph import ComponentInfo, Graph
from seta.store.records import Condition, Count, pair_id

PAIRS = 15
CONDITIONS = tuple(Condition(i, f"p{i // 3}", i % 3 + 1, "", False, "") for i in range(PAIRS))
SIZES = (30, 60, 120, 600)

# A detector feeds three heads, and they a decision. The sturdy head mostly inherits its violations.
NAMES = ("detector", "common", "sturdy", "rare", "decision")
FAULT_RATES = (0.25, 0.2, 0.01, 0.5)
RARE_REACH = 0.1
BITS = 1 << np.arange(len(NAMES))
DETECTOR, COMMON, STURDY, RARE, DECISION = BITS.tolist()


def detector_and_heads(faults, reached):
    """The components that are out of spec, as a mask."""
    inherited = (COMMON | STURDY | reached * RARE) if faults & DETECTOR else 0
    return faults | inherited | (DECISION if faults else 0)


def unconnected(faults, reached):
    return faults


@cache
def worlds_of(spread):
    """A game's id is its mask of faults, plus 16 if the sample reaches the rare head."""
    games = {}
    for index in range(1, 32):
        reached, faults = divmod(index, 16)
        subsets = [fixed for fixed in range(16) if not fixed & ~faults]
        leaves = [Leaf(s, faults & ~s, spread(faults & ~s, reached)) for s in subsets]
        games[index] = Game(tuple(leaves))
    violating = np.array([spread(index % 16, index // 16) for index in range(32)])
    return Worlds(games, len(NAMES)), violating[:, None] & BITS > 0


GRAPH = Graph(
    "simulated",
    "x",
    "",
    tuple(
        ComponentInfo(n, (), True, None, None, n == "decision", (), (), None, None, (), "", "")
        for n in NAMES
    ),
)


def table_of(faults, spread, reached=None, weights=None):
    """`faults` is sample × pair × component: who errs by itself."""
    size = len(faults)
    reached = np.zeros(size, bool) if reached is None else reached
    game = (faults @ BITS[: faults.shape[2]] + 16 * reached[:, None]).ravel()
    worlds, violating = worlds_of(spread)
    tally = np.zeros((len(game), len(NAMES), len(Count)), np.uint16)
    tally[:, :, Count.CALLS] = 1
    tally[:, NAMES.index("rare"), Count.CALLS] = reached.repeat(PAIRS)
    tally[:, :, Count.VIOLATING] = violating[game]
    tally[:, : faults.shape[2], Count.OWN] = faults.reshape(len(game), -1)
    blank = np.zeros(len(game), int)
    return Table(
        *(GRAPH, CONDITIONS, True, worlds, {}),
        ids=pair_id(np.arange(size)[:, None], np.arange(PAIRS)).ravel(),
        weight=(np.ones(size) if weights is None else weights).repeat(PAIRS),
        tally=tally,
        worst=np.zeros((len(game), 0)),
        game=game,
        route=blank,
        first=blank,
        unchanged=blank > 0,
        copy_of=np.arange(size).repeat(PAIRS),
        turned_wrong=blank > 0,
        changes=np.zeros((len(game), len(NAMES)), np.uint8),
    )


def draw_faults(rng, size, chances, correlations):
    """A probit model. `correlations` is the part of each one's variance that is the sample's."""
    correlations = np.broadcast_to(correlations, len(chances))
    # Half of a sample's difficulty is common to all components.
    of_sample = rng.normal(size=(size, 1, len(chances))) + rng.normal(size=(size, 1, 1))
    of_pair = rng.standard_normal((size, PAIRS, len(chances)), np.float32)
    latent = np.sqrt(correlations / 2) * of_sample + np.sqrt(1 - correlations) * of_pair
    return latent < [NormalDist().inv_cdf(one) for one in chances]


def simulated_run(rng, size, correlation, stratify):
    reached, weights = rng.random(size * (SCREENING_FACTOR if stratify else 1)) < RARE_REACH, None
    if stratify:
        screening = Screening(["rare"], size)
        for reaches in reached:
            screening.add(frozenset(["rare"] if reaches else []))
            if screening.is_enough:
                break
        chosen, _ = screening.choose()
        reached, weights = reached[list(chosen)], np.array(list(chosen.values()))
    faults = draw_faults(rng, size, FAULT_RATES, correlation)
    faults[~reached, :, NAMES.index("rare")] = False
    return table_of(faults, detector_and_heads, reached, weights)


def estimates(table):
    """{(measure, component): (estimate, whether the product flags it low confidence)}."""
    failed, alphas, caused = table.failed("any"), scores(table, "any"), causes(table, "any")
    found = {("Failure rate", ""): (rate(table, failed), is_low_confidence(table, failed))}
    own = dict(zip(NAMES, rates(table, table.count(Count.OWN)), strict=True))
    for name, score in alphas.items():
        found["α", name] = score.alpha, score.low_confidence
        # The decision never errs by itself: its share is exactly 0, which is covered trivially.
        if name != "decision":
            found["What-if", name] = caused[name].what_if, score.low_confidence
            found["Share", name] = caused[name].share, score.low_confidence
            found["Own rate", name] = own[name], score.low_confidence
    return found


def intervals(runs):
    measures = ("Failure rate", "What-if", "α", "Share", "Own rate")
    heading("Correlation", "Samples", "Sampling", *measures, "Lowest single figure", "Flagged ones")
    for correlation in (0.3, 0.9):
        rng = np.random.default_rng(0)
        batches = [estimates(simulated_run(rng, 20_000, correlation, False)) for _ in range(10)]
        truth = {key: np.mean([one[key][0].value for one in batches]) for key in batches[0]}
        for size, stratify in [*((n, False) for n in SIZES), *((n, True) for n in SIZES[:3])]:
            covered, flagged = defaultdict(list), []
            for _ in range(runs):
                found = estimates(simulated_run(rng, size, correlation, stratify))
                for key, (estimate, is_flagged) in found.items():
                    hit = estimate.low <= truth[key] <= estimate.high
                    (flagged if is_flagged else covered[key]).append(hit)
            pooled = [
                [h for k, hits in covered.items() if k[0] == m for h in hits] for m in measures
            ]
            often = {k: np.mean(hits) for k, hits in covered.items() if len(hits) >= runs / 4}
            worst = min(often, key=often.get, default=None)
            row(
                *(correlation, size, "stratified" if stratify else "plain"),
                *(fraction(hits, runs / 4) for hits in pooled),
                f"{often[worst]:.1%} ({' of '.join(filter(None, worst))})" if worst else "",
                fraction(flagged, runs / 4),
            )


def lead(faults):
    table = table_of(faults, unconnected)
    return lead_of(table, ranked_fixes(table, "any", range(faults.shape[2]), 1))


# Exact ties. In a skewed one, the first component's faults cluster in a few samples.
TIES = {
    "two": ((0.15,) * 2, 0.3),
    "two, correlation 0.9": ((0.15,) * 2, 0.9),
    "three": ((0.15,) * 3, 0.3),
    "two, skewed": ((0.15,) * 2, (0.9, 0)),
    "three, skewed": ((0.15,) * 3, (0.9, 0, 0)),
    "two, skewed, 5% faults": ((0.05,) * 2, (0.9, 0)),
    "two, skewed, 2% faults": ((0.02,) * 2, (0.9, 0)),
}
LEADS = {
    "no tie: 20% against 10%": ((0.2, 0.1), 0.3),
    "no tie, correlation 0.9": ((0.2, 0.1), 0.9),
}


def ties(runs):
    heading("Tie of", *(f"{size} samples" for size in SIZES[:3]))
    for name, setting in (TIES | LEADS).items():
        rng = np.random.default_rng(1)
        wins = [
            [lead(draw_faults(rng, size, *setting)).is_significant for _ in range(runs)]
            for size in SIZES[:3]
        ]
        row(name, *map(fraction, wins))


def more(runs):
    """Continues undecided runs by the advised number, unless that is over 2,000."""
    heading("Fault rates", "Samples", "Median N", "Settled, gap as seen", "Settled, true gap")
    for chances, size in (((0.2, 0.15), 30), ((0.2, 0.15), 60), ((0.2, 0.17), 120)):
        rng = np.random.default_rng(2)
        advised, as_seen, as_true = [], [], []
        for _ in range(runs // 4):
            faults = draw_faults(rng, size, chances, 0.3)
            first = lead(faults)
            if first.is_significant or not first.more_samples:
                continue
            advised.append(first.more_samples)
            if advised[-1] <= 2000:
                for settled, further in (
                    (as_seen, faults[rng.integers(size, size=advised[-1])]),
                    (as_true, draw_faults(rng, advised[-1], chances, 0.3)),
                ):
                    settled.append(lead(np.concatenate([faults, further])).is_significant)
        gap = f"{chances[0]:.0%} against {chances[1]:.0%}"
        row(gap, size, f"{np.median(advised):.0f}", fraction(as_seen), fraction(as_true))


def fraction(hits, fewest=1):
    return f"{np.mean(hits):.1%}" if len(hits) >= fewest else ""


def heading(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    studies = {"intervals": intervals, "ties": ties, "more": more}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*", help=f"default: {' '.join(studies)}")
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    for study in options.studies or studies:
        studies[study](options.runs)
