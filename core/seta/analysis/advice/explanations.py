"""The sentences of a recommendation that say where and why.

Each figure in them is one that `Run` returns: a failure rate, a what-if rate, a share, an α, or a
count of the rows of `Run.pairs`.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from seta.analysis.advice.ranking import Fix
from seta.analysis.causes import shares
from seta.analysis.phrasing import counted, listed, percent
from seta.analysis.resampling import rate
from seta.analysis.scores import scores
from seta.analysis.suspects import with_stretches
from seta.analysis.table import Array, Table
from seta.store.records import Count

FAILED = {"any": "failures", "output": "changed answers", "wrong": "answers that turned wrong"}
_WORTH_NAMING = 0.05
_RATE = {
    "any": "the failure rate",
    "output": "the rate at which the final answer changes",
    "wrong": "the rate at which a right answer turns wrong",
}


def gains(table: Table, best: Fix) -> tuple[Array, dict[str, float]]:
    """The fix's gain in each condition, and each perturbation's part of it, the largest first."""
    parts = np.bincount(table.condition, table.weight * best.gain, len(table.conditions)).clip(0)
    totals: dict[str, float] = {}
    for condition in table.conditions:
        name = condition.perturbation
        totals[name] = totals.get(name, 0.0) + parts[condition.id] / parts.sum()
    ranked = sorted(totals, key=lambda name: -totals[name])
    return parts, {name: totals[name] for name in ranked if totals[name] > 0}


def conditions(table: Table, best: Fix, subject: str) -> str:
    by_condition, by_name = gains(table, best)
    parts = []
    first, *others = list(by_name)[:3]
    for name in (first, *(name for name in others if by_name[name] >= _WORTH_NAMING)):
        levels = sorted(
            (c.severity, by_condition[c.id]) for c in table.conditions if c.perturbation == name
        )
        peak = max(gain for _, gain in levels)
        onset = next(severity for severity, gain in levels if gain >= peak / 2)
        where = f"mostly at severity {onset}" + " and up" * (onset < levels[-1][0])
        if onset == levels[0][0]:
            where = f"already at severity {onset}" if levels[1:] else f"at severity {onset}"
        has_levels = any(c.has_severity for c in table.conditions if c.perturbation == name)
        parts.append(f"{name} ({where})" if has_levels else name)
    return f"{subject} matters most under {listed(parts)}."


def loose_relations(table: Table, said: str | None) -> Iterator[str]:
    """`said` is a component whose relation the headline has called loose already."""
    own, names = (table.count(Count.OWN) > 0).sum(axis=0), table.graph.names
    fewest = max(1, 0.02 * table.failed("any").sum())
    for index, upstream in enumerate(names):
        is_told = upstream != said and table.graph.components[index].has_relations
        for reader, pairs in enumerate(table.broken_by_tolerated(index).sum(axis=0)):
            if pairs >= max(fewest, 0.25 * own[reader]) and is_told:
                yield (
                    f"Where {names[reader]} fails by itself, differences that {upstream}'s "
                    "relations accept are often enough to break it: those may be too loose."
                )


def alpha_disagreement(table: Table, failure: str, best: Fix) -> Iterator[str]:
    alphas = [score.alpha.value for score in scores(table, failure).values()]
    ours = max(alphas[index] for index in best.components)
    others = [
        i for i, alpha in enumerate(alphas) if i not in best.components and alpha >= ours - 1e-9
    ]
    if not others or not max(alphas) or not table.is_judged[list(best.components)].any():
        return
    top = max(others, key=alphas.__getitem__)
    name, failed = table.graph.names[top], table.failed(failure)
    place = "first" if alphas[top] > ours + 1e-9 else "as high"
    opening = f"α ranks {name} {place} ({alphas[top]:.2f}), since it counts every violation alike"
    if not table.replayed:
        first = int((failed & (table.first == top)).sum())
        yield f"{opening}; {name} is the first to differ in {first:,} failed pairs."
        return
    inherited, violating = (
        table.count(c)[failed, top].sum() for c in (Count.INHERITED, Count.VIOLATING)
    )
    alone = f"hardening it alone {what_if_only(table, failure, [top])}"
    if 2 * inherited >= violating:
        yield f"{opening}. But most of its violating calls are inherited, and {alone}."
    else:
        yield f"{opening}. But its violations are often masked or come with others', so {alone}."


def negative_shares(table: Table, failure: str) -> Iterator[str]:
    for name, estimate in zip(table.graph.names, shares(table, failure), strict=True):
        # By chance, a random pipeline's shares are as often below their value as above.
        if (share := estimate.value) <= -0.005 and (estimate.high < 0 or not table.has_noise_floor):
            yield (
                f"{name} has a negative share ({share:.2f}): its errors hide another component's, "
                "so hardening it alone can make pairs fail."
            )


def what_if(table: Table, failure: str, components: Sequence[int]) -> str:
    """What hardening them does, each with its stretch, as the end of a sentence."""
    return what_if_only(table, failure, with_stretches(table, components))


def what_if_only(table: Table, failure: str, components: Sequence[int]) -> str:
    before, after = _before_and_after(table, failure, components)
    if before == after:
        return f"leaves {_RATE[failure]} at {before}"
    return f"takes {_RATE[failure]} from {before} to {after}"


def _before_and_after(table: Table, failure: str, components: Sequence[int]) -> list[str]:
    return [percent(rate(table, table.failed(failure, c)).value) for c in ((), components)]


def first_to_differ(table: Table, failure: str, components: Sequence[int]) -> str:
    failed = table.failed(failure)
    first = int((failed & np.isin(table.first, components)).sum())
    return f"differs first in {first:,} of {counted(int(failed.sum()), 'failed pair')}"


def final_answer(table: Table, failure: str, components: Sequence[int], subject: str) -> str:
    """What the fix does to the final answer. Empty if that repeats its figures for `failure`."""
    if not table.failed("output").any():
        return "No final answer changed, so this fix does nothing for it."
    if not table.replayed:
        return "Only replay can tell whether fixing it would keep the final answer."
    hardened = with_stretches(table, components)
    if _before_and_after(table, failure, hardened) == _before_and_after(table, "output", hardened):
        return ""
    return f"{subject} {what_if_only(table, 'output', hardened)}."


def noise_floor(table: Table, failure: str) -> str:
    floor = percent(rate(table, table.left_over(failure)).value)
    return (
        f"With everything hardened, {floor} of pairs still fail by chance. The shares divide what "
        "lies above that noise floor, and a fix gets below it only by luck."
    )


def unexplained(table: Table, failure: str) -> str:
    """Empty if hardening everything mends every failure, as it should."""
    if failure == "wrong" or not table.replayed or table.has_noise_floor:
        return ""
    if not (left_over := table.left_over(failure)).any():
        return ""
    return (
        f"Replay cannot explain every failure: with everything hardened, "
        f"{percent(rate(table, left_over).value)} of pairs still fail. Nobody is blamed for those."
    )


def wrong_in_spec(table: Table) -> Iterator[str]:
    if pairs := int((table.failed("wrong") & ~table.failed("output")).sum()):
        yield (
            f"In {counted(pairs, 'pair')} the answer turned wrong yet stayed in spec, where replay "
            "finds nothing to harden. Tighten the output's relation to attribute those too."
        )
