"""The recommendation: written from the numbers, ranked by what-if."""

from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass, replace

import numpy as np

from seta.analysis.advice import explanations
from seta.analysis.advice.choices import Choice, choice, tiebreak
from seta.analysis.advice.noise import Floor
from seta.analysis.advice.ranking import (
    LEVEL,
    Fix,
    Lead,
    by_share,
    fix,
    lead_of,
    ranked_fixes,
    silenced,
)
from seta.analysis.advice.remedies import remedy
from seta.analysis.advice.unsteady import Unsteady, unsteady_components
from seta.analysis.phrasing import counted, listed, percent, with_interval
from seta.analysis.resampling import p_value
from seta.analysis.scores import failure_rates, is_low_confidence
from seta.analysis.table import Array, Table
from seta.store.records import MEMORY
from seta.usercode.notebooks import Displayed

# A single fix that removes less than this gives way to a set whose parts need each other.
_HELPS_MUCH = 0.2
_SYNERGY = 1.25
_ENOUGH = 0.8
_WORTH_A_SECOND = 0.05
_MOSTLY_NOISE = 0.5
_AS_OFTEN, _ENOUGH_PASSING = 0.9, 10
_NOTHING_FAILED = "Nothing failed, so there is no culprit."
_WITHIN_THE_FLOOR = (
    "Clean runs disagree with each other about as often. Make the pipeline steadier "
    "(a lower temperature, a looser relation), or perturb harder."
)


@dataclass(frozen=True)
class Advice(Displayed):
    """The recommendation. `str(advice)` is its whole text.

    Attributes:
        verdict: "fix", "fix together", "either", "undecided", "noise" or "nothing failed".
        components: The ones to fix; empty unless the evidence is significant.
        leaders: Those ahead so far.
        failure: The definition of failure that it rests on.
        alternatives: The component to fix instead, if a threshold that the headline names is wrong.
    """

    verdict: str
    headline: str
    rates: str
    reasons: tuple[str, ...] = ()
    components: tuple[str, ...] = ()
    leaders: tuple[str, ...] = ()
    p_value: float | None = None
    more_samples: int | None = None
    failure: str = "any"
    alternatives: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n".join(filter(None, (self.rates, self.headline, *self.reasons)))


def advise(table: Table, failure: str | None, floors: Mapping[str, Floor]) -> Advice:
    """With no `failure`, it names only what helps the final answer."""
    if failure is not None:
        return replace(_advise(table, failure, floors), failure=failure)
    broad = advise(table, "any", floors)
    if not table.failed("output").any():
        return broad
    narrow = advise(table, "output", floors)
    ahead, helping = set(broad.leaders), set(narrow.leaders)
    if ahead == helping or (ahead and ahead < helping and narrow.verdict == "either"):
        return broad
    other = "no component leads"
    if broad.leaders:
        # The leaders may be one set, or several fixes that are level.
        best = _lead(table, "any", sorted(map(table.graph.index, broad.leaders))).best.components
        first = [table.graph.names[index] for index in best]
        helps = fix(table, "output", best).removes
        other = (
            f"{listed(first)} would lead, but {_accounts(first)} for {percent(max(helps, 0))} of "
            "changed answers"
        )
    aside = f"This counts changed final answers. Counting every broken relation, {other}."
    return replace(narrow, reasons=(*narrow.reasons, aside))


def _advise(table: Table, failure: str, floors: Mapping[str, Floor]) -> Advice:
    failed, names = table.failed(failure), table.graph.names
    if not len(table):
        return Advice("undecided", "Cannot tell yet: no pair has been scored.", "")
    rates = _rates(table)
    if not failed.any():
        return Advice("nothing failed", _NOTHING_FAILED, rates, (_why_nothing_failed(table),))
    unsteady = unsteady_components(table)
    findings = tuple(f"{one.seen} {one.remedy}" for one in unsteady.values())
    noisy = _beyond_judging(table, floors, unsteady)
    # Where randomness is taken off the gains, a noisy component can stay a rival.
    rivals = [
        i for i, name in enumerate(names) if table.randomness.is_measured or name not in noisy
    ]
    lead = _lead(table, failure, rivals) if rivals else None
    if lead is None or _is_noise(table, failure, lead, noisy, unsteady):
        return Advice("noise", _noise_headline(unsteady), rates, findings or (_WITHIN_THE_FLOOR,))
    leaders = tuple(names[index] for one in (lead.best, *lead.equals) for index in one.components)
    leaders = tuple(dict.fromkeys(leaders))
    if _is_bystander(table, failed, lead.best):
        headline = (
            f"Cannot tell which component to fix: {listed(leaders)} differs first, but about "
            "as often in pairs that pass."
        )
        reason = "That may be harmless. Loosen its relation, or find out with a run with replay."
        return Advice("undecided", headline, rates, (reason,), leaders=leaders)
    verdict, headline = _headline(table, failure, lead)
    option = choice(table, failure, lead.best) if verdict == "fix" else None
    if verdict == "undecided" and lead.best.removes > 0:
        option = tiebreak(table, failure, ranked_fixes(table, failure, rivals, 1))
        option = None if option and option.other in unsteady else option
    reasons = [*_reasons(table, failure, lead, rivals, option, unsteady), *findings]
    if not table.randomness.is_measured:
        reasons += _noise(lead.best, names, floors)
    if failure == "wrong":
        reasons += explanations.wrong_in_spec(table)
    if is_low_confidence(table, failed):
        reasons.append("Low confidence: there are under 100 failed pairs or under 30 samples.")
    return Advice(
        verdict,
        option.headline if option else headline,
        rates,
        tuple(filter(None, reasons)),
        components=leaders if lead.is_significant else (),
        leaders=leaders if lead.best.removes > 0 else (),
        p_value=lead.p_value,
        more_samples=None if lead.is_significant else lead.more_samples,
        alternatives=(option.other,) if option and option.other else (),
    )


def _rates(table: Table) -> str:
    samples = counted(len(table.sample_starts), "sample")
    if table.distinct_samples < len(table.sample_starts):
        samples += f" ({table.distinct_samples:,} distinct)"
    rates = {failure: with_interval(one) for failure, one in failure_rates(table).items()}
    sentence = f"Of {counted(len(table), 'pair')} from {samples}, "
    if table.judged("any") != table.judged("output") or table.is_judged.all():
        sentence += f"some component broke a relation in {rates['any']}, and "
    sentence += f"the final answer changed in {rates['output']}."
    if "wrong" in rates:
        sentence += f" A right answer turned wrong in {rates['wrong']} of those with a label."
    return sentence


def _why_nothing_failed(table: Table) -> str:
    if table.failed("output").any():
        return "Answers changed, but none that was right turned wrong."
    if table.violated.any():
        return "Every violation was masked before it reached an output."
    return "Try more samples or higher severities."


def _beyond_judging(
    table: Table, floors: Mapping[str, Floor], unsteady: Mapping[str, Unsteady]
) -> set[str]:
    """Those whose failures cannot be put down to the perturbations."""
    found = {name for name, one in unsteady.items() if one.cause == MEMORY}
    if table.randomness.is_measured:
        return found
    return {name for name, floor in floors.items() if floor.is_within} | set(unsteady) - set(floors)


def _is_noise(
    table: Table, failure: str, lead: Lead, noisy: set[str], unsteady: Mapping[str, Unsteady]
) -> bool:
    best = lead.best
    leaders = {table.graph.names[i] for one in (best, *lead.equals) for i in one.components}
    if leaders & noisy or (leaders <= set(unsteady) and p_value(table, best.gain) >= LEVEL):
        return True
    if lead.is_significant or best.removes >= _HELPS_MUCH:
        return False
    chance = silenced(table, failure, range(len(table.graph.components)))
    return bool(
        noisy or table.weight @ chance >= _MOSTLY_NOISE * table.weight @ table.failed(failure)
    )


def _noise_headline(unsteady: Mapping[str, Unsteady]) -> str:
    if not unsteady:
        return "No culprit: the failures are within the noise floor."
    worst = max(unsteady.values(), key=lambda one: one.samples)
    return f"No culprit: clean input fails too, since {worst.name} {worst.habit}."


def _is_bystander(table: Table, failed: Array, best: Fix) -> bool:
    """Without replay, going wrong first is no evidence if passing pairs show it as often."""
    passed = table.weight * ~failed
    if table.replayed or np.count_nonzero(passed) < _ENOUGH_PASSING:
        return False
    violated = table.differs[:, best.components].any(axis=1)
    in_failed = np.average(violated, weights=table.weight * failed)
    return bool(np.average(violated, weights=passed) >= _AS_OFTEN * in_failed > 0)


def _lead(table: Table, failure: str, candidates: list[int]) -> Lead:
    fixes = ranked_fixes(table, failure, candidates, 1)
    if not table.replayed or fixes[0].removes >= _HELPS_MUCH:
        return lead_of(table, fixes)
    best_alone = max(fixes[0].removes, 0.0)
    for size in range(2, min(3, len(candidates)) + 1):
        sets = ranked_fixes(table, failure, candidates, size)
        if sets[0].removes > _SYNERGY * max(size * best_alone, fixes[0].removes) + 1e-9:
            fixes = sets
        if fixes[0].removes >= _HELPS_MUCH:
            return lead_of(table, fixes)
    order = by_share(table, failure, candidates)
    for size in range(4, len(order) + 1):
        larger = fix(table, failure, sorted(order[:size]))
        if larger.removes >= max(_HELPS_MUCH, _SYNERGY * size * best_alone):
            return lead_of(table, [larger])
    return lead_of(table, fixes)


def _headline(table: Table, failure: str, lead: Lead) -> tuple[str, str]:
    def named(one: Fix) -> str:
        return listed([table.graph.names[index] for index in one.components])

    best, what = lead.best, explanations.FAILED[failure]
    if best.removes <= 0:
        return "undecided", "Cannot tell yet: no fix that was tried removes any failures."
    choices = listed([named(one) for one in (best, *lead.equals)], "or")
    if not lead.is_significant:
        rival = lead.rival
        if rival.removes <= 0:
            return "undecided", (
                f"Cannot tell yet which component to fix: {choices} {_accounts(best.components)} "
                f"for {percent(best.removes)} of {what}, but on too few samples to be sure."
            )
        if rival.removes >= best.removes - 1e-9:
            return "undecided", (
                f"Cannot tell yet which component to fix: {choices} and {named(rival)} are level, "
                f"at {percent(best.removes)} of {what} each."
            )
        against = f", against {percent(rival.removes)} for {named(rival)}"
        return "undecided", (
            f"Cannot tell yet which component to fix: the lead of {choices} "
            f"({percent(best.removes)} of {what}{against}) may be chance."
        )
    if not table.replayed:
        headline = f"{choices} differs first in {percent(best.removes)} of {what}"
        return "fix", f"{headline}, which may be harmless."
    if lead.equals:
        return "either", f"Fix {choices}: each choice repairs the same pairs."
    if len(best.components) > 1:
        return "fix together", f"Fix {named(best)} together: no single fix helps much."
    return "fix", f"Fix {named(best)} first."


def _reasons(
    table: Table,
    failure: str,
    lead: Lead,
    candidates: list[int],
    option: Choice | None,
    unsteady: Mapping[str, Unsteady],
) -> Iterator[str]:
    best, names = lead.best, table.graph.names
    if best.removes <= 0:
        return
    if not lead.is_significant:
        more = lead.more_samples
        yield (
            f"About {counted(_rounded(more), 'more sample')} would settle it, if the gap is real."
            if more
            else "They are level, so no number of samples can be given; try twice as many."
        )
    yield explanations.effect(table, failure, best)
    if failure != "output" or not table.replayed:
        yield explanations.final_answer(table, best.components)
    if option:
        yield option.reason
    yield explanations.conditions(table, best)
    if table.replayed and len(best.components) == 1 and best.removes < _ENOUGH and candidates[1:]:
        two = ranked_fixes(table, failure, candidates, 2)[0]
        if two.removes >= best.removes + _WORTH_A_SECOND:
            both = listed([names[index] for index in two.components])
            yield (
                f"One fix is not enough. The best two are {both}, "
                f"which remove {percent(two.removes)} of {explanations.FAILED[failure]}."
            )
    if lead.is_significant and table.replayed:
        yield from (remedy(table, index, best, unsteady) for index in best.components)
    yield from explanations.alpha_disagreement(table, failure, best)
    if table.replayed:
        yield from explanations.loose_relations(table, option.other if option else None)
        yield from explanations.negative_shares(table, failure)
        yield "Hardening stands for a perfectly robust replacement, so a real fix gains less."
    else:
        yield "This rests on the first call that differs; run with replay for a causal answer."


def _noise(best: Fix, names: list[str], floors: Mapping[str, Floor]) -> Iterator[str]:
    for name in (names[index] for index in best.components):
        if name in floors and floors[name].rate.value > 0:
            yield (
                f"{name} also disagrees with itself on {percent(floors[name].rate.value)} of clean "
                "runs, so part of that gain is its own randomness."
            )


def _accounts(components: Sized) -> str:
    return "accounts" if len(components) == 1 else "account"


def _rounded(number: int) -> int:
    """To two digits, which is more than the estimate deserves."""
    return round(number, 2 - len(str(number)))
