"""A run's raw tables as DataFrames."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seta.analysis.results import Results
from seta.analysis.suspects import stretch_names
from seta.analysis.table import Table
from seta.analysis.triage.detail import origin_of, verdict_of
from seta.store.reader import read_run
from seta.store.records import SCORED, Count, SampleInfo, Unscored, condition_of, sample_of

_PAIR = ["pair", "sample", "perturbation", "severity"]
_CORRECT = ["clean_correct", "correct"]


def pairs_frame(
    table: Table, samples: Mapping[int, SampleInfo], unscored: Sequence[Unscored]
) -> pd.DataFrame:
    names = np.array(table.graph.names, object)
    verdicts = zip(
        table.ids.tolist(),
        table.failed("any"),
        table.failed("output"),
        table.violated,
        table.first,
        *_right_or_wrong(table),
        strict=True,
    )
    rows: list[tuple[Any, ...]] = [
        (
            pair,
            SCORED,
            failed,
            changed,
            tuple(names[violated]),
            names[first] if first >= 0 else None,
            "",
            *labels,
        )
        for pair, failed, changed, violated, first, *labels in verdicts
    ]
    rows += [
        (one.pair, one.status, False, False, (), None, one.reason, None, None, None)
        for one in unscored
    ]
    described = [
        (
            *_identity(table, samples, pair),
            samples[sample_of(pair)].label,
            samples[sample_of(pair)].weight,
            *rest,
        )
        for pair, *rest in sorted(rows, key=lambda row: row[0])
    ]
    columns = [
        "label",
        "weight",
        "status",
        "failed",
        "output_failed",
        "violating",
        "first",
        "reason",
    ]
    labels = [*_CORRECT, "turned_wrong"]
    frame = pd.DataFrame(described, columns=_PAIR + columns + labels)
    return frame.astype(dict.fromkeys(labels, "boolean"))


def _right_or_wrong(table: Table) -> list[list[bool | None]]:
    """Of the final answer: right when clean, right when perturbed, and turned wrong."""
    outputs = table.tally[:, table.judged("output")]
    right = [
        (outputs[..., side] == outputs[..., Count.LABELLED]).all(axis=1)
        for side in (Count.RIGHT_CLEAN, Count.RIGHT_PERTURBED)
    ]
    unknown = np.array(None)
    return [np.where(table.labelled, one, unknown).tolist() for one in (*right, table.turned_wrong)]


def calls_frame(results: Results, table: Table) -> pd.DataFrame:
    """`table` is a selection of the run's own."""
    header, samples, within = results.header, results.samples, stretch_names(results.suspects)
    answer_changed = dict(zip(table.ids.tolist(), table.failed("output").tolist(), strict=True))
    rows = []
    with read_run(header.path) as stored:
        for pair, call, twin in stored.calls_with_twins():
            if pair not in answer_changed:
                continue
            component = table.graph.components[call.component]
            status, failure_class, checks = verdict_of(component, call)
            origin = origin_of(call, table.replayed)
            rows.append(
                (
                    *_identity(table, samples, pair),
                    component.name,
                    twin.path if call.path is None else call.path,
                    status,
                    "stretch" if origin and component.name in within else origin,
                    failure_class is not None and not answer_changed[pair],
                    bool(call.first),
                    failure_class,
                    tuple(check.name for check, value in checks if not check.holds(value)),
                    {check.name: value for check, value in checks},
                    stored.value(twin.output),
                    stored.value(call.output),
                    json.loads(call.error)[0] if call.error else None,
                    call.seconds,
                    *(None if one.correct is None else bool(one.correct) for one in (twin, call)),
                )
            )
    verdict = [
        "component",
        "item",
        "status",
        "origin",
        "masked",
        "first",
        "failure_class",
        "broken",
    ]
    columns = _PAIR + verdict + ["measures", "clean_output", "output", "error", "seconds"]
    # As objects first, or pandas would turn integer outputs into floats, and None into NaN.
    frame = pd.DataFrame(rows, columns=columns + _CORRECT, dtype=object)
    level = float if any(one.severity % 1 for one in table.conditions) else int
    return frame.astype(
        {"pair": int, "severity": level, "masked": bool, "first": bool, "seconds": float}
        | dict.fromkeys(_CORRECT, "boolean")
    )


def _identity(table: Table, samples: Mapping[int, SampleInfo], pair: int) -> tuple[Any, ...]:
    condition = table.conditions[condition_of(pair)]
    return pair, samples[sample_of(pair)].name, condition.perturbation, condition.severity
