"""How the endings of injected faults differ between two runs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from seta.analysis.compare.changes import Change, Ratios, tested_changes
from seta.analysis.compare.common_pairs import Pairing
from seta.analysis.faults.pairs import FaultPairs
from seta.analysis.phrasing import counted, listed, percent
from seta.analysis.results import Results
from seta.store.records import FLAGGED, SILENT, TOLERATED

_MOST_NAMED = 2


@dataclass(frozen=True)
class FaultChange:
    """One fault, over the `pairs` that it hit in both runs. The last three count pairs.

    The p-values and intervals allow for the number of faults. With a random component, chance is
    taken off `silent`, and the counts are net: a single pair may have moved by luck.
    """

    pairs: int
    silent: Change
    flagged: Change
    now_flagged: int
    now_tolerated: int
    newly_silent: int


def fault_changes(old: Results, new: Results, pairing: Pairing) -> dict[str, FaultChange]:
    """By name, the largest change first. `pairing` is that of the runs' `with_faults`."""
    before, after = old.fault_pairs.select(pairing.old_rows), new.fault_pairs.select(pairing.rows)
    masks = {
        name: mask
        for name in after.faults
        if (mask := after.rows_of(name)).any()
        and not any(side.select(mask).is_mostly_chance for side in (before, after))
    }
    if not masks:
        return {}
    hit = np.column_stack(list(masks.values()))

    def changes(sides: list[Ratios]) -> list[Change]:
        by_fault = [(hit * above[:, None], hit * below[:, None]) for above, below in sides]
        return tested_changes(pairing.after, *by_fault, corrected=True)

    every = np.ones(len(hit), bool)
    silent = changes([side.silent_beyond_chance for side in (before, after)])
    flagged = changes([(side.ending == FLAGGED, every) for side in (before, after)])
    found = {
        name: _change(before.select(mask), after.select(mask), *both)
        for (name, mask), *both in zip(masks.items(), silent, flagged, strict=True)
    }
    return dict(sorted(found.items(), key=lambda entry: -abs(_gain(entry[1]))))


def _change(before: FaultPairs, after: FaultPairs, silent: Change, flagged: Change) -> FaultChange:
    pairs, was_silent = len(after.ending), before.ending == SILENT
    now_flagged = int((was_silent & (after.ending == FLAGGED)).sum())
    if not (before.by_chance.any() or after.by_chance.any()):
        now_tolerated = int((was_silent & (after.ending == TOLERATED)).sum())
        newly_silent = int((~was_silent & (after.ending == SILENT)).sum())
        return FaultChange(pairs, silent, flagged, now_flagged, now_tolerated, newly_silent)
    old, new = (
        min(max(share or 0, 0.0), 1 - (taken or 0))
        for share, taken in ((silent.before, flagged.before), (silent.after, flagged.after))
    )
    fewer, more = (max(round(sign * (old - new) * pairs), 0) for sign in (1, -1))
    now_flagged, silent = min(now_flagged, fewer), replace(silent, before=old, after=new)
    return FaultChange(pairs, silent, flagged, now_flagged, fewer - now_flagged, more)


def fault_verdict(changes: Mapping[str, FaultChange]) -> tuple[str, str]:
    """The verdict, and why. One fault that got more silent makes it worse."""
    worse, better = (
        [name for name, one in changes.items() if one.silent.direction == way] for way in (1, -1)
    )
    if not worse and not better:
        return "unclear", "No injected fault is clearly more or less often silent."
    moved = [*worse, *better]
    sentences = [_sentence(name, changes[name]) for name in moved[:_MOST_NAMED]]
    if rest := moved[_MOST_NAMED:]:
        sentences.append(f"It also moves for {listed(rest, most=4)}.")
    return "worse" if worse else "better", " ".join(sentences)


def _gain(change: FaultChange) -> float:
    return (change.silent.before or 0) - (change.silent.after or 0)


def _sentence(name: str, change: FaultChange) -> str:
    before, after = percent(change.silent.before or 0), percent(change.silent.after or 0)
    if change.silent.direction > 0:
        return f"Under {name}, silent failures rise from {before} to {after}."
    became = {"flagged": change.now_flagged, "tolerated": change.now_tolerated}
    now = listed([f"{counted(count, 'pair')} turned {to}" for to, count in became.items() if count])
    return f"Under {name}, silent failures fall from {before} to {after}{now and f': {now}'}."
