"""The checks of a run against its baseline."""

from collections.abc import Iterator

from seta.analysis.compare.changes import Shift, chance, points
from seta.analysis.compare.clean_answers import CleanAnswers
from seta.analysis.compare.comparison import Comparison, compare
from seta.analysis.compare.faults import fault_verdict
from seta.analysis.compare.losses import ACCURACY_LOSS, RAISING_LOSS, SET_ASIDE_LOSS
from seta.analysis.compare.verdicts import component_sentence
from seta.analysis.gating.checks import FAILS, Check, beside, is_within, limit_text
from seta.analysis.gating.soundness import finished
from seta.analysis.held_back import maybe_trained_on, rows_without
from seta.analysis.phrasing import counted, listed, percent
from seta.analysis.results import Results
from seta.analysis.table import Table
from seta.analysis.weights import Weights, lacking, weighted
from seta.errors import SetaError

# A baseline must hold this share of the run's pairs, and the run this share of the baseline's.
_LEAST_IN_COMMON = 0.5
# A rise of this much is significant in all but very small runs, and fails in those too.
_LARGE_RISE = 0.25
_MANY_CHANGED = 0.05
_WORTH_A_WARNING = ("relations", "outputs", "raising", "seed")
_WORDS = {"worse": "Significantly worse", "better": "Better", "unclear": "No clear change"}


def regression(
    baseline: Results,
    results: Results,
    failure: str | None,
    weights: Weights | None,
    held_back: bool | None,
    max_clean_changed: float | None,
) -> Iterator[Check]:
    """The checks against a baseline. They are one-sided, as only a change for the worse fails."""
    if baseline.header.path.resolve() == results.header.path.resolve():
        raise SetaError("The baseline is the run itself. Name an earlier run as the baseline.")
    if not (complete := finished("baseline", baseline)).passed:
        yield complete
        return
    comparison = compare(baseline, results, failure=failure, weights=weights, held_back=held_back)
    if max_clean_changed is not None:
        yield _clean_changed(comparison.answers, max_clean_changed)
    if comparison.faults:
        verdict, reason = fault_verdict(comparison.faults)
        if comparison.overall is None:
            verdict, reason = comparison.verdict, str(comparison)
        yield Check("no more silent faults", verdict in ("better", "unclear"), reason)
        if results.header.has_only_faults and baseline.header.has_only_faults:
            return
    elif baseline.header.has_faults:
        yield Check("no more silent faults", False, "No fault was measured in both runs.")
    trained_on = maybe_trained_on([baseline, results], held_back)
    tables = [run.table.select(rows_without(run, trained_on)) for run in (baseline, results)]
    yield (comparable := _comparable(comparison, tables, weights))
    yield _no_loss(comparison, SET_ASIDE_LOSS, "None that the baseline traced.")
    if comparison.overall is None or not comparable.passed:
        return
    yield from _still_answers(comparison, is_limited=max_clean_changed is not None)
    if baseline.raising or results.raising:
        yield _no_loss(comparison, RAISING_LOSS, "No part raises significantly more than before.")
    yield _no_worse("no regression", overall := comparison.overall, comparison)
    if overall.verdict == "unclear" and overall.difference.value >= _LARGE_RISE:
        seen = f"{counted(comparison.samples, 'sample')} cannot show that so large a rise is chance"
        yield Check("enough samples", False, f"{seen}. Add samples to both runs.")
    if len(comparison.perturbations) > 1:
        for name, shift in comparison.perturbations.items():
            yield _no_worse(f"no regression under {name}", shift, comparison)
    if fallen := [one.text for one in comparison.caveats if one.check == "limits"]:
        remedy = "To fail on that, use --holds-to."
        yield Check("limits", True, " ".join([*fallen, remedy]), warns=True)
    if failure is None and len(results.table.graph.judged) > 1:
        yield _no_worse_inside(comparison)


def _comparable(comparison: Comparison, tables: list[Table], weights: Weights | None) -> Check:
    """`tables` are the baseline's and the run's."""
    if comparison.verdict == "incomparable":
        return Check("baseline", False, " ".join(c.text for c in comparison.caveats if c.blocks))
    if weights:
        counting = {name: weight for name, weight in weights.items() if weight}
        if missing := lacking(tables[0], counting):
            return Check("baseline", False, f"It has no {listed(missing)}. Make it again.")
        tables = [weighted(table, counting) for table in tables]
    most = max(map(len, tables))
    common = f"{comparison.pairs:,} of {counted(most, 'pair')} are in both runs."
    if comparison.pairs < _LEAST_IN_COMMON * most:
        remedy = "Make the baseline again, as this run was made."
        return Check("baseline", False, f"Only {common} {remedy}")
    notes = [c.text for c in comparison.caveats if c.check in _WORTH_A_WARNING]
    reason = " ".join([f"'{comparison.baseline}' is comparable: {common}", *notes])
    return Check("baseline", True, reason, warns=bool(notes))


def _no_loss(comparison: Comparison, check: str, otherwise: str) -> Check:
    lost = [loss.text for loss in comparison.losses if loss.check == check]
    return Check(check, not lost, " ".join(lost) or otherwise)


def _still_answers(comparison: Comparison, is_limited: bool) -> Iterator[Check]:
    accuracy = _no_loss(comparison, ACCURACY_LOSS, "None is significantly lower than before.")
    has_labels = any("clean_accuracy" in one for one in comparison.components.values())
    if has_labels or comparison.accuracy or not accuracy.passed:
        yield accuracy
    if (answers := comparison.answers) and (answers.warning or not comparison.accuracy):
        if answers.warning:
            remedy = (
                "It may ignore its input. Give labels to show otherwise, or renew the baseline."
            )
            yield Check("clean answers", False, f"{answers} {remedy}")
        elif not is_limited:
            are_many = (answers.changed or 0) > _MANY_CHANGED * answers.samples
            remedy = (
                " No label says whether for the better. To limit them, use --max-clean-changed."
            )
            yield Check("clean answers", True, f"{answers}{remedy * are_many}", warns=are_many)


def _clean_changed(answers: CleanAnswers | None, limit: float) -> Check:
    name = "clean answers changed"
    if answers is None:
        return Check(name, False, "The runs have no pair in common, so none can be counted.")
    if answers.changed is None:
        return Check(name, False, "A private or stripped run holds no answers. Use whole runs.")
    share = answers.changed / max(answers.samples, 1)
    seen = f"{answers.changed:,} of {answers.samples:,} ({beside(share, limit)}) differ in any way"
    return Check(name, is_within(share, limit), f"{seen}; {limit_text(limit)}")


def _no_worse(name: str, shift: Shift, comparison: Comparison) -> Check:
    word = "Less steady, but more often right" if shift.more_often_right else _WORDS[shift.verdict]
    if shift.verdict == "better" and comparison.is_in_doubt:
        word = "Lower, which proves nothing here"
    failure = comparison.failure
    return Check(
        name,
        not shift.is_regression,
        f"{word}: {percent(shift.before)} to {percent(shift.after)} of pairs {FAILS[failure]}, "
        f"{points(shift.difference)}, {chance(shift.p_value)}; {shift.fixed:,} fixed, "
        f"{shift.broken:,} newly broken.",
    )


def _no_worse_inside(comparison: Comparison) -> Check:
    """A component may get worse if the final answer gains."""
    name, worse = "no regression inside", component_sentence(comparison.moved, 1)
    if not worse:
        return Check(name, True, "No component is out of spec significantly more often.")
    gains = comparison.verdict == "better"
    return Check(name, gains, worse + " The final answer is better." * gains, warns=gains)
