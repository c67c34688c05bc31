"""Each run's own limits, side by side, since their searches may have added different levels."""

from dataclasses import dataclass

from seta.analysis.held_back import maybe_trained_on, rows_without
from seta.analysis.operating_limits.limit import Limit, limits_of
from seta.analysis.results import Results
from seta.store.settings import USUAL_LIMIT_RATE


@dataclass(frozen=True)
class LimitChange:
    """`before` and `after` are in words, such as "down to 14 dB", and None where none is shown.

    `verdict` is "better" or "worse" only if one run holds where the other surely fails. Otherwise
    a finer search or more samples may be all that moved the limit, and it is "unclear".
    """

    max_failure_rate: float
    before: str | None
    after: str | None
    verdict: str


def limit_changes(
    old: Results, new: Results, failure: str, held_back: bool | None
) -> dict[str, LimitChange]:
    """By perturbation, where either run shows a limit. The rate is that of the later search."""
    rate = new.header.settings.find_limits or old.header.settings.find_limits or USUAL_LIMIT_RATE
    trained_on = maybe_trained_on([old, new], held_back)
    before, after = (
        {
            one.perturbation: one
            for one in limits_of(
                run, rate, failure, run.table.sample[rows_without(run, trained_on)], blame=False
            )
        }
        for run in (old, new)
    )
    return {
        name: LimitChange(rate, before[name].reach, one.reach, _verdict(before[name], one))
        for name, one in after.items()
        if name in before and one.is_graded and (one.holds or before[name].holds)
    }


def _verdict(before: Limit, after: Limit) -> str:
    for verdict, holds, fails in (
        ("better", after.holds, before.fails),
        ("worse", before.holds, after.fails),
    ):
        if holds and fails and holds.severity >= fails.severity:
            return verdict
    return "unclear"
