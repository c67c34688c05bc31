"""The checks that a run is fit to be judged: whole, perturbed, and with its parts working."""

from collections.abc import Iterator

from seta.analysis.gating.checks import Check, beside, is_within, limit_text
from seta.analysis.operating_limits.limit import MOST_UNCHANGED
from seta.analysis.phrasing import counted, percent
from seta.analysis.results import Results
from seta.analysis.table import Array
from seta.store.header import FINISHED
from seta.store.records import NOT_A_PAIR, SET_ASIDE

MAX_SET_ASIDE = 0.05


def finished(name: str, results: Results) -> Check:
    header = results.header
    if header.status == FINISHED and header.scored:
        return Check(name, True, f"The run finished, with {counted(header.scored, 'pair')}.")
    seen = f"'{header.name}' is {header.status}; {header.scored:,} of {header.planned:,} scored."
    return Check(name, False, f"{seen} {header.message or 'Let it finish, or resume it.'}")


def left_out(results: Results, limit: float) -> Iterator[Check]:
    """The checks of the samples set aside, and of the pairs left unscored."""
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
        seen = f"{len(reasons):,} of {total:,} ({beside(share, limit)}); {limit_text(limit)}"
        passed = is_within(share, limit)
        yield Check(name, passed, seen if passed else f"{seen} The first: {reasons[0]}")


def left_unchanged(name: str, unchanged: Array) -> list[Check]:
    """A failed check if nearly all perturbed samples equal the clean ones, and otherwise none."""
    if not len(unchanged) or unchanged.mean() <= MOST_UNCHANGED:
        return []
    seen = f"{percent(unchanged.mean())} of the perturbed samples equal the clean ones"
    return [Check(name, False, f"{seen}, and pass untested. Use perturbations that suit the data.")]


def raised_calls(results: Results, limit: float) -> Iterator[Check]:
    if parts := results.raising:
        over = [part for part in parts if part.exceeds(limit)]
        seen = f"{' '.join(map(str, over or parts[:1]))} The limit is {limit * 100:g}%"
        if over:
            seen += "; if that is an ordinary outcome, raise it with --max-raised"
        elif parts[0].share > limit:
            seen += ", but those samples are too few"
        yield Check("raised calls", not over, f"{seen}.")
