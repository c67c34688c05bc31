"""How the endings of injected faults differ between two runs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from seta.analysis.compare.changes import Change, tested_changes
from seta.analysis.compare.common_pairs import Pairing
from seta.analysis.phrasing import counted, listed, percent
from seta.analysis.results import Results
from seta.store.records import FLAGGED, SILENT, TOLERATED

_MOST_NAMED = 2


@dataclass(frozen=True)
class FaultChange:
    """One fault, over the `pairs` that it hit in both runs. The last three count pairs.

    The p-values and intervals allow for the number of faults.
    """

    pairs: int
    silent: Change
    flagged: Change
    now_flagged: int
    now_tolerated: int
    newly_silent: int


def fault_changes(old: Results, new: Results, pairing: Pairing) -> dict[str, FaultChange]:
    """By name, the largest change first. `pairing` is that of the runs' `with_faults`."""
    before, after = old.fault_pairs.ending[pairing.old_rows], new.fault_pairs.ending[pairing.rows]
    masks = {name: new.fault_pairs.rows_of(name)[pairing.rows] for name in new.fault_pairs.faults}
    masks = {name: mask for name, mask in masks.items() if mask.any()}
    if not masks:
        return {}
    hit = np.column_stack(list(masks.values()))

    def changes(ending: str) -> list[Change]:
        sides = [(hit & (side == ending)[:, None], hit) for side in (before, after)]
        return tested_changes(pairing.after, *sides, corrected=True)

    was_silent = before == SILENT
    found = {
        name: FaultChange(
            int(mask.sum()),
            silent,
            flagged,
            now_flagged=int((mask & was_silent & (after == FLAGGED)).sum()),
            now_tolerated=int((mask & was_silent & (after == TOLERATED)).sum()),
            newly_silent=int((mask & ~was_silent & (after == SILENT)).sum()),
        )
        for (name, mask), silent, flagged in zip(
            masks.items(), changes(SILENT), changes(FLAGGED), strict=True
        )
    }
    return dict(sorted(found.items(), key=lambda entry: -abs(_gain(entry[1]))))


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
    return f"Under {name}, silent failures fall from {before} to {after}: {now}."
