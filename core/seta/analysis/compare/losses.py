"""What a run has lost against its baseline that no failure rate shows."""

from collections.abc import Iterator
from dataclasses import dataclass

from seta.analysis.compare.changes import tested_changes
from seta.analysis.compare.common_pairs import Pairing, newly_set_aside
from seta.analysis.phrasing import counted, percent
from seta.analysis.results import Results
from seta.store.records import NOT_A_PAIR, Count

SET_ASIDE_LOSS, ACCURACY_LOSS, RAISING_LOSS = "newly set aside", "accuracy", "newly raising"
# A few come and go with a busy service. More may be the hard pairs, and their loss flatters a fix.
_MANY_UNSCORED = 0.05


@dataclass(frozen=True)
class Loss:
    """Something that got worse, whatever the failure rate did."""

    check: str
    text: str


def left_out(baseline: Results, results: Results) -> Iterator[Loss]:
    if lost := newly_set_aside(baseline, results):
        yield Loss(
            SET_ASIDE_LOSS,
            f"{len(lost):,} of {counted(len(results.samples), 'sample')} newly set aside, and in "
            f"no figure. The first: {lost[0].reason.rstrip('.')}.",
        )
    shares = []
    for run in (baseline, results):
        unscored = [one for one in run.unscored if one.status not in NOT_A_PAIR]
        shares.append(len(unscored) / max(len(unscored) + len(run.table), 1))
    if shares[1] > shares[0] + _MANY_UNSCORED:
        yield Loss(
            SET_ASIDE_LOSS,
            f"Pairs left unscored, and in no figure, rose from {percent(shares[0])} to "
            f"{percent(shares[1])}. The first: {unscored[0].reason.rstrip('.')}.",
        )


def newly_raising(baseline: Results, results: Results, pairing: Pairing) -> Iterator[Loss]:
    """Parts of both runs that raise in significantly more of their calls on clean samples."""
    sides = (baseline, pairing.before, pairing.old_rows), (results, pairing.after, pairing.rows)
    raising = [
        part
        for part in results.raising
        if all(
            part.name in table.graph.names
            and table.count(Count.CLEAN_CALLS)[:, table.graph.index(part.name)].any()
            for _, table, _ in sides
        )
    ]
    if not raising:
        return
    ratios = []
    for run, table, rows in sides:
        columns = [table.graph.index(part.name) for part in raising]
        raised = run.clean_raises.counts[rows][:, columns]
        ratios.append((raised, table.count(Count.CLEAN_CALLS)[:, columns]))
    changes = tested_changes(pairing.after, *ratios, corrected=True)
    for part, change in zip(raising, changes, strict=True):
        if change.direction > 0:
            assert change.before is not None
            yield Loss(RAISING_LOSS, f"{part} In the baseline it was {percent(change.before)}.")
