"""Holding a run to limits, so that a release can depend on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real

from seta.analysis.compare.accuracy import RIGHT, counted_in
from seta.analysis.compare.changes import Shift, chance, points
from seta.analysis.compare.clean_answers import constant_answer
from seta.analysis.compare.comparison import Comparison, RunLike, compare, results_of
from seta.analysis.compare.faults import fault_verdict
from seta.analysis.compare.losses import ACCURACY_LOSS, RAISING_LOSS, SET_ASIDE_LOSS
from seta.analysis.compare.verdicts import component_sentence
from seta.analysis.faults.effects import effects, parted_weights
from seta.analysis.held_back import held_back_note, maybe_trained_on, rows_without
from seta.analysis.phrasing import counted, listed, percent
from seta.analysis.raising import MAX_RAISED
from seta.analysis.resampling import Estimate, rate, rates
from seta.analysis.results import Results
from seta.analysis.table import Array, Table
from seta.analysis.weights import (
    Weights,
    conditions_named,
    lacking,
    untested,
    weighted,
    weights_note,
)
from seta.errors import SetaError
from seta.store.header import FINISHED
from seta.store.records import NOT_A_PAIR, SET_ASIDE, Count
from seta.usercode.notebooks import Displayed

MAX_SET_ASIDE = 0.05
# A baseline must hold this share of the run's pairs, and the run this share of the baseline's.
_LEAST_IN_COMMON = 0.5
# A perturbation that leaves more of its samples as they were tests nothing.
_MOST_UNCHANGED = 0.9
# A rise of this much is significant in all but very small runs, and fails in those too.
_LARGE_RISE = 0.25
_WORTH_A_WARNING = ("relations", "outputs", "raising", "seed")
_FAIL = {"any": "break a relation", "output": "change the answer", "wrong": "turn wrong"}
_WORDS = {"worse": "Significantly worse", "better": "Better", "unclear": "No clear change"}


@dataclass(frozen=True)
class Check:
    """One that `warns` has passed, and somebody should look all the same."""

    name: str
    passed: bool
    reason: str
    warns: bool = False

    @property
    def outcome(self) -> str:
        return "WARN" if self.warns else "pass" if self.passed else "FAIL"

    def __str__(self) -> str:
        return f"{self.outcome}  {self.name}: {self.reason}"


@dataclass(frozen=True)
class Verdict(Displayed):
    """True if every check passed. `str(verdict)` gives the reasons."""

    name: str
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def headline(self) -> str:
        total, failed = counted(len(self.checks), "check"), sum(not c.passed for c in self.checks)
        if failed:
            return f"'{self.name}' fails the gate on {failed} of {total}."
        warnings = "".join(f" Warning: {check.reason}" for check in self.checks if check.warns)
        return f"'{self.name}' passes the gate on all {total}.{warnings}"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join([*map(str, self.checks), self.headline])


def gate(
    run: RunLike,
    *,
    failure: str | None = None,
    max_failure_rate: float | None = None,
    conditions: Mapping[str, float] | None = None,
    components: Mapping[str, float] | None = None,
    baseline: RunLike | None = None,
    max_set_aside: float | None = None,
    min_clean_accuracy: float | None = None,
    min_perturbed_accuracy: float | None = None,
    weights: Weights | None = None,
    max_raised: float | None = None,
    held_back: bool | None = None,
    max_silent: float | None = None,
) -> Verdict:
    """Holds a run to limits. They are fractions, and a rate that equals its limit passes.

    Args:
        run: A run, or its path.
        failure: What fails a pair: "any", "output" or "wrong". If not given, limits are on "any",
            and a baseline is held against the final answer first, and then the components.
        max_failure_rate: Over all pairs.
        conditions: Limits on the failure rate under "fog" or "fog:3".
        components: Limits on the share of pairs in which a component is out of spec.
        baseline: An earlier run. The gate fails on significantly more failures or lower accuracy,
            and on any sample that is newly set aside.
        max_set_aside: For samples set aside, and for pairs left unscored; 5% if not given.
        min_clean_accuracy: Of the outputs that have `correct=`, on clean samples.
        min_perturbed_accuracy: The same on perturbed samples.
        weights: How often each condition occurs. Limits in `conditions` are not weighted.
        max_raised: For the clean calls of a part that raise behind a fallback; 40% if not given.
        held_back: Which samples count, for limits too, as in `compare`.
        max_silent: For each injected fault, on the share of its pairs that end silent. One at a
            graph's output is exempt, as nothing comes after it; so is one that `weights` omits.

    Returns:
        A verdict to print, with `.passed` and the `.checks`, each with `.passed` and `.reason`.

    Raises:
        SetaError: If there is no limit, or one is no fraction or names nothing in the run.

    Example:
        >>> verdict = seta.gate(run, max_failure_rate=0.2, baseline="release.seta")
        >>> assert verdict.passed, str(verdict)
    """
    conditions, components = conditions or {}, components or {}
    accuracies = {"clean": min_clean_accuracy, "perturbed": min_perturbed_accuracy}
    single = {"max_failure_rate": max_failure_rate, "max_set_aside": max_set_aside}
    single |= {"max_raised": max_raised, "max_silent": max_silent}
    single |= {f"min_{kind}_accuracy": limit for kind, limit in accuracies.items()}
    limits = [(name, limit) for name, limit in single.items() if limit is not None]
    limits += [*conditions.items(), *components.items()]
    if not limits and baseline is None:
        raise SetaError(
            "The gate has no limit to check. Give a maximum failure rate, a limit for accuracy, a "
            "condition or a component, or a baseline; or put them under [gate] in seta.toml."
        )
    for name, limit in limits:
        if not (isinstance(limit, Real) and 0 <= float(limit) <= 1):
            raise SetaError(f"The limit for {name} must be a rate from 0 to 1, not {limit!r}.")
    results = results_of(run)
    header = results.header
    checks = [_finished("complete", results)]
    if header.graph is None:
        return Verdict(header.name, tuple(checks))
    weights, of_faults = parted_weights(header.conditions, weights or {})
    if max_silent is not None:
        checks += _silent(results, max_silent, of_faults)
    earlier = [] if baseline is None else [results_of(baseline)]
    trained_on = maybe_trained_on([*earlier, results], held_back)
    whole = results.table.select(rows_without(results, trained_on))
    if len(whole) < len(results.table):
        note = held_back_note(len(whole.sample_starts), len(results.table.sample_starts))
        checks.append(Check("held back", bool(len(whole)), note))
        if not len(whole):
            return Verdict(header.name, tuple(checks))
    table = weighted(whole, weights) if weights else whole
    limited = failure or "any"
    judged = table.under(limited)
    checks += _left_out(results, MAX_SET_ASIDE if max_set_aside is None else max_set_aside)
    checks += _idle("perturbed samples", table.unchanged)
    checks += _raising(results, MAX_RAISED if max_raised is None else max_raised)
    if weights:
        checks.append(Check("weights", not untested(whole, weights), weights_note(whole, weights)))
    if max_failure_rate is not None:
        measured = rate(judged, judged.failed(limited)) if len(judged) else None
        checks.append(_within("failure rate", measured, max_failure_rate, _FAIL[limited]))
    checks += [_accurate(table, kind, low) for kind, low in accuracies.items() if low is not None]
    for name, limit in conditions.items():
        pairs = whole.under(limited)
        rows = conditions_named(pairs, name)[pairs.condition]
        measured = rates(pairs, pairs.failed(limited) & rows, rows)[0] if rows.any() else None
        idle = _idle(f"condition {name}", pairs.unchanged[rows])
        checks += idle or [_within(f"condition {name}", measured, limit, _FAIL[limited])]
    for name, limit in components.items():
        if not table.is_judged[index := table.graph.index(name)]:
            raise SetaError(f"{name} has no relations, so it is never out of spec. Give it one.")
        measured = rate(table, table.violated[:, index]) if table.active[:, index].any() else None
        checks.append(_within(f"component {name}", measured, limit, "have it out of spec"))
    if earlier:
        checks += _regression(earlier[0], results, failure, weights, held_back)
    elif constant := constant_answer(results.with_faults if header.has_only_faults else results):
        remedy = "It may ignore its input. Give labels, or samples that need other answers."
        checks.append(Check("clean answers", False, f"{constant} {remedy}"))
    return Verdict(header.name, tuple(checks))


def _finished(name: str, results: Results) -> Check:
    header = results.header
    if header.status == FINISHED and header.scored:
        return Check(name, True, f"The run finished, with {counted(header.scored, 'pair')}.")
    seen = f"'{header.name}' is {header.status}; {header.scored:,} of {header.planned:,} scored."
    return Check(name, False, f"{seen} {header.message or 'Let it finish, or resume it.'}")


def _left_out(results: Results, limit: float) -> Iterator[Check]:
    aside = [one.reason for one in results.samples.values() if one.status == SET_ASIDE]
    unscored = [one.reason for one in results.unscored if one.status not in NOT_A_PAIR]
    judged = len(results.table)
    if results.header.has_faults:
        unscored += [one.reason for one in results.fault_pairs.unscored]
        judged += len(results.fault_pairs.table)
    for name, reasons, total in (
        ("samples set aside", aside, len(results.samples)),
        ("pairs unscored", unscored, judged + len(unscored)),
    ):
        share = len(reasons) / max(total, 1)
        seen = f"{len(reasons):,} of {total:,} ({_beside(share, limit)}); {_limit(limit)}"
        passed = _holds(share, limit)
        yield Check(name, passed, seen if passed else f"{seen} The first: {reasons[0]}")


def _idle(name: str, unchanged: Array) -> list[Check]:
    if not len(unchanged) or unchanged.mean() <= _MOST_UNCHANGED:
        return []
    seen = f"{percent(unchanged.mean())} of the perturbed samples equal the clean ones"
    return [Check(name, False, f"{seen}, and pass untested. Use perturbations that suit the data.")]


def _raising(results: Results, limit: float) -> Iterator[Check]:
    if parts := results.raising:
        over = [part for part in parts if part.exceeds(limit)]
        seen = f"{' '.join(map(str, over or parts[:1]))} The limit is {limit * 100:g}%"
        if over:
            seen += "; if that is an ordinary outcome, raise it with --max-raised"
        elif parts[0].share > limit:
            seen += ", but those samples are too few"
        yield Check("raised calls", not over, f"{seen}.")


def _silent(results: Results, limit: float, weights: Weights) -> list[Check]:
    """The faults that are over the limit, or else the nearest to it."""
    if not results.header.has_faults:
        return [
            Check("silent faults", False, "The run injected no fault. Repeat it with --inject.")
        ]
    outputs = {one.name for one in results.table.graph.components if one.output}
    found = [one for one in effects(results.fault_pairs, weights) if one.component not in outputs]
    found.sort(key=lambda one: -one.silent.value)
    over = [one for one in found if not _holds(one.silent.value, limit)] or found[:1]
    what = "change the answer with no sign"
    checks = [_within(f"silent under {one.name}", one.silent, limit, what) for one in over]
    untested = "No fault was measured at a component that something follows. Inject one there."
    return checks or [Check("silent faults", False, untested)]


def _holds(value: float, limit: float) -> bool:
    return value <= limit + 1e-12


def _limit(limit: float) -> str:
    return f"the limit is {limit * 100:g}%."


def _beside(value: float, limit: float, sign: int = 1) -> str:
    """A rate that only just fails must not read the same as its limit. -1 is for a minimum."""
    digits, holds = 1, _holds(sign * value, sign * limit)
    while digits < 10 and _holds(sign * round(value, digits + 2), sign * limit) != holds:
        digits += 1
    return f"{value:.{digits}%}"


def _within(name: str, measured: Estimate | None, limit: float, what: str) -> Check:
    if measured is None:
        return Check(name, False, "No scored pair tests this limit. Add samples that do.")
    return Check(
        name,
        _holds(measured.value, limit),
        f"{_beside(measured.value, limit)} of pairs {what} (95% interval {percent(measured.low)} "
        f"to {percent(measured.high)}); {_limit(limit)}",
    )


def _accurate(table: Table, kind: str, least: float) -> Check:
    name, labelled = f"{kind} accuracy", counted_in(table, Count.LABELLED)
    if not labelled.any():
        return Check(name, False, "No answer was judged. Give labels, and an output correct=.")
    [measured] = rates(table, counted_in(table, RIGHT[kind]), labelled)
    return Check(
        name,
        _holds(least, measured.value),
        f"{_beside(measured.value, least, -1)} of {counted(int(labelled.sum()), 'answer')} are "
        f"right (95% interval {percent(measured.low)} to {percent(measured.high)}); the least "
        f"allowed is {least * 100:g}%.",
    )


def _regression(
    baseline: Results,
    results: Results,
    failure: str | None,
    weights: Weights | None,
    held_back: bool | None,
) -> Iterator[Check]:
    """The tests are one-sided, since only a change for the worse fails."""
    if baseline.header.path.resolve() == results.header.path.resolve():
        raise SetaError("The baseline is the run itself. Name an earlier run as the baseline.")
    if not (finished := _finished("baseline", baseline)).passed:
        yield finished
        return
    comparison = compare(baseline, results, failure=failure, weights=weights, held_back=held_back)
    if comparison.faults:
        verdict, reason = fault_verdict(comparison.faults)
        if comparison.overall is None:
            verdict, reason = comparison.verdict, str(comparison)
        yield Check("no more silent faults", verdict in ("better", "unclear"), reason)
        if results.header.has_only_faults and baseline.header.has_only_faults:
            return
    elif baseline.header.has_faults:
        yield Check("no more silent faults", False, "The run has none of the baseline's faults.")
    trained_on = maybe_trained_on([baseline, results], held_back)
    tables = [run.table.select(rows_without(run, trained_on)) for run in (baseline, results)]
    yield (comparable := _comparable(comparison, tables, weights))
    yield _no_loss(comparison, SET_ASIDE_LOSS, "None that the baseline traced.")
    if comparison.overall is None or not comparable.passed:
        return
    yield from _still_answers(comparison)
    if baseline.raising or results.raising:
        yield _no_loss(comparison, RAISING_LOSS, "No part raises significantly more than before.")
    yield _no_worse("no regression", overall := comparison.overall, comparison)
    if overall.verdict == "unclear" and overall.difference.value >= _LARGE_RISE:
        seen = f"{counted(comparison.samples, 'sample')} cannot show that so large a rise is chance"
        yield Check("enough samples", False, f"{seen}. Add samples to both runs.")
    if len(comparison.perturbations) > 1:
        for name, shift in comparison.perturbations.items():
            yield _no_worse(f"no regression under {name}", shift, comparison)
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


def _still_answers(comparison: Comparison) -> Iterator[Check]:
    accuracy = _no_loss(comparison, ACCURACY_LOSS, "None is significantly lower than before.")
    has_labels = any("clean_accuracy" in one for one in comparison.components.values())
    if has_labels or comparison.accuracy or not accuracy.passed:
        yield accuracy
    if (answers := comparison.answers) and (answers.warning or not comparison.accuracy):
        remedy = " It may ignore its input. Give labels to show otherwise, or renew the baseline."
        yield Check(
            "clean answers", not answers.warning, f"{answers}{remedy * bool(answers.warning)}"
        )


def _no_worse(name: str, shift: Shift, comparison: Comparison) -> Check:
    word = "Less steady, but more often right" if shift.more_often_right else _WORDS[shift.verdict]
    if shift.verdict == "better" and comparison.is_in_doubt:
        word = "Lower, which proves nothing here"
    failure = comparison.failure
    return Check(
        name,
        not shift.is_regression,
        f"{word}: {percent(shift.before)} to {percent(shift.after)} of pairs {_FAIL[failure]}, "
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
