"""How often a stated limit is too generous, with and without the search.

    OMP_NUM_THREADS=1 python benchmarks/generous_limits.py [TRIALS]

The pairs are synthetic, drawn from a known curve. The bounds, the search and the stratified choice
of samples are a run's own. Too generous: the true rate exceeds 5% at some tenth up to the limit.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seta.analysis.operating_limits.levels import FAILED, PASSED, UNKNOWN, held, level_of
from seta.execution.limit_search import next_level
from seta.execution.sampling import Screening

RATE, GRID, RARE = 0.05, np.arange(1, 51) / 10, 0.04
# The hardest rate to tell from the limit's own.
JUST_OVER = 0.0501


@dataclass(frozen=True)
class Case:
    """`rare` is the curve of the over-sampled kind, if there is one, and `curve` that of the rest.

    `floor` of the pairs fail by chance, and `lost` of the failed ones are left unscored.
    """

    curve: Callable[[float], float]
    rare: Callable[[float], float] | None = None
    floor: float = 0.0
    lost: float = 0.0

    def truth(self, level):
        own = self.curve(level)
        own = own + RARE * (self.rare(level) - own) if self.rare else own
        return 1 - (1 - own) * (1 - self.floor)


def slope(level):
    return 0.02 * level


def bump(centre, width, height):
    return lambda level: height * np.exp(-(((level - centre) / width) ** 2))


CASES = {
    "flat, just over": Case(lambda level: JUST_OVER),
    "flat, just over from 2.1": Case(lambda level: JUST_OVER * (level > 2)),
    "gentle": Case(slope),
    "steep": Case(lambda level: 1 / (1 + np.exp(-6 * (level - 2.9)))),
    "a step at 2.4": Case(lambda level: 0.8 * (level > 2.35)),
    "rises and falls": Case(bump(2.2, 0.9, 0.15)),
    "just over, but not from 3": Case(lambda level: JUST_OVER * (1 < level < 3)),
    "stratified, common kind fails": Case(lambda level: JUST_OVER / (1 - RARE), lambda level: 0),
    "stratified, rare kind fails": Case(
        lambda level: 0.004 * level, lambda level: min(level / 2, 1)
    ),
    "noise floor of 2%": Case(slope, floor=0.02),
    "noise floor just over": Case(lambda level: 0, floor=JUST_OVER),
    "most failures unscored": Case(lambda level: JUST_OVER * (level > 1), lost=0.8),
}
# No test of a part of the levels can see this one.
BLIND_SPOT = {"a spike between whole levels": Case(bump(2.5, 0.2, 0.3))}


def draw_samples(rng, case, size):
    """Whether each is of the rare kind, and its weight."""
    if not case.rare:
        return np.zeros(size, bool), np.ones(size)
    screening = Screening(["rare"], size)
    while not screening.is_enough:
        screening.add(frozenset(["rare"] if rng.random() < RARE else []))
    weights = screening.choose()[0]
    return np.array([bool(screening.reaches[turn]) for turn in weights]), np.array(
        [*weights.values()]
    )


def trial(rng, case, size, shared_draws):
    """The limit from the whole levels, that after the search, and how many levels were tested."""
    is_rare, weight = draw_samples(rng, case, size)
    draws = {}

    def test(level):
        draw = draws.setdefault(np.ceil(level) if shared_draws else level, rng.random(size))
        chance = np.where(is_rare, case.rare(level) if case.rare else 0, case.curve(level))
        failed = (draw < chance) | (rng.random(size) < case.floor)
        outcome = np.where(failed, np.where(rng.random(size) < case.lost, UNKNOWN, FAILED), PASSED)
        return level_of(level, outcome, weight, np.arange(size))

    def limit():
        return max((one.severity for one in held(levels, RATE)), default=0)

    levels = [test(level) for level in range(1, 6)]
    coarse = limit()
    while level := next_level(levels, RATE, in_tenths=True):
        levels = sorted([*levels, test(level)], key=lambda one: one.severity)
    return coarse, limit(), len(levels)


def measure(case, size, shared_draws, trials, seed=0):
    """Too generous without and with the search; the mean and the true limit; the most levels."""
    rng = np.random.default_rng(seed)
    coarse, fine, tested = np.array([trial(rng, case, size, shared_draws) for _ in range(trials)]).T
    first_over = next((level for level in GRID if case.truth(level) > RATE), 5.1)
    generous = [float(np.mean(limits >= first_over - 1e-9)) for limits in (coarse, fine)]
    return *generous, fine.mean(), first_over - 0.1, int(tested.max())


def closely(case, size, shared_draws, trials):
    """A figure near 5% is measured afresh, with ten times the trials."""
    found = measure(case, size, shared_draws, trials)
    is_near = 0.03 <= found[1] <= 0.1
    return measure(case, size, shared_draws, 10 * trials, seed=1) if is_near else found


def main(trials):
    print("The worst of 100, 300 and 1,000 samples, with draws shared within a level or not.")
    print(
        "curve | too generous, whole levels | after the search | true limit | found | most levels"
    )
    for name, case in (CASES | BLIND_SPOT).items():
        found = [closely(case, n, shared, trials) for n in (100, 300, 1000) for shared in (0, 1)]
        coarse, fine, _, true, most = np.max(found, axis=0)
        means = ", ".join(f"{one[2]:.1f}" for one in found[1::2])
        print(f"{name} | {coarse:.1%} | {fine:.1%} | {true:.1f} | {means} | {most:.0f}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
