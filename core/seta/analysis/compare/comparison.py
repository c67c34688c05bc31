"""What changed between two runs, on the pairs that they have in common."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seta.analysis.causes import pair_shares
from seta.analysis.compare.accuracy import Accuracies, accuracy_changes
from seta.analysis.compare.changes import Change, Ratios, points, resampled_changes, tested_changes
from seta.analysis.compare.clean_answers import CleanAnswers, clean_answers
from seta.analysis.compare.common_pairs import Caveat, Pairing, newly_set_aside, pair_up
from seta.analysis.phrasing import counted, listed, percent
from seta.analysis.resampling import Estimate
from seta.analysis.results import Results
from seta.analysis.run import Run
from seta.analysis.table import Array, Table
from seta.analysis.weights import Weights, weights_note
from seta.errors import SetaError
from seta.store.header import read_header
from seta.store.records import NOT_A_PAIR
from seta.store.workspace import short_id
from seta.usercode.notebooks import Displayed

RunLike = Run | Results | str | os.PathLike[str]
SET_ASIDE_LOSS, ACCURACY_LOSS = "newly set aside", "accuracy"
# A few come and go with a busy service. More may be the hard pairs, and their loss flatters a fix.
_MANY_UNSCORED = 0.05
_VERDICTS = {-1: "better", 0: "unclear", 1: "worse"}


@dataclass(frozen=True)
class Shift:
    """The failure rate over some pairs. `verdict` is "better", "worse" or "unclear"."""

    pairs: int
    before: float
    after: float
    difference: Estimate
    fixed: int
    broken: int
    p_value: float
    verdict: str


@dataclass(frozen=True)
class Loss:
    """Something that got worse, whatever the failure rate did."""

    check: str
    text: str


@dataclass(frozen=True)
class Comparison(Displayed):
    """`verdict` is "better", "worse", "unclear" or "incomparable".

    It is that of `overall`, which is None with no pair in common; but any of `losses` makes it
    "worse", and `answers` that have collapsed keep it from "better".

    `components` maps a component of both runs to its "violation_rate" and "alpha"; with replay, its
    "share"; and with labels, its "clean_accuracy" and "perturbed_accuracy". `accuracy` has the
    final answer's, as "clean" and "perturbed". The p-values and intervals of `perturbations`, and
    those of the accuracies, allow for their number.
    """

    baseline: str
    name: str
    failure: str
    verdict: str
    headline: str
    samples: int
    overall: Shift | None
    perturbations: dict[str, Shift]
    components: dict[str, dict[str, Change]]
    caveats: tuple[Caveat, ...]
    accuracy: dict[str, Change] = field(default_factory=dict)
    answers: CleanAnswers | None = None
    losses: tuple[Loss, ...] = ()
    pairs: int = 0

    def __str__(self) -> str:
        return "\n".join([self.headline, *(caveat.text for caveat in self.caveats)])


def results_of(run: RunLike) -> Results:
    if isinstance(run, Results):
        return run.as_stored
    if not isinstance(run, Run | str | os.PathLike):
        raise SetaError(
            f"Expected a run or its path, not {type(run).__name__}. For several candidates, use "
            "seta.compare_fixes."
        )
    return Results(read_header(run.path if isinstance(run, Run) else Path(run).absolute()))


def compare(
    baseline: RunLike, run: RunLike, *, failure: str = "any", weights: Weights | None = None
) -> Comparison:
    """How `run` differs from `baseline`, on the pairs that both scored.

    Args:
        baseline: The earlier run, or its path.
        run: The later run, or its path.
        failure: What fails a pair: "any", "output" or "wrong".
        weights: How often each condition occurs, by "fog" or "fog:3". The others are left out.

    Returns:
        A comparison to print. `.verdict` is "better", "worse", "unclear" or "incomparable"; the
        changes are in `.overall`, `.perturbations`, `.components` and `.accuracy`.

    Raises:
        SetaError: If a run cannot be read or has no results, or a weight names no condition.

    Example:
        >>> found = seta.compare(before, after, weights={"fog": 1, "snow": 3})
        >>> found.verdict, found.overall.difference.value
    """
    old, new = results_of(baseline), results_of(run)
    return compared(old, new, pair_up(old, new, failure), failure, weights)


def compared(
    old: Results, new: Results, pairing: Pairing, failure: str, weights: Weights | None
) -> Comparison:
    caveats = list(pairing.caveats)
    if weights:
        note = weights_note(pairing.after, weights)
        pairing = pairing.weighted(weights)
        caveats.append(Caveat("weights", note, blocks=not len(pairing.after)))
    samples, judged = len(pairing.after.sample_starts), pairing.under(failure)
    if samples and not len(judged.after):
        caveats.append(Caveat("labels", "A label judges no pair in both runs.", blocks=True))
    overall, by_perturbation = _shifts(judged, failure) if len(judged.after) else (None, {})
    accuracies = accuracy_changes(pairing)
    answers = clean_answers(old, new, pairing) if samples else None
    losses = (*_set_aside(old, new), *(Loss(ACCURACY_LOSS, text) for text in accuracies.losses))
    if overall is None or answers is None or any(caveat.blocks for caveat in caveats):
        lost = [loss.text for loss in losses if loss.check == SET_ASIDE_LOSS]
        verdict, sentences = "incomparable", ["These runs cannot be compared fairly.", *lost]
    else:
        verdict, sentences = _verdict(overall, losses, accuracies.answer, answers)
        worse = [name for name, shift in by_perturbation.items() if shift.verdict == "worse"]
        if worse and overall.verdict != "worse":
            sentences.append(f"It is worse under {listed(worse)}.")
    old_title, new_title = titles([old, new])
    return Comparison(
        old_title,
        new_title,
        failure,
        verdict,
        " ".join(sentences),
        samples,
        overall,
        by_perturbation,
        _components(judged, failure, accuracies) if overall else {},
        tuple(caveats),
        accuracies.answer,
        answers,
        losses,
        len(pairing.after),
    )


def titles(runs: Sequence[Results]) -> list[str]:
    """Runs are often named alike, after their pipeline. Those are told apart by their files."""
    names = [run.header.name for run in runs]
    return [
        name if names.count(name) == 1 else f"{name} ({short_id(run.header.path)})"
        for name, run in zip(names, runs, strict=True)
    ]


def changed_rows(results: Results, baseline: Results, failure: str, change: str) -> Array:
    """A mask over `results.table`: pairs that the baseline failed and it passes, or the reverse."""
    if change not in ("fixed", "broken"):
        raise SetaError(f"change must be 'fixed' or 'broken', not {change!r}.")
    pairing = pair_up(baseline, results, failure).under(failure)
    before, after = pairing.before.failed(failure), pairing.after.failed(failure)
    mask = np.zeros(len(results.table), bool)
    mask[pairing.rows] = before & ~after if change == "fixed" else after & ~before
    return mask


def _set_aside(baseline: Results, results: Results) -> Iterator[Loss]:
    if lost := newly_set_aside(baseline, results):
        yield Loss(
            SET_ASIDE_LOSS,
            f"{len(lost):,} of {counted(len(results.samples), 'sample')} newly set aside, and in "
            f"no figure. The first: {lost[0].reason.rstrip('.')}.",
        )
    shares = []
    for run in (baseline, results):
        unscored = [one for one in run.unscored if one.status not in NOT_A_PAIR]
        shares.append(len(unscored) / max(len(unscored) + len(run.table), 1))
    if shares[1] > shares[0] + _MANY_UNSCORED:
        yield Loss(
            SET_ASIDE_LOSS,
            f"Pairs left unscored, and in no figure, rose from {percent(shares[0])} to "
            f"{percent(shares[1])}. The first: {unscored[0].reason.rstrip('.')}.",
        )


def _verdict(
    overall: Shift, losses: tuple[Loss, ...], accuracy: dict[str, Change], answers: CleanAnswers
) -> tuple[str, list[str]]:
    moved = (
        f"failure rate went from {percent(overall.before)} to {percent(overall.after)}, a change "
        f"of {points(overall.difference)}. {counted(overall.fixed, 'pair')} fixed, "
        f"{overall.broken:,} newly broken."
    )
    clean = accuracy.get("clean")
    on_clean = [str(answers)] if answers.warning or not clean else []
    if losses:
        return "worse", ["Worse.", *(loss.text for loss in losses), *on_clean, f"The {moved}"]
    if answers.warning and overall.verdict != "worse" and not (clean and clean.direction > 0):
        return "unclear", ["Cannot tell: it may ignore its input.", *on_clean, f"The {moved}"]
    if clean and clean.before is not None and clean.after is not None:
        was, now = percent(clean.before), percent(clean.after)
        course = f"stayed at {now}" if was == now else f"went from {was} to {now}"
        on_clean.insert(0, f"Accuracy on clean samples {course}.")
    word = {"better": "Better", "worse": "Worse"}.get(overall.verdict, "No significant change")
    return overall.verdict, [f"{word}: the {moved}", *on_clean]


def _shifts(pairing: Pairing, failure: str) -> tuple[Shift, dict[str, Shift]]:
    table = pairing.after
    before, after = pairing.before.failed(failure), table.failed(failure)

    def shifts(groups: list[Array]) -> Iterator[Shift]:
        tried = np.column_stack(groups)
        sides = ((tried & failed[:, None], tried) for failed in (before, after))
        for rows, one in zip(groups, tested_changes(table, *sides, corrected=True), strict=True):
            assert one.before is not None and one.after is not None
            assert one.difference and one.p_value is not None
            fixed, broken = int((rows & before & ~after).sum()), int((rows & after & ~before).sum())
            rates, verdict = (one.before, one.after, one.difference), _VERDICTS[one.direction]
            yield Shift(int(rows.sum()), *rates, fixed, broken, one.p_value, verdict)

    of_condition = [condition.perturbation for condition in table.conditions]
    groups = {
        name: rows
        for name in dict.fromkeys(of_condition)
        if (rows := np.array([one == name for one in of_condition])[table.condition]).any()
    }
    [overall] = shifts([np.ones(len(table), bool)])
    return overall, dict(zip(groups, shifts(list(groups.values())), strict=True))


def _components(
    pairing: Pairing, failure: str, accuracies: Accuracies
) -> dict[str, dict[str, Change]]:
    old, new = pairing.before, pairing.after
    if not (names := [name for name in new.graph.names if name in old.graph.names]):
        return {}

    def shared(table: Table, values: Array) -> Array:
        return values[:, [table.graph.index(name) for name in names]]

    def out_of_spec(table: Table) -> Ratios:
        return shared(table, table.violated), np.ones(len(table))

    def alpha(table: Table) -> Ratios:
        blamed = table.violated & table.failed(failure)[:, None]
        return shared(table, blamed), blamed.sum(axis=1)

    def share(table: Table) -> Ratios:
        return shared(table, pair_shares(table, failure)), table.failed(failure)

    measures = {
        "violation_rate": tested_changes(new, out_of_spec(old), out_of_spec(new)),
        "alpha": resampled_changes(new, alpha(old), alpha(new)),
    }
    if old.replayed and new.replayed:
        measures["share"] = resampled_changes(new, share(old), share(new))
    return {
        name: {measure: changes[column] for measure, changes in measures.items()}
        | {f"{kind}_accuracy": one for kind, one in accuracies.components.get(name, {}).items()}
        for column, name in enumerate(names)
    }
