"""The recommendation: written from the numbers, ranked by what-if."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from seta.analysis.advice import explanations
from seta.analysis.advice.choices import Choice, choice, tiebreak
from seta.analysis.advice.headlines import Headline, free_text, headline, name_of
from seta.analysis.advice.noise import Floor
from seta.analysis.advice.ranking import HELPS_MUCH, Fix, Lead, lead_among, ranked_fixes
from seta.analysis.advice.remedies import remedy
from seta.analysis.causes import exceeds_noise_floor
from seta.analysis.phrasing import counted, listed, percent, with_interval
from seta.analysis.scores import failure_rates, is_low_confidence
from seta.analysis.suspects import with_stretches
from seta.analysis.table import Array, Table
from seta.analysis.unsteady import Unsteady, unsteady_components
from seta.usercode.notebooks import Displayed

_ENOUGH, _NEARLY_ALL = 0.8, 0.9
_WORTH_A_SECOND = 0.05
_AS_OFTEN, _ENOUGH_PASSING = 0.9, 10
_NOTHING_FAILED = "Nothing failed, so there is no culprit."
_WITHIN_THE_FLOOR = (
    "Clean runs disagree with each other about as often. Give the output a relation that accepts "
    "harmless differences, or perturb harder."
)


@dataclass(frozen=True)
class Advice(Displayed):
    """The recommendation. `str(advice)` is its summary, and then the details.

    Attributes:
        verdict: "fix", "fix together", "either", "between", "undecided", "noise" or
            "nothing failed"; and "guard" for a run of injected faults alone, if some are silent.
        components: The ones to fix; empty unless the evidence is significant. With "between", the
            stretch: first where the answer turns, then what hands the change on.
        leaders: Those ahead so far.
        failure: The definition of failure that it rests on.
        alternatives: The component to fix instead, if a threshold that the headline names is wrong.
        follow_up: One sentence after the headline: what the fix gains, or what to do next.
        how_it_fails: The top failure groups of `components`, in a sentence of the details.
        on_faults: The gravest silent ones, in a run with injected faults beside its perturbations.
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
    follow_up: str = ""
    on_faults: tuple[str, ...] = ()
    how_it_fails: str = ""

    @property
    def summary(self) -> str:
        """At most three short sentences."""
        return f"{self.headline} {self.follow_up}".strip()

    @property
    def details(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.rates, self.how_it_fails, *self.reasons)))

    def __str__(self) -> str:
        lines = [line for line in (self.headline, self.follow_up) if line]
        lines = [*self.on_faults, "", *lines] if self.on_faults else lines
        details = ["", "Details:", *(f"- {line}" for line in self.details)]
        return "\n".join([*lines, *(details if self.details else ())])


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
        best = lead_among(table, "any", sorted(map(table.graph.index, broad.leaders))).best
        other = f"{listed([name_of(table, index) for index in best.components])} would lead"
        if table.replayed:
            other += f", but that fix {explanations.what_if(table, 'output', best.components)}"
    aside = f"This counts changed final answers. Counting every broken relation, {other}."
    return replace(narrow, reasons=(*narrow.reasons, aside))


def rivals_of(table: Table, floors: Mapping[str, Floor]) -> list[int]:
    """The components that may be named. Where replay has drawn them afresh, random ones may too."""
    noisy = dict.fromkeys(unsteady_components(table), True)
    noisy |= {name: floor.is_within for name, floor in floors.items()}
    return [
        i
        for i, name in enumerate(table.graph.names)
        if table.has_noise_floor or not noisy.get(name)
    ]


def _advise(table: Table, failure: str, floors: Mapping[str, Floor]) -> Advice:
    failed, names = table.failed(failure), table.graph.names
    if not len(table):
        return Advice("undecided", "Cannot tell yet: no pair has been scored.", "")
    rates = _rates(table)
    if not failed.any() and table.unchanged.mean() > _NEARLY_ALL:
        text = "Cannot tell how robust it is: the perturbations changed next to nothing."
        return Advice("undecided", text, rates, follow_up="Choose some that suit the data.")
    if not failed.any():
        return Advice("nothing failed", _NOTHING_FAILED, rates, (_why_nothing_failed(table),))
    unsteady = unsteady_components(table)
    findings = tuple(f"{one.seen} {one.remedy}" for one in unsteady.values())
    if failure != "wrong" and (said := free_text(table)):
        return Advice(said.verdict, said.text, rates, findings, follow_up=said.follow_up)
    rivals = rivals_of(table, floors)
    lead = lead_among(table, failure, rivals) if rivals else None
    if lead is None or _is_noise(table, failure, lead, rivals):
        return Advice("noise", _noise_headline(unsteady), rates, findings or (_WITHIN_THE_FLOOR,))
    said = headline(table, failure, lead)
    leaders = tuple(names[index] for index in said.components)
    if unsteady and table.replayed and not table.has_noise_floor:
        text = f"Cannot tell which component to fix, since {listed(list(unsteady))} is random."
        step = "Repeat the run: this one is from before replay told chance from weakness."
        return Advice("undecided", text, rates, findings, leaders=leaders, follow_up=step)
    if _is_bystander(table, failed, lead.best):
        text = (
            f"Cannot tell which component to fix: {listed(leaders)} differs first, but about "
            "as often in pairs that pass."
        )
        step = "That may be harmless, which a run with replay would show."
        return Advice("undecided", text, rates, leaders=leaders, follow_up=step)
    option = choice(table, failure, lead.best) if said.verdict == "fix" else None
    if said.verdict == "undecided" and lead.best.removes > 0:
        option = tiebreak(table, failure, ranked_fixes(table, failure, rivals, 1))
        option = None if option and option.other in unsteady else option
    reasons = [*_reasons(table, failure, lead, said, rivals, option), *findings]
    reasons += _noise(table, failure, lead.best, floors)
    reasons += explanations.wrong_in_spec(table) if failure == "wrong" else ()
    if is_low_confidence(table, failed):
        reasons.append("Low confidence: there are under 100 failed pairs or under 30 samples.")
    return Advice(
        said.verdict,
        option.headline if option else said.text,
        rates,
        tuple(filter(None, [explanations.unexplained(table, failure), *reasons])),
        components=leaders if lead.is_significant else (),
        leaders=leaders if lead.best.removes > 0 else (),
        p_value=lead.p_value,
        more_samples=None if lead.is_significant else lead.more_samples,
        alternatives=(option.other,) if option else (),
        follow_up=said.follow_up,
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


def _is_noise(table: Table, failure: str, lead: Lead, rivals: list[int]) -> bool:
    if table.has_noise_floor:
        return not exceeds_noise_floor(table, failure)
    is_noisy = len(rivals) < len(table.graph.names)
    return is_noisy and not (lead.is_significant or lead.best.removes >= HELPS_MUCH)


def _noise_headline(unsteady: Mapping[str, Unsteady]) -> str:
    if not unsteady:
        return "No culprit: the failures are within the noise floor."
    worst = max(unsteady.values(), key=lambda one: one.samples)
    return f"No culprit: clean input fails too, since {worst.name} disagrees with itself."


def _is_bystander(table: Table, failed: Array, best: Fix) -> bool:
    """Without replay, going wrong first is no evidence if passing pairs show it as often."""
    passed = table.weight * ~failed
    if table.replayed or np.count_nonzero(passed) < _ENOUGH_PASSING:
        return False
    violated = table.differs[:, best.components].any(axis=1)
    in_failed = np.average(violated, weights=table.weight * failed)
    return bool(np.average(violated, weights=passed) >= _AS_OFTEN * in_failed > 0)


def _reasons(
    table: Table,
    failure: str,
    lead: Lead,
    said: Headline,
    candidates: list[int],
    option: Choice | None,
) -> Iterator[str]:
    best = lead.best
    if best.removes <= 0:
        return
    yield from said.reasons
    if option:
        yield option.reason
    subject = "The advised fix"
    if said.verdict == "undecided":
        subject = f"Hardening {listed([name_of(table, index) for index in best.components])}"
    yield explanations.final_answer(table, failure, best.components, subject)
    yield explanations.conditions(table, best, subject)
    if not table.replayed:
        yield from explanations.alpha_disagreement(table, failure, best)
        return
    rest_of_stretch = set(with_stretches(table, best.components)) - set(best.components)
    candidates = [index for index in candidates if index not in rest_of_stretch]
    if len(best.components) == 1 and best.removes < _ENOUGH and candidates[1:]:
        two = ranked_fixes(table, failure, candidates, 2)[0]
        if two.removes >= best.removes + _WORTH_A_SECOND:
            both = listed([name_of(table, index) for index in two.components])
            gain = explanations.what_if(table, failure, two.components)
            yield f"One fix is not enough. Hardening the best two, {both}, {gain}."
    if lead.is_significant and said.verdict != "between":
        yield from (remedy(table, index, best) for index in best.components)
    if said.verdict != "between":
        yield from explanations.alpha_disagreement(table, failure, best)
    yield from explanations.loose_relations(table, option.other if option else None)
    yield from explanations.negative_shares(table, failure)
    yield "Hardening is a perfectly robust replacement. A real one may gain more or less."


def _noise(table: Table, failure: str, best: Fix, floors: Mapping[str, Floor]) -> Iterator[str]:
    if table.has_noise_floor:
        yield explanations.noise_floor(table, failure)
        return
    for name in (table.graph.names[index] for index in best.components):
        if name in floors and floors[name].rate.value > 0:
            yield (
                f"{name} also disagrees with itself on {percent(floors[name].rate.value)} of clean "
                "runs, so part of that gain is its own randomness."
            )
