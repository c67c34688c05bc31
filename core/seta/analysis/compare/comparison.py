"""What changed between two runs, on the pairs that they have in common."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from seta.analysis.causes import pair_shares, shared_out
from seta.analysis.compare.accuracy import Accuracies, accuracy_changes
from seta.analysis.compare.changes import Change, Ratios, Shift, resampled_changes, tested_changes
from seta.analysis.compare.clean_answers import CleanAnswers, clean_answers
from seta.analysis.compare.common_pairs import Caveat, Pairing, pair_up
from seta.analysis.compare.faults import FaultChange, fault_changes, fault_verdict
from seta.analysis.compare.limits import LimitChange, limit_changes
from seta.analysis.compare.losses import (
    ACCURACY_LOSS,
    SET_ASIDE_LOSS,
    Loss,
    left_out,
    newly_raising,
)
from seta.analysis.compare.stretches import StretchChange, stretch_changes
from seta.analysis.compare.verdicts import Evidence, moved_components, verdict_of
from seta.analysis.faults.effects import parted_weights
from seta.analysis.phrasing import listed, percent
from seta.analysis.results import Results
from seta.analysis.run import Run
from seta.analysis.table import Array, Table
from seta.analysis.weights import Weights, weights_note
from seta.errors import SetaError
from seta.store.header import read_header
from seta.store.workspace import short_id
from seta.usercode.notebooks import Displayed

RunLike = Run | Results | str | os.PathLike[str]
_VERDICTS = {-1: "better", 0: "unclear", 1: "worse"}

# The `reason` of a verdict that they decided.
INJECTED_FAULTS = "injected faults"


@dataclass(frozen=True)
class Comparison(Displayed):
    """`verdict` is "better", "worse", "unclear" or "incomparable".

    It is that of `overall`, the rate of `failure`, which is None with no pair in common. Otherwise
    `reason` says in a few words what decided: `losses`, collapsed `answers`, a part that is down,
    the labels, or the components whose out-of-spec rate has significantly `moved`.

    `components` maps a component of both runs to its "violation_rate" and "alpha"; with replay, its
    "share"; and with labels, its "clean_accuracy" and "perturbed_accuracy". `accuracy` has the
    final answer's, as "clean" and "perturbed". The p-values and intervals of `perturbations`, and
    those of the accuracies, allow for their number. `stretches` has the share of each stretch of
    either run as one: within it, the components' own shares say nothing of where the weakness is.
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
    reason: str = ""
    moved: dict[str, Change] = field(default_factory=dict)
    # A lower failure rate may then only mean that it has stopped working.
    is_in_doubt: bool = False
    # Each injected fault of both runs. A rise in its silent failures makes the verdict "worse".
    faults: dict[str, FaultChange] = field(default_factory=dict)
    stretches: dict[str, StretchChange] = field(default_factory=dict)
    # They decide no verdict, which rests on the conditions that both runs asked for.
    limits: dict[str, LimitChange] = field(default_factory=dict)

    def changes_in(self, measure: str) -> dict[str, Change]:
        """One measure of `components`, by name. For "share", a stretch stands for its members."""
        found = {name: one[measure] for name, one in self.components.items() if measure in one}
        for name, stretch in self.stretches.items() if measure == "share" else ():
            others = {key: one for key, one in found.items() if key not in stretch.components}
            found = {name: stretch.share} | others
        return found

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
    baseline: RunLike,
    run: RunLike,
    *,
    failure: str | None = None,
    weights: Weights | None = None,
    held_back: bool | None = None,
) -> Comparison:
    """How `run` differs from `baseline`, on the pairs that both scored.

    Args:
        baseline: The earlier run, or its path.
        run: The later run, or its path.
        failure: What fails a pair: "any", "output" or "wrong". If not given, the final answer
            decides, by its labels too, and then the components.
        weights: How often each condition occurs, by "fog" or "fog:3". The others are left out.
        held_back: True judges on the held-back half of the samples, and False on all: nothing was
            trained on an export. If not given, samples that were exported earlier are left out.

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
    weights = weights and parted_weights(new.header.conditions, weights)[0]
    found = compared(old, new, pair_up(old, new, failure, held_back), failure, weights)
    return with_limits(with_fault_changes(found, old, new, held_back), old, new, held_back)


def with_limits(
    found: Comparison, old: Results, new: Results, held_back: bool | None
) -> Comparison:
    """Not where a changed answer means something else in each run, or a steady one says nothing."""
    is_unlike = any(one.blocks or one.check == "outputs" for one in found.caveats)
    if found.overall is None or is_unlike or found.is_in_doubt:
        return found
    failure = "wrong" if found.failure == "wrong" else "output"
    limits = limit_changes(old, new, failure, held_back)
    # A limit can fall between two levels that were asked for, where no pooled figure shows it.
    fallen = [
        Caveat(
            "limits",
            f"Its limit under {name} fell: it held {one.before}, and now "
            f"{f'only {one.after}' if one.after else 'at no tested level'}.",
        )
        for name, one in limits.items()
        if one.verdict == "worse" and found.verdict != "worse"
    ]
    return replace(found, limits=limits, caveats=(*found.caveats, *fallen))


def with_fault_changes(
    found: Comparison, old: Results, new: Results, held_back: bool | None
) -> Comparison:
    """With the injected faults that the runs share. Where they share nothing else, those decide."""
    if not (old.header.has_faults and new.header.has_faults):
        return found
    sides = old.with_faults, new.with_faults
    pairing = pair_up(*sides, "output", held_back)
    if not (changes := fault_changes(old, new, pairing)):
        return found
    verdict, headline = fault_verdict(changes)
    if found.overall is not None:
        decides = found.verdict == "unclear" and not found.reason and verdict != "unclear"
        decides |= verdict == "worse" and found.verdict in ("better", "unclear")
        if decides:
            found = replace(found, verdict=verdict, reason=INJECTED_FAULTS)
        sentences = [headline, found.headline] if decides else [found.headline, headline]
        return replace(found, headline=" ".join(sentences), faults=changes)
    # A guard that refuses clean samples too has no silent failure either.
    clean = accuracy_changes(pairing).answer.get("clean")
    answers = clean_answers(*sides, pairing, bool(clean and clean.direction > 0))
    losses = list(left_out(*sides))
    if clean and clean.direction < 0:
        fall = f"from {percent(clean.before or 0)} to {percent(clean.after or 0)}"
        losses.append(Loss(ACCURACY_LOSS, f"Accuracy on clean samples fell {fall}."))
    doubts = [*(loss.text for loss in losses), *filter(None, [answers.warning and str(answers)])]
    if any(caveat.blocks for caveat in pairing.caveats):
        verdict, headline = "incomparable", "These runs cannot be compared fairly."
    elif doubts:
        verdict, headline = "worse", " ".join([*doubts, headline])
    elif answers.changed:
        headline += f" {answers}"
    return replace(
        found,
        verdict=verdict,
        headline=headline,
        samples=len(pairing.after.sample_starts),
        caveats=pairing.caveats,
        answers=answers,
        losses=tuple(losses),
        pairs=len(pairing.after),
        is_in_doubt=bool(doubts),
        faults=changes,
    )


def compared(
    old: Results, new: Results, pairing: Pairing, asked: str | None, weights: Weights | None
) -> Comparison:
    """`asked` is the definition of failure that the user gave, if any."""
    failure, caveats = pairing.failure, list(pairing.caveats)
    if weights:
        note = weights_note(pairing.after, weights)
        pairing = pairing.weighted(weights)
        caveats.append(Caveat("weights", note, blocks=not len(pairing.after)))
    was_down = [part for part in old.raising if part.exceeds()]
    known = {part.name for part in was_down}
    down = [part for part in new.raising if part.exceeds() and part.name not in known]
    caveats += [Caveat("raising", f"In the baseline, {part}") for part in was_down]
    samples, judged = len(pairing.after.sample_starts), pairing.under(failure)
    if samples and not len(judged.after):
        caveats.append(Caveat("labels", "A label judges no pair in both runs.", blocks=True))
    overall, by_perturbation = _shifts(judged, asked is None) if len(judged.after) else (None, {})
    accuracies = accuracy_changes(pairing)
    clean = accuracies.answer.get("clean")
    is_more_accurate = bool(clean and clean.direction > 0)
    answers = clean_answers(old, new, pairing, is_more_accurate) if samples else None
    losses = (
        *left_out(old, new),
        *newly_raising(old, new, pairing),
        *(Loss(ACCURACY_LOSS, text) for text in accuracies.losses),
    )
    components = _components(judged, accuracies) if overall else {}
    moved = moved_components(_inner_rates(judged, components)) if asked is None else {}
    if overall is None or answers is None or any(caveat.blocks for caveat in caveats):
        lost = [loss.text for loss in losses if loss.check == SET_ASIDE_LOSS]
        verdict, reason = "incomparable", ""
        sentences = ["These runs cannot be compared fairly.", *lost]
    else:
        verdict, reason, sentences = verdict_of(
            Evidence(
                failure, overall, losses, down, answers, accuracies.answer, moved, asked is None
            )
        )
        worse = [name for name, shift in by_perturbation.items() if shift.is_regression]
        if worse and not overall.is_regression:
            sentences.append(f"It is worse under {listed(worse)}.")
            reason = reason or f"worse under {listed(worse)}"
    old_title, new_title = titles([old, new])
    return Comparison(
        baseline=old_title,
        name=new_title,
        failure=failure,
        verdict=verdict,
        headline=" ".join(filter(None, sentences)),
        samples=samples,
        overall=overall,
        perturbations=by_perturbation,
        components=components,
        caveats=tuple(caveats),
        accuracy=accuracies.answer,
        answers=answers,
        losses=losses,
        pairs=len(pairing.after),
        reason=reason,
        moved=moved,
        is_in_doubt=bool(losses or down or (answers and answers.warning)),
        stretches=stretch_changes(judged, [*new.suspects, *old.suspects]) if overall else {},
    )


def titles(runs: Sequence[Results]) -> list[str]:
    """Runs are often named alike, after their pipeline. Those are told apart by their files."""
    names = [run.header.name for run in runs]
    return [
        name if names.count(name) == 1 else f"{name} ({short_id(run.header.path)})"
        for name, run in zip(names, runs, strict=True)
    ]


def changed_rows(
    results: Results, baseline: Results, failure: str, change: str, held_back: bool | None = None
) -> Array:
    """A mask over `results.table`: pairs that the baseline failed and it passes, or the reverse."""
    if change not in ("fixed", "broken"):
        raise SetaError(f"change must be 'fixed' or 'broken', not {change!r}.")
    pairing = pair_up(baseline, results, failure, held_back).under(failure)
    before, after = pairing.failed(failure)
    mask = np.zeros(len(results.table), bool)
    mask[pairing.rows] = before & ~after if change == "fixed" else after & ~before
    return mask


def _shifts(pairing: Pairing, labels_decide: bool) -> tuple[Shift, dict[str, Shift]]:
    table, (before, after) = pairing.after, pairing.failed(pairing.failure)

    def is_more_often_right(rows: Array) -> bool:
        change = accuracy_changes(pairing.select(rows)).answer.get("perturbed")
        return bool(change and change.direction > 0)

    def shifts(groups: list[Array]) -> Iterator[Shift]:
        tried = np.column_stack(groups)
        sides = ((tried & failed[:, None], tried) for failed in (before, after))
        for rows, one in zip(groups, tested_changes(table, *sides, corrected=True), strict=True):
            assert one.before is not None and one.after is not None
            assert one.difference and one.p_value is not None
            fixed, broken = int((rows & before & ~after).sum()), int((rows & after & ~before).sum())
            rates, verdict = (one.before, one.after, one.difference), _VERDICTS[one.direction]
            excused = labels_decide and verdict == "worse" and is_more_often_right(rows)
            yield Shift(int(rows.sum()), *rates, fixed, broken, one.p_value, verdict, excused)

    of_condition = [condition.perturbation for condition in table.conditions]
    groups = {
        name: rows
        for name in dict.fromkeys(of_condition)
        if (rows := np.array([one == name for one in of_condition])[table.condition]).any()
    }
    [overall] = shifts([np.ones(len(table), bool)])
    return overall, dict(zip(groups, shifts(list(groups.values())), strict=True))


def _inner_rates(pairing: Pairing, components: dict[str, dict[str, Change]]) -> dict[str, Change]:
    """The out-of-spec rates that the final answer's does not already give."""
    outputs = pairing.parts.outputs
    return {
        name: changes["violation_rate"]
        for name, changes in components.items()
        if "violation_rate" in changes and outputs != ((name, name),)
    }


def _components(pairing: Pairing, accuracies: Accuracies) -> dict[str, dict[str, Change]]:
    """One whose relations differ has only its accuracy."""
    old, new, failure, names = (
        pairing.before,
        pairing.after,
        pairing.failure,
        pairing.parts.components,
    )
    found = {
        name: {f"{kind}_accuracy": one for kind, one in changes.items()}
        for name, changes in accuracies.components.items()
    }

    def shared(table: Table, values: Array) -> Array:
        return values[:, [table.graph.index(name) for name in names]]

    def out_of_spec(table: Table) -> Ratios:
        return shared(table, table.violated), np.ones(len(table))

    def alpha(table: Table) -> Ratios:
        blamed = table.violated & table.failed(failure)[:, None]
        return shared(table, blamed), blamed.sum(axis=1)

    def share(table: Table) -> Ratios:
        return shared(table, pair_shares(table, failure)), shared_out(table, failure)

    if names:
        measures = {
            "violation_rate": tested_changes(new, out_of_spec(old), out_of_spec(new)),
            "alpha": resampled_changes(new, alpha(old), alpha(new)),
        }
        if old.replayed and new.replayed:
            measures["share"] = resampled_changes(new, share(old), share(new))
        for column, name in enumerate(names):
            found[name] = {key: one[column] for key, one in measures.items()} | found.get(name, {})
    return {name: found[name] for name in new.graph.names if found.get(name)}
