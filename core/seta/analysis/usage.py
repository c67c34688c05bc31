"""A run's real calls, tokens and cost, by component."""

import math
from collections import Counter
from typing import Any

from seta.analysis.results import Results
from seta.pipelines.graph import Graph
from seta.store.header import Header
from seta.store.records import Count
from seta.store.usage import CALLS, INPUT, OUTPUT, REPLAY, cost_of, stored_usage, unpriced


def tools_caution(graph: Graph) -> str:
    """What to know before a run, if any tool will really run."""
    if not (tools := [one.name for one in graph.components if one.has_effects]):
        return ""
    return (
        f"These tools will really run: {', '.join(tools)}. They do so in each clean and each "
        "perturbed trace, in a few repeated ones, and in replay for new arguments. Give any that "
        "sends, saves or pays to pipeline.stub."
    )


def cost_of_an_answer(results: Results, earlier: Header) -> float | None:
    """The mean over its pairs. A component that was only reused costs what it did `earlier`."""
    own, table = usage_rows(results.header), results.table
    rows = usage_rows(earlier) | {name: row for name, row in own.items() if row[CALLS]}
    costs = [
        row["cost"] / row[CALLS] * table.count(Count.CALLS)[:, table.graph.index(name)].mean()
        for name, row in rows.items()
        if row[INPUT] > 0 and name in table.graph.names and len(table)
    ]
    return float(sum(costs)) if costs and not math.isnan(sum(costs)) else None


def usage_rows(header: Header) -> dict[str, dict[str, Any]]:
    """Tokens and cost are NaN where they are not known. Runs before format 3 have no rows."""
    usage, prices, rows = stored_usage(header.meta), header.settings.prices, {}
    if not (header.graph and usage):
        return {}
    for name in header.graph.names:
        own = Counter({key: count for key, count in usage.items() if key[0] == name})
        has_tokens = any(what == INPUT for _, _, what in own)
        is_priced = has_tokens and not unpriced(own, prices)
        row: dict[str, Any] = {}
        for prefix in ("", REPLAY):
            for measure in (CALLS, INPUT, OUTPUT):
                total = sum(count for key, count in own.items() if key[2] == prefix + measure)
                row[prefix + measure] = total if measure == CALLS or has_tokens else math.nan
            row[f"{prefix}cost"] = cost_of(own, prices, prefix) if is_priced else math.nan
        if name != header.graph.main:
            rows[name] = row
    return rows
