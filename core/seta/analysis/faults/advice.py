"""The advice on injected faults: the silent ones first, in plain words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from seta.analysis.advice.recommendation import Advice
from seta.analysis.faults.effects import Effect
from seta.analysis.faults.pairs import FaultPairs
from seta.analysis.health import Finding
from seta.analysis.phrasing import counted, listed, percent, with_interval
from seta.analysis.resampling import rates
from seta.pipelines.traits import RANDOM, having
from seta.store.records import ENDINGS, FLAGGED, NOT_HIT, condition_of

_MOST_LEADING, _MOST_DETAILS = 3, 8
_WHEN = {
    "raises": "times out",
    "empty": "finds nothing",
    "drops_items": "loses items",
    "adds_items": "adds another sample's items",
    "swapped": "gives another sample's output",
    "stale": "gives its previous result",
    "cut_short": "is cut short",
}


def advise_on_faults(pairs: FaultPairs, found: Sequence[Effect]) -> Advice:
    """It names no component to fix: the one that was made to fail is not the finding."""
    if not found:
        headline = "Cannot tell yet: no injected fault has hit a call."
        if pairs.by_chance.any():
            headline = "Cannot tell: the answer nearly always changes, with or without a fault."
        return Advice("undecided", headline, "", failure="output")
    silent = _silent(pairs, found)
    notes = (*_stopped(found), *(f"{one}" for one in fault_findings(pairs)))
    if not silent:
        beyond = " more often than chance does" * bool(pairs.by_chance.any())
        headline = f"No injected fault changed an answer without a sign{beyond}."
        bound = max(found, key=lambda one: one.silent.high)
        step = (
            f"With {counted(bound.pairs, 'pair')}, {bound.name} may still be silent in up to "
            f"{percent(bound.silent.high)}."
        )
        return Advice(
            "nothing failed", headline, _totals(pairs), notes, failure="output", follow_up=step
        )
    others = [_sentence(pairs, one) for one in silent[1:_MOST_DETAILS]]
    if more := len(silent[_MOST_DETAILS:]):
        others.append(f"The table of effects has {counted(more, 'more silent fault')}.")
    return Advice(
        "guard",
        _sentence(pairs, silent[0]),
        _totals(pairs),
        (*others, *notes),
        failure="output",
        follow_up=_next_step(pairs, silent[0]),
    )


def silent_ones(pairs: FaultPairs, found: Sequence[Effect]) -> tuple[str, ...]:
    """What leads the advice of a run that has perturbations too."""
    silent = [_sentence(pairs, one) for one in _silent(pairs, found)][:_MOST_LEADING]
    return tuple(silent) or (advise_on_faults(pairs, found).headline,)


def fault_findings(pairs: FaultPairs) -> Iterator[Finding]:
    """Reasons to doubt the table of effects."""
    conditions = pairs.table.conditions
    for status, count in Counter(one.status for one in pairs.unscored).items():
        reason = next(one.reason for one in pairs.unscored if one.status == status).rstrip(".")
        seen = f"{counted(count, 'pair')} with a fault left unscored. The first: {reason}."
        yield Finding(f"faults: {status}", seen, "They are in no rate. Mend the cause, and resume.")
    reached = {conditions[index].component for index in set(pairs.table.condition.tolist())}
    missed = (conditions[condition_of(one.pair)] for one in pairs.missed if one.status == NOT_HIT)
    if unreached := sorted({str(one.component) for one in missed if one.component not in reached}):
        seen = f"No fault hit a call of {listed(unreached)}."
        remedy = "Nothing is known of those faults. Add samples that reach it."
        yield Finding("faults: not hit", seen, remedy, tuple(unreached))
    if random := having(RANDOM, pairs.table.traits):
        seen = f"Some answers change by chance, since {listed(sorted(random))} is random."
        remedy = (
            "That chance is taken off the silent shares, which widens their intervals. Where "
            "nearly every answer changes so, a fault has no row: give the output a relation."
        )
        yield Finding("faults: chance", seen, remedy, tuple(sorted(random)))


def _silent(pairs: FaultPairs, found: Sequence[Effect]) -> list[Effect]:
    """Those that are seen to be, by more than chance explains."""
    has_chance = pairs.by_chance.any()
    return [one for one in found if (one.silent.low if has_chance else one.silent.value) > 0]


def fault_in_words(pairs: FaultPairs, effect: Effect) -> str:
    """Such as "retrieve finds nothing"."""
    under = pairs.faults[effect.name].under
    fault = effect.fault.removeprefix(f"{under}+")
    kind, _, field = fault.partition(".")
    when = _WHEN.get(kind, f"has {kind} in its output")
    if kind.startswith("raises("):
        when = f"raises {kind.removeprefix('raises(').removesuffix(')')}"
    where = (f" in its field {field}" if field else "") + (f" under {under}" if under else "")
    return f"{effect.component} {when}{where}"


def _sentence(pairs: FaultPairs, effect: Effect) -> str:
    kind = effect.fault.removeprefix(f"{pairs.faults[effect.name].under}+")
    change = f"{percent(effect.silent.value)} of answers change with no sign"
    if pairs.table.graph.components[pairs.table.graph.index(effect.component)].output:
        check = "Nothing comes after it."
    elif effect.flagged.value:
        by = f", by {effect.stopped_at}" if _is_reporter(pairs, effect) else ""
        check = f"Only {percent(effect.flagged.value)} are flagged{by}."
    else:
        check = (
            "The error is caught and hidden."
            if kind.startswith("raises")
            else "Nothing after it checks."
        )
    risk = "" if effect.risk is None else f" At its weight, that is a risk of {effect.risk:.2g}."
    return f"When {fault_in_words(pairs, effect)}, {change}. {check}{risk}"


def _is_reporter(pairs: FaultPairs, effect: Effect) -> bool:
    """Whether all its flagged pairs stop at the component that its row names."""
    stops = set(pairs.stopped_at[pairs.rows_of(effect.name) & (pairs.ending == FLAGGED)].tolist())
    return effect.stopped_at is not None and stops == {pairs.table.graph.index(effect.stopped_at)}


def _next_step(pairs: FaultPairs, effect: Effect) -> str:
    graph = pairs.table.graph
    if graph.components[graph.index(effect.component)].output:
        return "If the answer shows it, say so with abstains=. Else its caller must check."
    readers = [one.name for one in graph.components if effect.component in one.reads]
    where = graph.main or listed(readers, "or") or "its reader"
    return f"Add a guard in {where} that raises, or gives an answer for which abstains= holds."


def _totals(pairs: FaultPairs) -> str:
    shares = rates(pairs.table, pairs.ending[:, None] == list(ENDINGS))
    each = [f"{with_interval(one)} {name}" for one, name in zip(shares, ENDINGS, strict=True)]
    return f"Of {counted(len(pairs.table), 'pair')} with a fault: {listed(each)}."


def _stopped(found: Sequence[Effect]) -> Iterator[str]:
    harmless: dict[str | None, list[str]] = {}
    for one in found:
        if not one.silent.value:
            harmless.setdefault(one.stopped_at, []).append(one.name)
    for component, names in harmless.items():
        if component:
            yield f"Never silent, and stopped at {component}: {listed(names)}."
