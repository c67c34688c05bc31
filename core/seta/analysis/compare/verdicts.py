"""The verdict of a comparison: losses first, then the final answer, then the components."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seta.analysis.compare.changes import Change, Shift, points
from seta.analysis.compare.clean_answers import CleanAnswers
from seta.analysis.compare.losses import ACCURACY_LOSS, RAISING_LOSS, SET_ASIDE_LOSS, Loss
from seta.analysis.phrasing import counted, listed, percent
from seta.analysis.raising import RaisingPart
from seta.analysis.triage.enrichment import holm

# Stricter than the answer's 5%, so that all of a gate's tests together stay within that.
_COMPONENT_LEVEL = 0.01
_RATES = {
    "any": "the failure rate",
    "output": "changed answers",
    "wrong": "right answers that turn wrong",
}
_BLIND = "it may ignore its input"
_LOSSES = {
    SET_ASIDE_LOSS: "more is left out",
    ACCURACY_LOSS: "less accurate",
    RAISING_LOSS: "a part raises more often",
}


@dataclass(frozen=True)
class Evidence:
    """What a verdict rests on. `failure` is that of `overall`.

    `down` are the parts that commonly raise on clean samples, and did not in the baseline. `moved`
    is empty if a definition of failure was asked for, since then only that counts.
    """

    failure: str
    overall: Shift
    losses: Sequence[Loss]
    down: Sequence[RaisingPart]
    answers: CleanAnswers
    accuracy: dict[str, Change]
    moved: dict[str, Change]
    labels_decide: bool


def moved_components(rates: dict[str, Change]) -> dict[str, Change]:
    """Those whose out-of-spec rate changed significantly, allowing for their number."""
    # One whose verdict is the same on every pair was never a candidate.
    tested = {name: one for name, one in rates.items() if one.before != one.after}
    p_values = holm(np.array([one.p_value for one in tested.values()], float))
    return {
        n: one for (n, one), p in zip(tested.items(), p_values, strict=True) if p < _COMPONENT_LEVEL
    }


def component_sentence(moved: dict[str, Change], direction: int) -> str:
    """Of those that are out of spec more often (1) or less often (-1). Empty if none is."""
    found = [
        f"{name} ({percent(one.before or 0)} to {percent(one.after or 0)})"
        for name, one in moved.items()
        if one.direction == direction
    ]
    verb, often = "is" if len(found) == 1 else "are", "more" if direction > 0 else "less"
    return f"{listed(found)} {verb} out of spec {often} often." if found else ""


def verdict_of(found: Evidence) -> tuple[str, str, list[str]]:
    """The verdict; a few words for why, unless the rate says it; and the headline's sentences."""
    overall = found.overall
    course = (
        f"{_RATES[found.failure]} went from {percent(overall.before)} to {percent(overall.after)}, "
        f"a change of {points(overall.difference)}. {counted(overall.fixed, 'pair')} fixed, "
        f"{overall.broken:,} newly broken."
    )
    rate = course[0].upper() + course[1:]
    has_labels = "clean" in found.accuracy
    answers = str(found.answers) if found.answers.warning or not has_labels else ""
    if found.losses:
        check = found.losses[0].check
        reason = _BLIND if found.answers.warning and check == ACCURACY_LOSS else _LOSSES[check]
        return "worse", reason, ["Worse.", *(loss.text for loss in found.losses), answers, rate]
    if found.down and overall.verdict != "worse":
        reason = f"{found.down[0].name} raises on clean samples"
        return "unclear", reason, ["Cannot tell.", *map(str, found.down), answers, rate]
    if found.answers.warning and overall.verdict != "worse":
        opening = f"Cannot tell: {_BLIND}."
        return "unclear", _BLIND, [opening, answers, rate]
    worse, better = (component_sentence(found.moved, direction) for direction in (1, -1))
    rest = [worse, *(_accuracy(*entry) for entry in found.accuracy.items()), answers]
    gained = any(change.direction > 0 for change in found.accuracy.values())
    if found.labels_decide and (
        overall.more_often_right or (gained and overall.verdict == "unclear")
    ):
        return "better", "more accurate", ["Better: more answers are right.", *rest, rate]
    if overall.verdict != "unclear":
        return overall.verdict, "", [f"{overall.verdict.title()}: {course}", *rest]
    inside = "{} inside, with no significant change in the final answer:"
    if worse:
        return "worse", "inside only", [inside.format("Worse"), *rest, rate]
    if better and overall.after <= overall.before:
        return "better", "inside only", [inside.format("Better"), better, *rest, rate]
    return "unclear", "", [f"No significant change: {course}", better, *rest]


def _accuracy(kind: str, change: Change) -> str:
    was, now = (percent(side or 0) for side in (change.before, change.after))
    course = f"stayed at {now}" if was == now else f"went from {was} to {now}"
    return f"Accuracy on {kind} samples {course}."
