"""A run's scored pairs as arrays, which every analysis works on."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from seta.analysis.call_order import with_observed_order
from seta.analysis.repeated_inputs import alike_conditions, first_copies
from seta.analysis.replays import Worlds
from seta.errors import SetaError, suggest
from seta.games.trees import Game, mask_of, members
from seta.perturbations.base import ALIASES
from seta.pipelines.graph import Graph
from seta.pipelines.traits import RANDOM, Traits, having
from seta.severity import read_severity
from seta.store.database import damaged
from seta.store.header import Header
from seta.store.reader import read_run
from seta.store.records import (
    FAULT,
    INJECTED,
    SCORED,
    Change,
    Condition,
    Count,
    Retrace,
    condition_of,
    pair_id,
    sample_of,
)

Array = NDArray[Any]
FAILURES = ("any", "output", "wrong")
# (router or -1, components called when clean, components called when perturbed, how many items)
Flow = tuple[int, tuple[int, ...], tuple[int, ...], int]
_PER_PAIR = (
    *("ids", "weight", "tally", "worst", "game", "route", "first", "unchanged"),
    *("copy_of", "turned_wrong", "changes"),
)


@dataclass(frozen=True)
class Table:
    """One row a pair, ordered by sample and then condition.

    `tally` is pair × component × `Count`, and `worst` is pair × `graph.criteria`. `game` indexes
    `worlds`, and `route` is a key of `routes`. `first` is who went wrong first, or -1. `weight`
    undoes stratified sampling, and lets each group of `alike` conditions count as one. `copy_of`
    is the first sample with the same content, and `changes` is pair × component. `sensitive` has a
    row of (pair id, reader, upstream) where what the upstream's relations accept breaks a reader.
    """

    graph: Graph
    conditions: tuple[Condition, ...]
    replayed: bool
    worlds: Worlds
    routes: dict[int, tuple[Flow, ...]]
    ids: Array
    weight: Array
    tally: Array
    worst: Array
    game: Array
    route: Array
    first: Array
    unchanged: Array
    copy_of: Array
    turned_wrong: Array
    changes: Array
    alike: tuple[list[int], ...] = ()
    sensitive: Array = field(default_factory=lambda: np.zeros((0, 3), np.int64))
    traits: Traits = frozenset()
    retraces: tuple[Retrace, ...] = ()
    # False where the stored games do not say whether a right answer turned wrong.
    replayed_labels: bool = True
    # The levels that a search added, if their pairs are left out.
    left_out: tuple[Condition, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def sample(self) -> Array:
        return np.asarray(sample_of(self.ids))

    @cached_property
    def condition(self) -> Array:
        return np.asarray(condition_of(self.ids))

    @cached_property
    def sample_starts(self) -> Array:
        """The first row of each sample."""
        return np.flatnonzero(np.diff(self.sample, prepend=-1))

    @cached_property
    def distinct_sample(self) -> Array:
        """For each sample, its number among the distinct ones."""
        return np.unique(self.copy_of[self.sample_starts], return_inverse=True)[1]

    @property
    def distinct_samples(self) -> int:
        return int(self.distinct_sample.max(initial=-1)) + 1

    def distinct_pairs(self, rows: Array) -> int:
        """How many different inputs there are among the pairs of this mask."""
        if not self.alike and self.distinct_samples == len(self.sample_starts):
            return int(rows.sum())
        condition = np.arange(len(self.conditions))
        for group in self.alike:
            condition[group] = group[0]
        return len(np.unique(pair_id(self.copy_of[rows], condition[self.condition[rows]])))

    @cached_property
    def repeats(self) -> Array:
        """For each pair, how many conditions of this table give its input."""
        counts, present = np.ones(len(self.conditions)), set(np.unique(self.condition).tolist())
        for group in self.alike:
            counts[group] = max(1, len(present.intersection(group)))
        return np.asarray(counts[self.condition])

    @property
    def is_weighted(self) -> bool:
        return bool(len(self) and np.ptp(self.weight * self.repeats) > 1e-9)

    @cached_property
    def differs(self) -> Array:
        """Pair × component: out of spec or, if it has no relations, changed in any way."""
        return self.count(Count.VIOLATING) > 0

    @cached_property
    def is_judged(self) -> Array:
        return np.isin(np.arange(len(self.graph.components)), self.graph.judged)

    @cached_property
    def violated(self) -> Array:
        """Z: pair × component."""
        return self.differs if self.is_judged.all() else self.differs & self.is_judged

    @cached_property
    def labelled(self) -> Array:
        """The pairs whose final answer a label could judge."""
        return np.asarray(self.count(Count.LABELLED)[:, self.judged("output")].any(axis=1))

    @property
    def failures(self) -> tuple[str, ...]:
        """The definitions of failure that these pairs can be put to."""
        return FAILURES if self.labelled.any() else FAILURES[:2]

    @cached_property
    def active(self) -> Array:
        return self.count(Count.CALLS) > 0

    @cached_property
    def known_stretches(self) -> dict[int, Any]:
        """By source, as they are found: most figures ask for them."""
        return {}

    def count(self, column: Count) -> Array:
        return self.tally[:, :, column]

    def broken_by_tolerated(self, upstream: int) -> Array:
        """Pair × component: what `upstream`'s relations accept is enough to break it."""
        found = np.zeros_like(self.differs)
        pairs, readers, _ = self.sensitive[self.sensitive[:, 2] == upstream].T
        rows = np.searchsorted(self.ids, pairs).clip(max=len(self) - 1)
        is_here = self.ids[rows] == pairs if len(self) else np.zeros(len(pairs), bool)
        found[rows[is_here], readers[is_here]] = True
        return found

    def changed(self, change: Change) -> Array:
        """Pair × component: whether its calls differ from their twins in any of these ways."""
        return np.asarray(self.changes & change.value > 0)

    @property
    def has_noise_floor(self) -> bool:
        """Whether replay drew random components afresh, so that hardened worlds fail by chance."""
        return self.replayed and bool(having(RANDOM, self.traits))

    def left_over(self, failure: str) -> Array:
        """The pairs that fail with everything hardened: the noise floor, or else unexplained."""
        return self.failed(failure, range(len(self.graph.components)))

    def at_stake(self, failure: str) -> Array:
        """What shares and gains divide, by pair: the failures, less the noise floor."""
        failed = self.failed(failure).astype(np.int8)
        return failed - self.left_over(failure) if self.has_noise_floor else failed

    def judged(self, failure: str) -> list[int]:
        """The components that decide whether a pair passes."""
        if failure not in FAILURES:
            raise SetaError(f"failure must be 'any', 'output' or 'wrong', not {failure!r}.")
        components = self.graph.components
        return [i for i in self.graph.judged if failure == "any" or components[i].output]

    def failing_mask(self, failure: str) -> int:
        """The bits of a replayed world's outcome that fail it."""
        judged = mask_of(self.judged(failure))
        return 1 << len(self.graph.components) if failure == "wrong" else judged

    def failed(self, failure: str, hardened: Iterable[int] = ()) -> Array:
        """Whether each pair fails, with the components at these indices hardened."""
        if not (coalition := mask_of(hardened)):
            return self.failed_given(self.violated, failure)
        self.require_replay()
        failing = self.worlds.failing(coalition, self.failing_mask(failure))[self.game]
        # An answer can turn wrong with every component in spec. No hardening helps there.
        stuck = failure == "wrong" and self.turned_wrong & (self.game == 0)
        return np.asarray(failing | stuck)

    def failed_given(self, violated: Array, failure: str) -> Array:
        judged = self.judged(failure)
        if failure == "wrong":
            return self.turned_wrong
        return np.asarray(violated[:, judged].any(axis=1))

    def under(self, failure: str) -> Self:
        """The pairs that this definition of failure is about."""
        self.judged(failure)
        if failure != "wrong" or not len(self):
            return self
        if not self.labelled.any():
            raise SetaError(
                "failure='wrong' needs samples with labels, and correct= on an output. These pairs "
                "have no such answer. Add them and run again, or use failure='output'."
            )
        return replace(self.select(self.labelled), replayed=self.replayed and self.replayed_labels)

    def require_replay(self) -> None:
        if not self.replayed and not self.replayed_labels:
            raise SetaError("This run is from before replay checked labels. Repeat it.")
        if not self.replayed:
            raise SetaError("This run was made without replay. Repeat it with replay on.")

    def select(self, rows: Array) -> Self:
        """`rows` is a mask, or indices in rising order."""
        chosen = replace(self, **{name: getattr(self, name)[rows] for name in _PER_PAIR})
        if not self.alike:
            return chosen
        return replace(chosen, weight=chosen.weight * self.repeats[rows] / chosen.repeats)

    def one_for_each_sample(self, rows: Array) -> Self:
        """`rows` marks one pair of each sample, which then weighs as its sample does."""
        chosen = self.select(rows)
        return replace(chosen, weight=chosen.weight * chosen.repeats, alike=())

    def where(self, perturbation: Any = None, severity: Any = None) -> Self:
        """Each takes one value or several."""
        if perturbation is None and severity is None:
            return self
        return self.select(self.conditions_where(perturbation, severity)[self.condition])

    def conditions_where(self, perturbation: Any = None, severity: Any = None) -> Array:
        names = _chosen("perturbation", perturbation, [c.perturbation for c in self.conditions])
        searched = [c.severity for c in self.left_out if c.perturbation in names]
        levels = _chosen("severity", severity, [c.severity for c in self.conditions] + searched)
        own = {c.severity for c in self.conditions if c.perturbation in names}
        if severity is not None and (added := levels.intersection(searched) - own):
            raise SetaError(
                f"Only the search for limits tested severity {min(added)}, and its pairs count in "
                "no weight, gate or tree. Run with that severity, or gate with --holds-to."
            )
        wanted = [c.perturbation in names and c.severity in levels for c in self.conditions]
        return np.array(wanted, bool)


def _chosen(what: str, asked: Any, known: list[Any]) -> set[Any]:
    if asked is None:
        return set(known)
    spellings = {_folded(value): value for value in known}
    spellings = {short: name for short, name in ALIASES.items() if name in known} | spellings
    several = isinstance(asked, Iterable) and not isinstance(asked, str)
    chosen = set()
    for value in asked if several else [asked]:
        value = getattr(value, "__name__", getattr(value, "name", value))
        if what == "severity":
            value = read_severity(value) or value
        if value not in known and _folded(value) not in spellings:
            raise SetaError(
                f"This run has no {what} '{value}'. {suggest(str(value), map(str, set(known)))}"
            )
        chosen.add(value if value in known else spellings[_folded(value)])
    return chosen


def _folded(value: Any) -> str:
    return str(value).lower().replace("-", "_").replace(" ", "_")


def load_table(header: Header, injected: bool = False) -> Table:
    """The pairs under perturbations, or else those with an `injected` fault.

    Those at added levels are left out, unless the header is one `with_added_levels`.
    """
    graph = header.graph
    if graph is None:
        raise SetaError(
            f"{header.path.name} has no results. {header.message or 'It has not started.'}"
        )
    try:
        players = len(graph.components)
        with read_run(header.path) as stored:
            pairs, weights = (
                stored.scored_pairs(players, INJECTED if injected else SCORED),
                stored.weights(),
            )
            games, routes, conditions = stored.games(), stored.routes(), stored.conditions()
            has_added_levels = any(one.added for one in conditions)
            left_out: tuple[Condition, ...] = ()
            if not any(one.added for one in header.conditions):
                left_out = tuple(one for one in conditions if one.added)
                asked = (one for one in conditions if not one.added)
                conditions = tuple(one for one in asked if injected or one.family != FAULT)
            copies, retraces = first_copies(stored.sample_digests()), stored.retraces(graph)
            sensitive = stored.sensitivities()
            graph = with_observed_order(graph, stored.clean_timings()) if graph.main else graph
            # A run of format 1 keeps the figures that it was published with.
            alike = (
                () if header.first_format == 1 or injected else alike_conditions(stored, conditions)
            )
        size, of_sample = len(pairs.ids), np.searchsorted(list(weights), sample_of(pairs.ids))
        tally = np.frombuffer(pairs.tally, "<u2").reshape(size, players, len(Count))
        replayed = header.settings.replay and not injected
        table = Table(
            graph,
            conditions,
            replayed,
            Worlds({index: Game.from_json(text) for index, text in games.items()}, players),
            {index: _flows(text) for index, text in routes.items()},
            pairs.ids,
            np.array(list(weights.values()), float)[of_sample],
            tally,
            np.frombuffer(pairs.worst, "<f8").reshape(size, len(graph.criteria)),
            pairs.game,
            pairs.route,
            pairs.first,
            pairs.unchanged.astype(bool),
            np.array(list(copies.values()), np.int64)[of_sample],
            _turned_wrong(pairs.turned_wrong, tally, graph),
            np.frombuffer(pairs.changes, np.uint8).reshape(size, players),
            alike,
            np.array([*sensitive, *_from_masks(pairs.ids, tally, graph)], np.int64).reshape(-1, 3),
            header.traits,
            tuple(retraces),
            replayed_labels=not replayed or bool((pairs.turned_wrong >= 0).all()),
            left_out=left_out,
        )
        if has_added_levels:
            table = replace(table, alike=()).select(table.condition < len(conditions))
            table = replace(table, alike=alike)
        return replace(table, weight=table.weight / table.repeats) if alike else table
    except (ValueError, TypeError, LookupError) as error:
        raise SetaError(damaged(header.path, error)) from error


def _from_masks(ids: Array, tally: Array, graph: Graph) -> Iterator[tuple[int, int, int]]:
    """The sensitivities of a run up to format 2."""
    masks = tally[:, :, Count.SENSITIVE_TO]
    for row, reader in zip(*np.nonzero(masks), strict=True):
        suspects = graph.names if graph.main else graph.components[reader].reads
        for bit in members(int(masks[row, reader])):
            yield ids[row], reader, graph.index(suspects[bit])


def _turned_wrong(stored: Array, tally: Array, graph: Graph) -> Array:
    """Format 1 has only counts of right calls, which are exact for an output of one call."""
    if (stored >= 0).all():
        return stored > 0
    outputs = tally[:, [info.output for info in graph.components]]
    fewer = outputs[..., Count.RIGHT_PERTURBED] < outputs[..., Count.RIGHT_CLEAN]
    return np.where(stored >= 0, stored > 0, fewer.any(axis=1))


def _flows(text: str) -> tuple[Flow, ...]:
    return tuple((router, tuple(old), tuple(new), n) for router, old, new, n in json.loads(text))
