"""Which component gives way first, by the rules of the advice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seta.analysis.advice.recommendation import advise
from seta.analysis.operating_limits.levels import Level, level_of
from seta.analysis.phrasing import listed
from seta.analysis.results import Results
from seta.analysis.suspects import components_of, holding, suspects_of
from seta.analysis.table import Table


@dataclass(frozen=True)
class WeakPoint:
    """Who gives way, by a `verdict` of the advice. `clause` ends "below that, …"."""

    verdict: str
    clause: str
    remark: str = ""
    name: str | None = None
    components: tuple[str, ...] = ()


_UNDECIDED = WeakPoint("undecided", "it gives way", "Cannot tell which component does first.")


def weak_point(
    results: Results, table: Table, severities: Sequence[float], max_rate: float, failure: str
) -> WeakPoint:
    """`table` has one perturbation's pairs at `severities`, the last of which exceeds the rate.

    They are all those beyond the limit up to there. Harsher ones would show who fails most.
    """
    advice = advise(table, failure, results.floors(table))
    if advice.verdict == "noise":
        remark = "Clean input fails about as often, so no component is to blame."
        return WeakPoint("noise", "it gives way", remark)
    if not advice.components:
        return _UNDECIDED
    # So few levels may not show a relay that the whole run does.
    among = suspects_of(table) if advice.verdict == "between" else results.as_stored.suspects
    suspects = holding(among, advice.components)
    components = components_of(suspects)
    name = listed([one.name for one in suspects], "or" if advice.verdict == "either" else "and")
    if not table.replayed:
        remark = f"{name} differs first, which may be harmless: replay would tell."
        return WeakPoint(advice.verdict, "it gives way", remark, name, components)

    *milder, last = _levels(table, severities, failure, components)
    if any(one.rate.value > max_rate for one in milder):
        return _UNDECIDED
    if milder and last.exceeds(max_rate):
        *before, _ = _levels(table, severities, failure)
        # It may lead only by levels that stay within the rate, while another takes it across.
        if all(one.rate.value <= max_rate for one in before):
            crossing = table.where(severity=last.severity)
            leaders = advise(crossing, failure, results.floors(crossing)).components
            if set(leaders).isdisjoint(components):
                return _UNDECIDED
    verdict, remarks = advice.verdict, []
    if any(one.is_stretch for one in suspects):
        verdict = "between"
        remarks.append("Replay cannot tell which part of that stretch is weak.")
    if advice.alternatives:
        remarks.append(f"If a threshold is too loose, it is {listed(advice.alternatives)} instead.")
    if last.exceeds(max_rate):
        remarks.append("It is not alone: hardened, too many pairs would still fail.")
    verb = "give" if len(suspects) > 1 and advice.verdict != "either" else "gives"
    return WeakPoint(verdict, f"{name} {verb} way", " ".join(remarks), name, components)


def _levels(
    table: Table, severities: Sequence[float], failure: str, hardened: Sequence[str] = ()
) -> list[Level]:
    failed = table.failed(failure, map(table.graph.index, hardened)).astype(np.int8)
    of_row = np.array([one.severity for one in table.conditions])[table.condition]
    return [
        level_of(severity, failed[rows], table.weight[rows], table.copy_of[rows])
        for severity, rows in ((one, of_row == one) for one in severities)
    ]
