"""Which pairs of two runs are the same pair, and what stands in the way of comparing them."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np

from seta.analysis.compare.common_parts import CommonParts, common_parts
from seta.analysis.held_back import held_back_note, maybe_trained_on, rows_without
from seta.analysis.phrasing import counted, listed
from seta.analysis.results import Results
from seta.analysis.table import Array, Table
from seta.analysis.weights import Weights, weighted
from seta.store.header import FINISHED
from seta.store.reader import read_run
from seta.store.records import SET_ASIDE, TRACED, SampleInfo, pair_id

# Up to this share of perturbed samples may differ, as rounding does between machines.
_MOST_UNEQUAL = 0.1
_known_digests: WeakKeyDictionary[Results, Array] = WeakKeyDictionary()


@dataclass(frozen=True)
class Caveat:
    """`blocks` if the figures then say nothing about which pipeline is better."""

    check: str
    text: str
    blocks: bool = False


@dataclass(frozen=True)
class Pairing:
    """Row n of `before` is the twin of row n of `after`, which is row `rows[n]` of its own run.

    Both tables have the ids and conditions of the later run, and the same weights. `old_rows` are
    the rows in the earlier run, and `twins` maps the later one's samples to its. `failure` is the
    definition that the runs are compared by.
    """

    before: Table
    after: Table
    rows: Array
    caveats: tuple[Caveat, ...]
    twins: dict[int, int]
    old_rows: Array
    parts: CommonParts
    failure: str

    def select(self, kept: Array, weight: Array | None = None) -> "Pairing":
        """`weight` is that of the rows kept."""
        weight = self.after.weight[kept] if weight is None else weight
        sides = self.before, self.after
        before, after = (replace(side.select(kept), weight=weight) for side in sides)
        rows, old_rows = self.rows[kept], self.old_rows[kept]
        return replace(self, before=before, after=after, rows=rows, old_rows=old_rows)

    def failed(self, failure: str) -> tuple[Array, Array]:
        """Whether each pair fails, before and after, by the parts that both runs judge alike."""
        if failure == "wrong":
            return self.before.turned_wrong, self.after.turned_wrong
        inner = self.parts.components if failure == "any" else ()

        def failing(table: Table, side: int) -> Array:
            names = [*inner, *(both[side] for both in self.parts.outputs)]
            return np.asarray(table.violated[:, list(map(table.graph.index, names))].any(axis=1))

        return failing(self.before, 0), failing(self.after, 1)

    def under(self, failure: str) -> "Pairing":
        """The pairs that this definition of failure is about in both runs."""
        if failure != "wrong":
            return self
        if not self.before.labelled.any():
            self.after.under(failure)  # Says what is missing, if neither run has labels.
        kept = self.select(self.before.labelled & self.after.labelled)
        return replace(kept, before=kept.before.under(failure), after=kept.after.under(failure))

    def weighted(self, weights: Weights) -> "Pairing":
        after = weighted(self.after, weights)
        return self.select(np.isin(self.after.ids, after.ids), after.weight)


def pair_up(
    baseline: Results, results: Results, failure: str | None, held_back: bool | None = None
) -> Pairing:
    """Samples are matched by their content, so that renaming or reordering them does no harm.

    With no `failure`, the final answer is compared: by its relations, or else by the labels.
    Samples that may have been trained on are left out, as `maybe_trained_on` takes `held_back`.
    """
    old, new = baseline.table, results.table
    parts = common_parts(old.graph, new.graph)
    if failure is None:
        has_labels = old.labelled.any() and new.labelled.any()
        failure = "wrong" if has_labels and not parts.outputs else "output"
    new.judged(failure)  # Refuses an unknown one.
    twins = _twins(baseline.samples, results.samples)
    named = {(c.perturbation, c.severity): c.id for c in old.conditions}
    conditions = np.array(
        [named.get((c.perturbation, c.severity), -1) for c in new.conditions], int
    )
    samples, position = np.unique(new.sample, return_inverse=True)
    sample = np.array([twins.get(one, -1) for one in samples.tolist()], np.int64)[position]
    condition = conditions[new.condition]
    wanted = pair_id(sample, condition)
    rows = np.flatnonzero((sample >= 0) & (condition >= 0) & np.isin(wanted, old.ids))
    old_rows = np.searchsorted(old.ids, wanted[rows])

    unequal = _digests(baseline)[old_rows] != _digests(results)[rows]
    # Another seed draws other perturbed samples by design.
    unequal &= baseline.header.settings.seed == results.header.settings.seed
    caveats = [*_inputs(baseline, results, unequal), *_parts(parts, failure)]
    if unequal.sum() <= _MOST_UNEQUAL * len(rows):
        rows, old_rows = rows[~unequal], old_rows[~unequal]
    caveats += _coverage(baseline, results, twins, len(rows))
    unseen = rows_without(results, maybe_trained_on([baseline, results], held_back))[rows]
    if not unseen.all():
        kept, common = (len(np.unique(new.sample[some])) for some in (rows[unseen], rows))
        caveats.append(Caveat("held back", held_back_note(kept, common), blocks=not kept))
        rows, old_rows = rows[unseen], old_rows[unseen]

    before, after = old.select(old_rows), new.select(rows)
    weight = _weights([(baseline, old_rows), (results, rows)])
    before, after = replace(before, alike=()), replace(after, alike=())
    return Pairing(
        replace(before, ids=after.ids, conditions=after.conditions, weight=weight),
        replace(after, weight=weight),
        rows,
        tuple(sorted(caveats, key=lambda caveat: not caveat.blocks)),
        twins,
        old_rows,
        parts,
        failure,
    )


def pair_up_all(
    baseline: Results, runs: Sequence[Results], failure: str | None, held_back: bool | None = None
) -> list[Pairing]:
    """Those that can be compared at all are cut to the pairs that they all have."""
    pairings = [pair_up(baseline, run, failure, held_back) for run in runs]
    usable = [n for n, one in enumerate(pairings) if not any(c.blocks for c in one.caveats)]
    if len(usable) < 2:
        return pairings
    common = reduce(np.intersect1d, (pairings[n].old_rows for n in usable))
    chosen = [(baseline, common)]
    for n in usable:
        pairing = pairings[n].select(np.isin(pairings[n].old_rows, common))
        chosen.append((runs[n], pairing.rows[np.argsort(pairing.old_rows)]))
    weight = _weights(chosen)
    for n in usable:
        old_rows = pairings[n].old_rows
        kept = np.isin(old_rows, common)
        pairing = pairings[n].select(kept, weight[np.searchsorted(common, old_rows[kept])])
        if not kept.all():
            text = f"Only the {counted(len(common), 'pair')} that all the runs scored count."
            others = (caveat for caveat in pairing.caveats if caveat.check != "partial")
            pairing = replace(pairing, caveats=(*others, Caveat("partial", text, not len(common))))
        pairings[n] = pairing
    return pairings


def newly_set_aside(baseline: Results, results: Results) -> list[SampleInfo]:
    """Traced before and set aside now. An unreadable sample has no content, so it goes by name."""
    old, new = baseline.samples.values(), results.samples.values()
    traced = {key for one in old if one.status == TRACED for key in (one.digest, one.name)}
    # Equal contents with other meta may have been set aside all along.
    known = Counter(one.digest for one in old if one.status == SET_ASIDE and one.digest)
    found = []
    for one in new:
        if one.status == SET_ASIDE and (one.digest or one.name) in traced:
            known[one.digest] -= 1
            found += [one] * (known[one.digest] < 0)
    return found


def _twins(old: dict[int, SampleInfo], new: dict[int, SampleInfo]) -> dict[int, int]:
    """The later run's samples to the earlier one's. Equal contents go by name, then by meta."""
    twins: dict[int, int] = {}
    keys: list[Callable[[SampleInfo], str]] = [
        lambda s: s.name,
        lambda s: repr(s.meta),
        lambda s: "",
    ]
    for key in keys:
        taken, free = set(twins.values()), defaultdict[tuple[str, str], deque[int]](deque)
        for index, one in old.items():
            if one.status == TRACED and index not in taken:
                free[one.digest, key(one)].append(index)
        for index, one in new.items():
            if one.status == TRACED and index not in twins and (left := free[one.digest, key(one)]):
                twins[index] = left.popleft()
    return twins


def _digests(results: Results) -> Array:
    """Of the perturbed sample of each row of its table."""
    if results not in _known_digests:
        with read_run(results.header.path) as run:
            stored = run.perturbed_digests()
        digests = map(stored.get, results.table.ids.tolist())
        _known_digests[results] = np.fromiter(digests, object, len(results.table))
    return _known_digests[results]


def _weights(chosen: Sequence[tuple[Results, Array]]) -> Array:
    """One over each sample's chance of being in all runs, with a mean of 1, given their twin rows.

    With one seed and one list, they all take each stratum from the front of the same shuffle, so
    that chance is the smallest of theirs. Otherwise the choices are independent.
    """
    repeats = np.array([run.table.repeats[rows] for run, rows in chosen])
    weights = repeats * [run.table.weight[rows] / len(run.samples) for run, rows in chosen]
    samples = np.array([run.table.sample[rows] for run, rows in chosen])
    shuffles = {
        (run.header.settings.seed, run.header.meta.get("data", {}).get("count"))
        for run, _ in chosen
    }
    is_nested = len(shuffles) == 1 and (samples == samples[0]).all()
    weight = weights.max(axis=0) if is_nested else weights.prod(axis=0)
    # Severities that give the same input count as one, as they do in a run's own figures.
    weight = weight / repeats.max(axis=0)
    return np.asarray(weight / weight.mean() if len(weight) else weight)


def _inputs(baseline: Results, results: Results, unequal: Array) -> Iterator[Caveat]:
    old, new = baseline.header.settings, results.header.settings
    if old.seed != new.seed:
        yield Caveat(
            "seed",
            f"The seeds differ ({old.seed} and {new.seed}), so the runs are compared by sample. "
            "The rates' test allows for that, but pairs are fixed and broken by chance too.",
        )
        if old.backend != new.backend:
            seen = f"The perturbations' back ends differ ('{old.backend}' and '{new.backend}')."
            yield Caveat("corruptions", f"{seen} Make both runs the same way.", blocks=True)
    elif unequal.any():
        blocks = bool(unequal.mean() > _MOST_UNEQUAL)
        seen = f"{unequal.sum():,} of {counted(len(unequal), 'perturbed sample')} differ"
        if old.corruptions != new.corruptions:
            check = "corruptions"
            cause = (
                f"The corruption back ends differ ('{old.corruptions}' and '{new.corruptions}')."
            )
        else:
            check = "perturbed samples"
            cause = "A perturbation's code, a library or the machine changed."
        remedy = "Make both runs the same way." if blocks else "Those pairs are left out."
        yield Caveat(check, f"{seen}. {cause} {remedy}", blocks)


def _parts(parts: CommonParts, failure: str) -> Iterator[Caveat]:
    if not parts.outputs and failure != "wrong":
        yield Caveat(
            "relations",
            f"The later run has no output with the relations of {listed(parts.lost_outputs)}, so a "
            "changed answer means something else in each. Give both the same relations, or labels.",
            blocks=True,
        )
        return
    for check, seen in parts.notes.items():
        yield Caveat(check, f"{seen} That is left out, and moves the others' α and shares.")
    if parts.lost_outputs and failure != "wrong":
        yield Caveat("outputs", f"The final answer counts without {listed(parts.lost_outputs)}.")


def _coverage(
    baseline: Results, results: Results, twins: dict[int, int], common: int
) -> Iterator[Caveat]:
    old, new = baseline.samples, results.samples
    for run in (baseline, results):
        if run.header.status != FINISHED:
            text = f"'{run.header.name}' is {run.header.status}, so only its pairs so far count."
            yield Caveat("incomplete", text)
    fewer = min(sum(one.status == TRACED for one in some.values()) for some in (old, new))
    contents = {one.name: one.digest for one in old.values() if one.digest}
    altered = [
        one.name
        for index, one in new.items()
        if index not in twins and one.digest and contents.get(one.name, one.digest) != one.digest
    ]
    if fewer and not twins:
        yield Caveat("data", "The runs have no sample in common. Run both on the same data.", True)
    elif not common:
        text = "The runs have no scored pair in common. Give both the same conditions."
        yield Caveat("conditions", text, blocks=True)
    elif altered:
        text = f"The data differ: {listed(altered, most=3)} changed, and will not be compared."
        yield Caveat("data", text, blocks=2 * len(twins) < fewer)
    if not (baseline.header.settings.private or results.header.settings.private):
        moved = [new[a].name for a, b in twins.items() if repr(new[a].meta) != repr(old[b].meta)]
        if moved:
            text = f"The meta of {listed(moved, most=3)} changed, which a component may read."
            yield Caveat("meta", text)
    if common and common < max(len(baseline.table), len(results.table)):
        yield Caveat(
            "partial",
            f"Only the {counted(common, 'pair')} in common count, of {len(baseline.table):,} and "
            f"{len(results.table):,}; so the figures differ from each run's own.",
        )
