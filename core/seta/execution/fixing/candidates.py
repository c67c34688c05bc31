"""The fixes to try when none are named: the pipeline's own, and the cleaners that suit it."""

import json
from typing import Any

from seta.analysis.results import Results
from seta.analysis.table import Array
from seta.execution.experiment import Experiment, first_readable
from seta.pipelines.cleaners import CLEANERS
from seta.store.reader import read_run
from seta.store.records import THE_SAMPLE

_MOST_PLACES = 2
_TRACES_SEARCHED = 20


def default_fixes(experiment: Experiment, baseline: Results, choosing: Array) -> list[str]:
    """A cleaner goes before the pipeline, and before each component that the advice names."""
    pipeline, table = experiment.plan.pipeline, baseline.table.select(choosing)
    sample = first_readable(experiment.samples).value
    names = [*pipeline._fixes, *(name for name, one in CLEANERS.items() if one.suits(sample))]
    advised = baseline.advice("output", table).components if len(table) else ()
    inputs = _inputs(baseline, sample)
    readers = [name for name, values in inputs.items() if any(one is sample for one in values)]
    readers = [name for name in readers if name != table.graph.main]
    for place in advised[:_MOST_PLACES]:
        for name, cleaner in CLEANERS.items():
            is_tried_already = name in names and (readers == [place] or place == table.graph.main)
            if cleaner.suits(inputs.get(place, [])) and not is_tried_already:
                names.append(f"{name}@{place}")
    return list(dict.fromkeys(names))


def _inputs(baseline: Results, sample: Any) -> dict[str, list[Any]]:
    """What each component was handed in one of its clean calls. `sample` stands for any sample."""
    table, found = baseline.table, dict[str, list[Any]]()
    with read_run(baseline.header.path) as stored:
        for pair in table.ids[table.sample_starts[:_TRACES_SEARCHED]].tolist():
            trace = stored.pair(pair)
            for call in stored.clean_calls(trace.clean_trace) if trace else ():
                if (name := table.graph.names[call.component]) not in found:
                    references = json.loads(call.inputs or "{}").values()
                    found[name] = [
                        sample if r == THE_SAMPLE else stored.value(r) for r in references
                    ]
    return found
