"""What went wrong in a pair, in a few words, read from the table without loading its trace."""

from dataclasses import dataclass

import numpy as np

from seta.analysis.phrasing import counted
from seta.analysis.results import Results
from seta.analysis.suspects import stretch_names
from seta.analysis.table import Array, Table
from seta.errors import SetaError
from seta.store.header import Header
from seta.store.reader import read_run
from seta.store.records import Condition, Count


@dataclass(frozen=True)
class Violation:
    """A component that is out of spec.

    `origin` is "stretch" if it is in one, or else "own" if any of its violating calls is.
    """

    component: str
    origin: str | None
    is_first: bool
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Brief:
    """A pair in a few words. `violations` starts with those to blame, and may be `masked`."""

    id: int
    sample: int
    sample_name: str
    condition: Condition
    failed: bool
    masked: bool
    unchanged: bool
    violations: tuple[Violation, ...]
    # With an injected fault: how the pair ended, and the component at which the fault stopped.
    ending: str | None = None
    stopped_at: str | None = None
    # Whether answers also change without that fault.
    may_be_chance: bool = False


def row_of(table: Table, pair: int) -> int | None:
    """None if the pair is not scored, or not yet."""
    if not 0 <= pair < 2**63:
        return None
    row = int(np.searchsorted(table.ids, pair))
    return row if row < len(table) and table.ids[row] == pair else None


def brief_of(results: Results, pair: int, failure: str) -> Brief:
    row = row_of(results.table, pair)
    if row is None:
        raise SetaError(f"This run has not scored a pair {pair}. Choose one from its list.")
    one = results.table.select(np.array([row]))
    # A change in a component with no relations is worth a line only beside a violation.
    shown = one.differs[0] & one.violated[0].any()
    # Each stretch from where the answer turns, so that a card with room for two shows that one.
    within = [*stretch_names(results.suspects)]
    violations = [_violation(one, int(index), within) for index in np.flatnonzero(shown)]
    sample = int(one.sample[0])

    def rank(violation: Violation) -> tuple[int, int]:
        if violation.origin == "stretch":
            return 1, within.index(violation.component)
        return 0 if violation.origin == "own" else 2, not violation.is_first

    condition, ending, stopped_at = one.conditions[one.condition[0]], None, None
    if condition.fault:
        ending, at = str(results.fault_pairs.ending[row]), results.fault_pairs.stopped_at[row]
        stopped_at = one.graph.names[at] if at >= 0 else None
    return Brief(
        int(pair),
        sample,
        results.samples[sample].name,
        condition,
        failed=bool(one.failed(failure)[0]),
        masked=bool(violations) and not one.failed("output")[0],
        violations=tuple(sorted(violations, key=rank)),
        unchanged=bool(one.unchanged[0]) and not ending,
        ending=ending,
        stopped_at=stopped_at,
        may_be_chance=bool(ending) and results.fault_pairs.has_chance(condition.perturbation),
    )


def across_severities(table: Table, pair: int) -> Array:
    """The scored pairs of this one's sample and perturbation, the mildest first."""
    row = row_of(table, pair)
    if row is None:
        return np.zeros(0, np.int64)
    name = table.conditions[table.condition[row]].perturbation
    found = table.select(table.sample == table.sample[row])
    found = found.select(
        np.array([c.perturbation == name for c in table.conditions])[found.condition]
    )
    return found.ids[np.argsort([table.conditions[index].severity for index in found.condition])]


def is_stored(header: Header, pair: int) -> bool:
    """Whether its perturbed sample can be read without being made again."""
    with read_run(header.path) as stored:
        return stored.has_perturbed_sample(pair)


def _violation(one: Table, index: int, within: list[str]) -> Violation:
    name, tally = one.graph.names[index], one.tally[0, index].tolist()
    events = {"raised": Count.RAISED, "missing": Count.MISSING, "extra": Count.EXTRA}
    told = {word: f"{counted(tally[c], 'call')} {word}" for word, c in events.items() if tally[c]}
    # Missing and extra calls are always inherited, so they come last.
    reasons = [told.pop("raised")] if "raised" in told else []
    for (owner, criterion), value in zip(one.graph.criteria, one.worst[0].tolist(), strict=True):
        # In the table NaN is "never measured", and infinity "could not be compared".
        if owner == name and value == value and not criterion.holds(value):
            reasons.append(criterion.describe(value if np.isfinite(value) else np.nan))
    if not one.is_judged[index] and not tally[Count.RAISED]:
        reasons = ["changed"] * bool(reasons)
    origin = "own" if tally[Count.VIOLATING] > tally[Count.INHERITED] else "inherited"
    origin = "stretch" if name in within else origin
    return Violation(
        name,
        origin if one.replayed else None,
        bool(one.first[0] == index) and not one.conditions[one.condition[0]].fault,
        (*reasons, *told.values()),
    )
