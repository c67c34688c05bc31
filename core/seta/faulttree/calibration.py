"""Fault trees calibrated from a run, and checked against it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from seta.analysis import causes
from seta.analysis.run import Run
from seta.analysis.table import Table
from seta.errors import SetaError, suggest
from seta.faulttree.component_cut_sets import predicted_share, tree_cut_sets
from seta.faulttree.dependence import Dependence, dependences
from seta.faulttree.expression import ANY, Deviation, class_code
from seta.faulttree.measured_model import event_of, measured_model
from seta.faulttree.model import FailureModel
from seta.faulttree.observations import Observations
from seta.faulttree.prediction import (
    Prediction,
    predicted_rates,
    predictions,
    rate_given_coincidences,
)
from seta.faulttree.tables import as_table
from seta.faulttree.transmission import CLASSES, Measure, measures
from seta.faulttree.tree import FaultTree
from seta.faulttree.verdict import verdict

if TYPE_CHECKING:
    import pandas as pd

_PREDICTION = " ".join([*(field.name for field in fields(Prediction)), "inside"])


@dataclass(frozen=True)
class Examples:
    """The filter that finds a measured event's examples. None leaves a field open."""

    component: str
    origin: str
    failure_class: str | None
    perturbation: str | None
    severity: int | None


@dataclass(frozen=True)
class Calibration:
    """`model` has a tree for each class that the run showed, and one, "any", for them all.

    Its events hold rates pooled over the chosen conditions, while `prediction` solves the tree in
    each condition. The two agree for one condition, and otherwise `prediction` is the right one.
    """

    model: FailureModel
    _seen: Observations
    _measures: Mapping[str, Measure]

    def prediction(self, failure_class: str = ANY) -> Prediction:
        """The predicted failure rate beside the observed one."""
        return self._predictions[class_code(failure_class)][-1]

    def by_class(self) -> pd.DataFrame:
        """`prediction` for each class that was predicted or seen."""
        overall = {code: found[-1] for code, found in self._predictions.items()}
        shown = {c: p for c, p in overall.items() if c == ANY or p.observed or p.predicted}
        rows = ((code, *asdict(p).values(), p.inside) for code, p in shown.items())
        return as_table(rows, f"failure_class {_PREDICTION}").set_index("failure_class")

    def by_condition(self, failure_class: str = ANY) -> pd.DataFrame:
        """`prediction` in each condition."""
        found = zip(
            self._seen.conditions, self._predictions[class_code(failure_class)], strict=False
        )
        rows = ((*condition, *asdict(p).values(), p.inside) for condition, p in found)
        return as_table(rows, f"perturbation severity {_PREDICTION}")

    def rates(self) -> pd.DataFrame:
        """Every measured probability in every condition, those of 0 and 1 too, which trees omit.

        `kind` is *own* for a component's own failure rate, *passes* for the share of an input's
        failures that it does not mask, and *shows* for the share of its own failures that stay.
        """
        rows = []
        for measure in self._measures.values():
            what = (measure.deviation.component, measure.deviation.failure_class, measure.kind)
            for column, condition in enumerate(self._seen.conditions):
                if trials := int(measure.trials[column]):
                    e = event_of(measure, column)
                    rows.append((e.name, *what, *condition, trials, e.probability, e.low, e.high))
        columns = "component failure_class kind perturbation severity pairs probability low high"
        return as_table(rows, f"event {columns}")

    def dependence(self) -> pd.DataFrame:
        """For each two components, whether their own failures coincide beyond chance."""
        rows = ((*asdict(found).values(), found.significant) for found in self._dependences)
        return as_table(rows, " ".join([*(f.name for f in fields(Dependence)), "significant"]))

    def cut_sets(self, *, limit: int = 20) -> pd.DataFrame:
        """Sets of components, with the share of pairs for which each is a minimal cut set.

        `measured` counts replays; `predicted` is what the tree gives under independence.
        """
        seen, tree = self._seen, self.model.tree(ANY)
        own = (m for m in self._measures.values() if m.kind == "own" and m.name in tree.events)
        owners = {measure.name: measure.deviation.component for measure in own}

        def predict(part: FaultTree) -> float:
            return float(predicted_rates(part, self._measures, seen)[0, -1])

        failing = self.prediction().observed
        replayed = causes.cut_sets(seen.table, seen.failure)
        measured = {frozenset(cut): (part * failing, n) for cut, (n, part) in replayed.items()}
        rows = []
        for cut in dict.fromkeys(
            [*list(measured)[:limit], *tree_cut_sets(tree, owners, limit=limit)]
        ):
            names = " · ".join(name for name in seen.graph.names if name in cut)
            predicted = predicted_share(tree, owners, cut, predict)
            if cut in measured or predicted:
                rows.append((names, len(cut), predicted, *measured.get(cut, (0.0, 0))))
        rows.sort(key=lambda row: (-max(row[2:4]), row[0]))
        return as_table(rows[:limit], "components order predicted measured pairs")

    def examples(self, event: str) -> Examples:
        """Where to look for the calls behind an event: the condition that has the most of them."""
        if event not in self._measures:
            raise SetaError(f"'{event}' was not measured. {suggest(event, self.model.events)}")
        measure = self._measures[event]
        code = measure.deviation.failure_class
        cases = (measure.values[0] * measure.trials)[:-1]
        return Examples(
            measure.deviation.component,
            "inherited" if measure.kind == "passes" else "own",
            None if code == ANY else code,
            *(self._seen.conditions[int(cases.argmax())] if cases.any() else (None, None)),
        )

    @property
    def verdict(self) -> list[str]:
        """What the comparison shows, in sentences."""
        coinciding = rate_given_coincidences(self.model.tree(ANY), self._measures, self._seen)
        return verdict(self.prediction(), coinciding, self._dependences, self._seen)

    @cached_property
    def _predictions(self) -> dict[str, list[Prediction]]:
        return {
            code: predictions(self.model.tree(code), code, self._measures, self._seen)
            for code in self.model.tops
        }

    @cached_property
    def _dependences(self) -> list[Dependence]:
        return dependences(self._seen)


def calibrate(
    run: Run | Table, *, failure: str = "output", perturbation: Any = None, severity: Any = None
) -> Calibration:
    """Measure a run's fault trees. No default, such as a connection loss, enters them.

    `perturbation` and `severity` take one value or several.
    """
    table = (run._results().table if isinstance(run, Run) else run).where(perturbation, severity)
    table.require_replay()
    if not len(table):
        raise SetaError("There is no scored pair to measure. Let the run go on, or filter less.")
    seen = Observations(table, failure)
    found = [
        measure
        for name in seen.graph.names
        for code in (ANY, *CLASSES)
        if code == ANY or seen.own(name, code).any() or seen.shown(name, code).any()
        for measure in measures(seen, Deviation(code, name))
    ]
    return Calibration(measured_model(seen, found), seen, {m.name: m for m in found})
