"""Holding a run to limits, so that a release can depend on it."""

from collections.abc import Mapping
from numbers import Real

from seta.analysis.compare.clean_answers import constant_answer
from seta.analysis.compare.comparison import RunLike, results_of
from seta.analysis.faults.effects import parted_weights
from seta.analysis.gating.checks import FAILS, Check, Verdict, at_most
from seta.analysis.gating.regression import regression
from seta.analysis.gating.requirements import least_accuracy, limits_reached, silent_faults
from seta.analysis.gating.soundness import (
    MAX_SET_ASIDE,
    finished,
    left_out,
    left_unchanged,
    raised_calls,
)
from seta.analysis.held_back import held_back_note, maybe_trained_on, rows_without
from seta.analysis.raising import MAX_RAISED
from seta.analysis.resampling import rate, rates
from seta.analysis.weights import Weights, conditions_named, untested, weighted, weights_note
from seta.errors import SetaError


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
    max_clean_changed: float | None = None,
    holds_to: Mapping[str, float | str] | None = None,
    holds_within: float | None = None,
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
        max_clean_changed: For the clean answers that differ at all from the baseline's. If not
            given, over 5% is a warning, unless labels judge them.
        holds_to: By perturbation, the severity or the strength, such as "14 dB", that its
            `Run.limits` must reach. That is of the final answer, unless `failure` is given.
        holds_within: The failure rate of those limits; by default as in `Run.limits`.

    Returns:
        A verdict to print, with `.passed` and the `.checks`, each with `.passed` and `.reason`.

    Raises:
        SetaError: If there is no limit, or one is no fraction or names nothing in the run.

    Example:
        >>> verdict = seta.gate(run, max_failure_rate=0.2, baseline="release.seta")
        >>> assert verdict.passed, str(verdict)
    """
    by_name = {"conditions": conditions, "components": components, "holds_to": holds_to}
    for name, given in by_name.items():
        if given and not isinstance(given, Mapping):
            raise SetaError(f"{name} must be a dict from each name to its limit, not {given!r}.")
    conditions, components = conditions or {}, components or {}
    accuracies = {"clean": min_clean_accuracy, "perturbed": min_perturbed_accuracy}
    single = {"max_failure_rate": max_failure_rate, "max_set_aside": max_set_aside}
    single |= {"max_raised": max_raised, "max_silent": max_silent}
    single |= {"max_clean_changed": max_clean_changed}
    single |= {f"min_{kind}_accuracy": limit for kind, limit in accuracies.items()}
    limits = [(name, limit) for name, limit in single.items() if limit is not None]
    limits += [*conditions.items(), *components.items()]
    if holds_within is not None and not holds_to:
        raise SetaError("holds_within is the rate of the limits in holds_to. Give one, or drop it.")
    if not (limits or holds_to) and baseline is None:
        raise SetaError(
            "The gate has no limit to check. Give a maximum failure rate, a limit for accuracy, a "
            "condition or a component, or a baseline; or put them under [gate] in seta.toml."
        )
    if max_clean_changed is not None and baseline is None:
        raise SetaError("A limit on changed clean answers needs a baseline to hold them against.")
    for name, limit in limits:
        if not (isinstance(limit, Real) and 0 <= float(limit) <= 1):
            raise SetaError(f"The limit for {name} must be a rate from 0 to 1, not {limit!r}.")
    results = results_of(run)
    header = results.header
    checks = [finished("complete", results)]
    if header.graph is None:
        return Verdict(header.name, tuple(checks))
    weights, of_faults = parted_weights(header.conditions, weights or {})
    if max_silent is not None:
        checks += silent_faults(results, max_silent, of_faults)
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
    checks += left_out(results, MAX_SET_ASIDE if max_set_aside is None else max_set_aside)
    checks += left_unchanged("perturbed samples", table.unchanged)
    checks += raised_calls(results, MAX_RAISED if max_raised is None else max_raised)
    if weights:
        checks.append(Check("weights", not untested(whole, weights), weights_note(whole, weights)))
    if max_failure_rate is not None:
        measured = rate(judged, judged.failed(limited)) if len(judged) else None
        checks.append(at_most("failure rate", measured, max_failure_rate, FAILS[limited]))
    checks += [
        least_accuracy(table, kind, low) for kind, low in accuracies.items() if low is not None
    ]
    for name, limit in conditions.items():
        pairs = whole.under(limited)
        rows = conditions_named(pairs, name)[pairs.condition]
        measured = rates(pairs, pairs.failed(limited) & rows, rows)[0] if rows.any() else None
        untried = left_unchanged(f"condition {name}", pairs.unchanged[rows])
        checks += untried or [at_most(f"condition {name}", measured, limit, FAILS[limited])]
    for name, limit in components.items():
        if not table.is_judged[index := table.graph.index(name)]:
            raise SetaError(f"{name} has no relations, so it is never out of spec. Give it one.")
        measured = rate(table, table.violated[:, index]) if table.active[:, index].any() else None
        checks.append(at_most(f"component {name}", measured, limit, "have it out of spec"))
    if holds_to:
        checks += limits_reached(results, whole, holds_to, holds_within, failure or "output")
    if earlier:
        checks += regression(earlier[0], results, failure, weights, held_back, max_clean_changed)
    elif constant := constant_answer(results.with_faults if header.has_only_faults else results):
        remedy = "It may ignore its input. Give labels, or samples that need other answers."
        checks.append(Check("clean answers", False, f"{constant} {remedy}"))
    return Verdict(header.name, tuple(checks))
