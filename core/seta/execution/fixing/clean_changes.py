"""Which clean answers a fix has changed, judged by the outputs' own relations."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seta.analysis.results import Results
from seta.execution.experiment import Experiment
from seta.execution.runtime import Runtime
from seta.execution.watchdog import Alarm
from seta.pipelines.definition import META
from seta.pipelines.plan import Component
from seta.store.reader import NOT_KEPT, Reader, read_run
from seta.store.records import CallRecord
from seta.usercode.tracebacks import summarise
from seta.values.copying import isolated


@dataclass(frozen=True)
class _Answers:
    """The calls of one output in the clean trace of one sample."""

    stored: Reader
    calls: list[CallRecord]


class CleanChanges:
    """Compares stored clean answers with the baseline's. What it cannot compare has changed."""

    def __init__(self, experiment: Experiment, baseline: Results) -> None:
        self._experiment, self._baseline = experiment, baseline
        self._outputs = [one.name for one in experiment.plan.graph.components if one.output]
        self._verdicts: dict[tuple[str, int, str | None, str | None], bool] = {}
        self.notes: dict[str, str] = {}

    def of(self, results: Results) -> dict[str, set[int]]:
        """By output, the samples whose clean answer is not the baseline's."""
        changed, runs = defaultdict(set), (self._baseline, results)
        pairs = [_first_pairs(run) for run in runs]
        with read_run(runs[0].header.path) as old, read_run(runs[1].header.path) as new:
            for sample in sorted(pairs[0].keys() & pairs[1].keys()):
                before = self._answers(old, runs[0], pairs[0][sample])
                after = self._answers(new, runs[1], pairs[1][sample])
                for name in self._outputs:
                    if not self._agree(name, sample, before[name], after[name]):
                        changed[name].add(sample)
        return dict(changed)

    def _answers(self, stored: Reader, results: Results, pair: int) -> dict[str, _Answers]:
        found, index = stored.pair(pair), results.table.graph.index
        calls = stored.clean_calls(found.clean_trace) if found else []
        return {
            name: _Answers(stored, [call for call in calls if call.component == index(name)])
            for name in self._outputs
        }

    def _agree(self, name: str, sample: int, old: _Answers, new: _Answers) -> bool:
        """An output with many calls agrees if they can be paired off, in any order."""
        from scipy.optimize import linear_sum_assignment

        if [call.output for call in old.calls] == [call.output for call in new.calls]:
            return True
        if len(old.calls) != len(new.calls):
            return False
        component, holds = self._experiment.plan.components[name], []
        for before in old.calls:
            for after in new.calls:
                key = name, sample, before.output, after.output
                if key not in self._verdicts:
                    self._verdicts[key] = before.output == after.output or self._holds(
                        component, sample, old.stored.value(before.output), new.stored, after
                    )
                holds.append(self._verdicts[key])
        table = np.reshape(holds, (len(old.calls), -1))
        return bool(table[linear_sum_assignment(table, maximize=True)].all())

    def _holds(
        self, component: Component, sample: int, before: Any, stored: Reader, call: CallRecord
    ) -> bool:
        after, measures = stored.value(call.output), list[float]()
        try:
            if before is NOT_KEPT or after is NOT_KEPT:
                raise LookupError("it was too large to keep")
            for relation in component.declared.relations:
                inputs = {name: self._input(name, sample, stored, call) for name in relation.reads}
                measures += relation.measure(isolated(before), isolated(after), inputs)
        except Exception as error:
            self.notes[component.name] = (
                f"Stored answers of {component.name} could not be put to its relations "
                f"({summarise(error)}), so any difference from the baseline's counts as a change."
            )
            return False
        return all(c.holds(value) for c, value in zip(component.criteria, measures, strict=False))

    def _input(self, name: str, sample: int, stored: Reader, call: CallRecord) -> Any:
        pipeline = self._experiment.plan.pipeline
        if name in pipeline._resources:
            return self._runtime.resource(name)
        if name in (known := stored.named_values(call.shown) | stored.named_values(call.inputs)):
            return known[name]
        found = self._experiment.sample(sample)
        return dict(found.meta) if name == META else found.value

    @cached_property
    def _runtime(self) -> Runtime:
        return Runtime(self._experiment.plan, self._experiment.settings.device, None, Alarm())


def _first_pairs(results: Results) -> dict[int, int]:
    table = results.table
    starts = table.sample_starts
    return dict(zip(table.sample[starts].tolist(), table.ids[starts].tolist(), strict=True))
