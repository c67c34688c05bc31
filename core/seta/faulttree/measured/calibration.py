"""Fault trees calibrated from a run, and checked against it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from seta.analysis import causes
from seta.analysis.results import Results
from seta.analysis.run import Run
from seta.analysis.table import Table
from seta.analysis.triage.selection import Selection
from seta.errors import SetaError, suggest
from seta.faulttree.expression import ANY, FAILURE_CLASSES, class_code
from seta.faulttree.measured.cut_sets import ComponentCutSet, predicted_share, tree_cut_sets
from seta.faulttree.measured.dependence import Dependence, dependences
from seta.faulttree.measured.examples import Examples, examples_of
from seta.faulttree.measured.injected import as_own_failures, with_injected
from seta.faulttree.measured.model import event_of, measured_model
from seta.faulttree.measured.observations import Observations
from seta.faulttree.measured.prediction import (
    Prediction,
    predicted_rates,
    predictions,
    rate_given_coincidences,
)
from seta.faulttree.measured.transmission import CLASSES, Measure, deviations, measures
from seta.faulttree.measured.verdict import verdict
from seta.faulttree.model import FailureModel
from seta.faulttree.tables import as_table
from seta.faulttree.tree import FaultTree

if TYPE_CHECKING:
    import pandas as pd

_PREDICTION = " ".join([*(one.name for one in fields(Prediction)), "inside"])


@dataclass(frozen=True)
class Calibration:
    """A run's measured fault trees, from `calibrate`. Each part is worked out when first asked for.

    The events of `model` hold rates pooled over the chosen conditions, while `prediction` solves
    the tree in each condition. The two agree for one condition, and otherwise `prediction` is the
    right one.

    Example:
        >>> print(*calibration.verdict)
    """

    _seen: Observations
    _chosen: Selection
    _predictions: dict[str, list[Prediction]] = field(default_factory=dict, repr=False)
    _injected: Observations | None = None

    @cached_property
    def model(self) -> FailureModel:
        """It has a tree for each class that the run showed, and one, "any", for them all."""
        return measured_model(self._seen, list(self._measures.values()))

    @property
    def conditions(self) -> list[tuple[str, float]]:
        """The (perturbation, severity) of each condition that has a pair."""
        return self._seen.conditions

    @property
    def classes(self) -> list[str]:
        """`any`, and each failure class that a failed pair showed."""
        seen = self._seen
        sources = [seen, *filter(None, [self._injected])]
        shown = (c for c in FAILURE_CLASSES if any(one.deviating(c).any() for one in sources))
        return [ANY, *shown]

    def tree(self, failure_class: str = ANY) -> FaultTree:
        """One of `model`'s trees. That of `any` is quick, since it needs none of the others.

        Args:
            failure_class: A code such as "VS", its name, or "any".

        Raises:
            SetaError: The class is unknown.

        Example:
            >>> solve(calibration.tree()).single_points
        """
        code = class_code(failure_class)
        return self._any_tree if code == ANY else self.model.tree(code)

    def prediction(self, failure_class: str = ANY) -> Prediction:
        """The predicted failure rate beside the observed one.

        Args:
            failure_class: A code such as "VS", its name, or "any".

        Returns:
            `.predicted`, `.observed` and their `.ratio`, each with `_low` and `_high`.

        Raises:
            SetaError: The class is unknown.

        Example:
            >>> calibration.prediction().ratio
        """
        return self._predicted(failure_class)[-1]

    def by_class(self) -> pd.DataFrame:
        """`prediction` for each class that was predicted or seen.

        Example:
            >>> calibration.by_class()[["predicted", "observed"]]
        """
        overall = {code: self.prediction(code) for code in self.model.tops}
        shown = {c: p for c, p in overall.items() if c == ANY or p.observed or p.predicted}
        rows = ((code, *asdict(p).values(), p.inside) for code, p in shown.items())
        return as_table(rows, f"failure_class {_PREDICTION}").set_index("failure_class")

    def by_condition(self, failure_class: str = ANY) -> pd.DataFrame:
        """`prediction` in each condition.

        Args:
            failure_class: A code such as "VS", its name, or "any".

        Raises:
            SetaError: The class is unknown.

        Example:
            >>> calibration.by_condition()[["perturbation", "severity", "ratio"]]
        """
        found = zip(self._seen.conditions, self._predicted(failure_class), strict=False)
        rows = ((*condition, *asdict(p).values(), p.inside) for condition, p in found)
        return as_table(rows, f"perturbation severity {_PREDICTION}")

    def rates(self) -> pd.DataFrame:
        """Every measured probability in every condition, those of 0 and 1 too, which trees omit.

        `kind` is *own* for a component's own failure rate, *passes* for the share of an input's
        failures that it does not mask, and *shows* for the share of its own failures that stay.
        Those that are `injected` were measured on the pairs with a fault, once for all conditions.

        Example:
            >>> calibration.rates().query("kind == 'own'")
        """
        rows = []
        for measure in self._measures.values():
            what = (measure.deviation.component, measure.deviation.failure_class, measure.kind)
            for column, condition in enumerate(self._seen.conditions):
                if trials := int(measure.trials[column]):
                    e = event_of(measure, column)
                    rows.append(
                        (
                            e.name,
                            *what,
                            *condition,
                            trials,
                            e.probability,
                            e.low,
                            e.high,
                            measure.is_injected,
                        )
                    )
        columns = "component failure_class kind perturbation severity pairs probability low high"
        return as_table(rows, f"event {columns} injected")

    def dependence(self) -> pd.DataFrame:
        """For each two components, whether their own failures coincide beyond chance.

        Example:
            >>> calibration.dependence().significant
        """
        rows = ((*asdict(found).values(), found.significant) for found in self._dependences)
        return as_table(rows, " ".join([*(f.name for f in fields(Dependence)), "significant"]))

    def component_cut_sets(self, *, limit: int = 20) -> list[ComponentCutSet]:
        """The tree's cut sets beside those that replay found, the commonest first.

        Args:
            limit: How many to list.

        Returns:
            For each, its `.components`, its `.predicted` and `.measured` share of all pairs, and
            the number of `.pairs`.

        Example:
            >>> calibration.component_cut_sets()[0].components
            ('detector',)
        """
        seen, tree, found = self._seen, self._any_tree, self._any_measures
        own = (m for m in found.values() if m.kind == "own" and m.name in tree.events)
        owners = {measure.name: measure.deviation.component for measure in own}

        def predict(part: FaultTree) -> float:
            return float(predicted_rates(part, found, seen, resampled=False)[0, -1])

        failing = self.prediction().observed
        replayed = causes.cut_sets(seen.table, seen.failure)
        measured = {frozenset(cut): (part * failing, n) for cut, (n, part) in replayed.items()}
        cuts = []
        for cut in dict.fromkeys(
            [*list(measured)[:limit], *tree_cut_sets(tree, owners, limit=limit)]
        ):
            names = tuple(name for name in seen.graph.names if name in cut)
            predicted = predicted_share(tree, owners, cut, predict)
            if cut in measured or predicted:
                cuts.append(ComponentCutSet(names, predicted, *measured.get(cut, (0.0, 0))))
        return sorted(cuts, key=lambda c: (-max(c.predicted, c.measured), c.components))[:limit]

    def cut_sets(self, *, limit: int = 20) -> pd.DataFrame:
        """`component_cut_sets` as a table.

        Args:
            limit: How many to list.

        Example:
            >>> calibration.cut_sets(limit=5)
        """
        rows = (
            (" · ".join(cut.components), len(cut.components), *astuple(cut)[1:])
            for cut in self.component_cut_sets(limit=limit)
        )
        return as_table(rows, "components order predicted measured pairs")

    def examples(self, event: str) -> Examples:
        """The pairs behind a measured event.

        Args:
            event: Its name, as `rates` lists it.

        Raises:
            SetaError: The event was not measured.

        Example:
            >>> calibration.examples("detector.fails").pairs
        """
        found = self._any_measures if event in self._any_measures else self._measures
        if event not in found:
            raise SetaError(f"'{event}' was not measured. {suggest(event, self.model.events)}")
        return examples_of(found[event], self._chosen)

    @cached_property
    def verdict(self) -> list[str]:
        """What the comparison shows, in sentences."""
        coinciding = rate_given_coincidences(self._any_tree, self._any_measures, self._seen)
        couples = dependences(self._seen, every_interval=False)
        sentences = verdict(self.prediction(), coinciding, couples, self._seen)
        if self._injected:
            sentences.append(
                "In the trees of single classes, how omissions and wrong values travel was "
                f"measured on {len(self._injected.table):,} pairs with an injected fault; each "
                "such event says so. The tree of any class rests on perturbations alone."
            )
        return sentences

    def _predicted(self, failure_class: str) -> list[Prediction]:
        code = class_code(failure_class)
        if code not in self._predictions:
            found = self._any_measures if code == ANY else self._measures
            # Under perturbations, what only a fault causes is known not to occur.
            found = found | {
                name: replace(one, trials=one.trials + 1)
                for name, one in found.items()
                if one.is_injected and not one.measured
            }
            self._predictions[code] = predictions(self.tree(code), code, found, self._seen)
        return self._predictions[code]

    def _measured(self, codes: Sequence[str]) -> dict[str, Measure]:
        seen = self._seen
        return {m.name: m for one in deviations(seen, codes) for m in measures(seen, one)}

    @cached_property
    def _any_measures(self) -> dict[str, Measure]:
        return self._measured([ANY])

    @cached_property
    def _measures(self) -> dict[str, Measure]:
        by_class = self._measured(CLASSES)
        if self._injected:
            by_class = with_injected(by_class, self._seen, self._injected)
        found = [*self._any_measures.values(), *by_class.values()]
        found.sort(key=lambda measure: self._seen.graph.index(measure.deviation.component))
        return {measure.name: measure for measure in found}

    @cached_property
    def _any_tree(self) -> FaultTree:
        return measured_model(self._seen, list(self._any_measures.values())).tree(ANY)

    @cached_property
    def _dependences(self) -> list[Dependence]:
        return dependences(self._seen)


def calibrate(
    run: Run | Results | Table,
    *,
    failure: str = "output",
    perturbation: Any = None,
    severity: Any = None,
) -> Calibration:
    """Measure a run's fault trees. No default, such as a connection loss, enters them.

    Args:
        run: A run with replay. If it injected faults too, the trees of single classes take from
            those how omissions and wrong values travel.
        failure: What fails a pair: "any", "output" or "wrong".
        perturbation: Only pairs under this one, or these.
        severity: Only pairs at this one, or these.

    Raises:
        SetaError: The run has no replay, no such condition, or no scored pair.

    Example:
        >>> calibration = calibrate(run, perturbation="fog")
    """
    source, injected = run._results() if isinstance(run, Run) else run, None
    if isinstance(source, Results) and source.header.has_only_faults:
        raise SetaError("Faults alone give no component a failure rate. Add a perturbation too.")
    if isinstance(source, Results) and source.header.has_faults:
        pairs = as_own_failures(source.fault_pairs.table)
        injected = (
            Observations(pairs, "any" if failure == "any" else "output") if len(pairs) else None
        )
    table = (source.table if isinstance(source, Results) else source).where(perturbation, severity)
    table = table.under(failure)
    table.require_replay()
    if not len(table):
        raise SetaError("There is no scored pair to measure. Let the run go on, or filter less.")
    chosen = Selection(outcome="all", perturbation=perturbation, severity=severity)
    return Calibration(Observations(table, failure), chosen, _injected=injected)
