"""Say in words how a tree's prediction compares with its run."""

import math
from collections.abc import Sequence

from seta.analysis.resampling import rate
from seta.faulttree.measured.dependence import Dependence
from seta.faulttree.measured.observations import Observations
from seta.faulttree.measured.prediction import Prediction

_MOST_NAMED = 3


def verdict(
    p: Prediction, coinciding: float, dependences: Sequence[Dependence], seen: Observations
) -> list[str]:
    """`coinciding` is the tree's rate given the own failures of each pair."""
    if not p.observed and not p.predicted:
        sentences = [f"None of the {p.pairs:,} pairs failed, so there is no rate to explain."]
    else:
        sentences = [
            f"With independent components the tree predicts that {p.predicted:.1%} of pairs fail; "
            f"{p.observed:.1%} did ({p.observed_low:.1%} to {p.observed_high:.1%})."
        ]
    if p.differs and math.isfinite(p.ratio_high):
        sentences.append(
            f"That is {p.ratio:.2f} times the prediction ({p.ratio_low:.2f} to {p.ratio_high:.2f})."
        )
    dependent = [found for found in dependences if found.significant]
    sentences += (
        f"{d.first} and {d.second} fail together more than independence allows: "
        f"{d.ratio:.2f} times as often ({d.low:.2f} to {d.high:.2f}), "
        f"on {d.together:,} pairs against {d.expected:,.1f}."
        for d in dependent[:_MOST_NAMED]
    )
    if len(dependent) > _MOST_NAMED:
        sentences.append(f"So do {len(dependent) - _MOST_NAMED} more couples of components.")
    if dependences and not dependent:
        sentences.append("No two components fail together more than independence allows.")
    if p.differs:
        sentences.append(
            f"With the components' own failures on the pairs where they fell, the tree gives "
            f"{coinciding:.1%}."
        )
        is_left = abs(p.observed - coinciding) > abs(p.observed - p.predicted) / 4
        if is_left and not seen.table.has_noise_floor:
            sentences.append(
                "So own failures that coincide do not explain the gap. The tree also assumes that "
                "whether an error is masked is independent of its cause, and of other errors."
            )
    if seen.table.has_noise_floor:
        floor = rate(seen.table, seen.table.left_over(seen.failure)).value
        sentences.append(
            f"With everything hardened, {floor:.1%} of pairs still fail. The tree has no event for "
            "that noise floor: it counts a chance error as an own failure."
        )
    if p.untested >= 0.0005:
        sentences.append(
            "Some inputs never failed in a combination that the tree needs. The prediction leaves "
            f"those cases out; they could add up to {100 * p.untested:.1f} percentage points."
        )
    if seen.samples < 30 or 0 < p.observed * p.pairs < 99.5:
        sentences.append("Low confidence: there are under 100 failed pairs or 30 samples.")
    if sampled := int(seen.table.worlds.sampled[seen.table.game].sum()):
        sentences.append(f"Cut sets were not measured on {sampled:,} pairs with sampled replay.")
    return sentences
