"""Which pairs a `Selection` names. It may name a fault tree's event, so this stands above both."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from seta.analysis.causes import pair_shares
from seta.analysis.clean_errors import attributed
from seta.analysis.compare.comparison import changed_rows
from seta.analysis.explaining.explanation import pairs_behind
from seta.analysis.groups.patterns import Pattern
from seta.analysis.held_back import HELD_BACK_CHOICES
from seta.analysis.replays import passing
from seta.analysis.results import Results
from seta.analysis.scores import broken_criteria
from seta.analysis.suspects import stretch_names
from seta.analysis.table import Array, Table
from seta.analysis.thresholds import EVENT_COUNTS, by_owner, limits, rescored
from seta.analysis.triage.detail import load_remarks
from seta.analysis.triage.labels import samples_by_label
from seta.analysis.triage.selection import Route, Selection
from seta.analysis.triage.slices import rows_of
from seta.errors import SetaError, suggest
from seta.faulttree.measured.examples import event_rows
from seta.faulttree.measured.injected import as_own_failures, on_clean_samples
from seta.games.trees import mask_of
from seta.store.database import SUFFIX
from seta.store.header import read_header
from seta.store.records import FAILURE_CLASSES, Count


def selected_rows(selection: Selection, results: Results, failure: str) -> Array:
    """A mask over `results.table`. A selection with an `ending` needs `results.with_faults`."""
    table = results.table
    broken = broken_criteria(table, limits(table, selection.thresholds or {}))
    violated = rescored(table, selection.thresholds) if selection.thresholds else table.violated
    rows = _outcome(table, violated, selection.outcome, failure)
    differs = violated | (table.differs & ~table.is_judged)
    for mask in (
        *_by_component(selection, results, differs if selection.component else violated, broken),
        *_by_sample(selection, results),
        *_by_errors(selection, results),
        *_by_fault(selection, results),
        *_by_replay(selection, table, failure),
        *_by_route(selection, table, differs),
        *_by_comparison(selection, results, failure),
    ):
        rows = rows & mask
    return rows


def relation_names(table: Table, component: str | None) -> list[str]:
    """What the filter `relation` takes."""
    names = [c.name for owner, c in table.graph.criteria if component in (None, owner)]
    return list(dict.fromkeys([*names, *EVENT_COUNTS]))


def _outcome(table: Table, violated: Array, outcome: str, failure: str) -> Array:
    if outcome == "all":
        return np.ones(len(table), bool)
    if outcome == "masked":
        return np.asarray(violated.any(axis=1) & ~table.failed_given(violated, "output"))
    return np.asarray(table.failed_given(violated, failure) == (outcome == "failed"))


def _by_component(
    asked: Selection, results: Results, violated: Array, broken: Array
) -> Iterator[Array]:
    table = results.table
    if asked.called:
        called = table.graph.index(asked.called)
        yield table.active[:, called]
        if asked.wrong:
            right = Count.RIGHT_CLEAN if asked.wrong == "clean" else Count.RIGHT_PERTURBED
            yield table.tally[:, called, Count.LABELLED] > table.tally[:, called, right]
    if not (asked.component or asked.relation or asked.origin or asked.failure_class):
        return
    columns = [table.graph.index(asked.component)] if asked.component else slice(None)
    cells = _of_origin(results, violated, asked.origin)
    if asked.relation:
        known = relation_names(table, asked.component)
        if asked.relation not in known:
            raise SetaError(
                f"'{asked.component or table.graph.name}' has no relation '{asked.relation}'. "
                + suggest(asked.relation, known)
            )
        hit = by_owner(table, broken, asked.relation)
        if asked.relation in EVENT_COUNTS:
            hit |= table.count(EVENT_COUNTS[asked.relation]) > 0
        cells = cells & hit
    if asked.failure_class:
        classes = table.count(Count.OWN_CLASSES if asked.origin == "alone" else Count.CLASSES)
        cells = cells & (classes >> FAILURE_CLASSES.index(asked.failure_class) & 1 > 0)
    yield np.asarray(cells[:, columns].any(axis=1))


def _of_origin(results: Results, violated: Array, origin: str | None) -> Array:
    table = results.table
    if origin is None:
        return violated
    if origin == "first":
        return np.asarray(table.first[:, None] == np.arange(len(table.graph.components)))
    table.require_replay()
    if origin == "alone":
        return table.count(Count.OWN) > 0
    inherited = table.count(Count.INHERITED)
    if origin == "inherited":
        return violated & (inherited > 0)
    # Within a stretch, replay cannot tell whose error it is.
    stands_alone = ~np.isin(table.graph.names, list(stretch_names(results.suspects)))
    return violated & (table.count(Count.VIOLATING) > inherited) & stands_alone


def _by_sample(asked: Selection, results: Results) -> Iterator[Array]:
    table = results.table
    if asked.perturbation is not None or asked.severity is not None:
        yield table.conditions_where(asked.perturbation, asked.severity)[table.condition]
    if asked.sample is not None:
        if asked.sample not in results.samples:
            raise SetaError(f"This run has no sample number {asked.sample}. Drop that filter.")
        yield table.sample == asked.sample
    if asked.label is not None:
        labelled = samples_by_label(results.samples)
        if asked.label not in labelled:
            nearest = suggest(asked.label, labelled) if len(labelled) < 50 else "Drop that filter."
            raise SetaError(f"No sample of this run has the label '{asked.label}'. {nearest}")
        yield np.isin(table.sample, labelled[asked.label])
    if asked.clean_error is not None:
        causes = attributed(results.clean_errors).causes
        if asked.clean_error not in causes:
            raise SetaError(
                f"'{asked.clean_error}' has no truth=. {suggest(asked.clean_error, causes)}"
            )
        yield causes[asked.clean_error].repaired
    if asked.tag is not None:
        remarks = load_remarks(results.header)
        yield np.isin(table.ids, [pair for pair, (tags, _) in remarks.items() if asked.tag in tags])


def _by_errors(asked: Selection, results: Results) -> Iterator[Array]:
    errors = None
    if asked.group:
        errors = Pattern.from_token(asked.group).errors_in(results.table, results.own_errors.errors)
        yield errors.mask(results.table)
    if asked.slice:
        yield rows_of(results, asked.slice, errors)


def _by_fault(asked: Selection, results: Results) -> Iterator[Array]:
    if asked.ending is None:
        return
    if not results.header.has_faults:
        raise SetaError("This run injected no fault. Drop that filter.")
    pairs = results.fault_pairs
    if asked.ending != "any":
        yield pairs.ending == asked.ending
    if asked.fault and asked.fault not in pairs.faults:
        raise SetaError(
            f"This run has no fault '{asked.fault}'. {suggest(asked.fault, pairs.faults)}"
        )
    if asked.fault:
        yield pairs.rows_of(asked.fault)
    if asked.event:
        rows = on_clean_samples(pairs.table)
        rows[rows] = event_rows(as_own_failures(pairs.table), asked.event)
        yield rows


def _by_replay(asked: Selection, table: Table, failure: str) -> Iterator[Array]:
    index = table.graph.index
    if asked.blamed:
        blamed = [asked.blamed] if isinstance(asked.blamed, str) else asked.blamed
        yield (pair_shares(table, failure)[:, list(map(index, blamed))] != 0).any(axis=1)
    if asked.hardened:
        before, after = table.failed(failure), table.failed(failure, map(index, asked.hardened))
        yield {"repaired": before & ~after, "broken": after & ~before}.get(
            asked.effect or "", after
        )
    if asked.event and not asked.ending:
        yield event_rows(table, asked.event, asked.perturbation, asked.severity)
    if asked.cut_set:
        table.require_replay()
        wanted, payoff = mask_of(map(index, asked.cut_set)), passing(table.failing_mask(failure))
        games = table.worlds.games.items()
        yield np.isin(table.game, [i for i, game in games if wanted in game.blocking_sets(payoff)])


def _by_route(asked: Selection, table: Table, violated: Array) -> Iterator[Array]:
    index = table.graph.index
    if asked.edge:
        upstream, downstream = map(index, asked.edge)
        yield violated[:, upstream] & table.active[:, downstream]
        if asked.passed_on is not None:
            yield violated[:, downstream] == asked.passed_on
    if asked.flow:

        def indices(route: Route) -> list[int] | None:
            return None if route is None else sorted(map(index, route))

        router, before, after = asked.flow
        wanted = -1 if router is None else index(router), indices(before), indices(after)
        keys = [key for key, flows in table.routes.items() if _has_flow(flows, wanted)]
        yield np.isin(table.route, keys)


def _has_flow(flows: Iterable[Any], wanted: tuple[int, list[int] | None, list[int] | None]) -> bool:
    return any(
        router == wanted[0]
        and wanted[1] in (None, sorted(old))
        and wanted[2] in (None, sorted(new))
        for router, old, new, _ in flows
    )


def _by_comparison(asked: Selection, results: Results, failure: str) -> Iterator[Array]:
    for name, is_harm in ((asked.harmed_by, True), (asked.helped_by, False)):
        if name:
            yield np.isin(results.table.ids, pairs_behind(results.header.path, name, is_harm))
    if asked.baseline and asked.change:
        # A link may name only a neighbour of this run, never a path.
        runs = {path.stem: path for path in results.header.path.parent.glob(f"*{SUFFIX}")}
        if asked.baseline not in runs:
            raise SetaError(
                f"There is no run '{asked.baseline}' to compare with. Drop that filter."
            )
        baseline = Results(read_header(runs[asked.baseline]))
        held_back = HELD_BACK_CHOICES.get(asked.among or "")
        yield changed_rows(results, baseline, failure, asked.change, held_back)
