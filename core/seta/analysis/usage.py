"""A run's real calls, tokens and cost, by component."""

import math
from collections import Counter
from typing import Any

from seta.analysis.results import Results
from seta.pipelines.graph import Graph
from seta.store.header import Header
from seta.store.records import Count
from seta.store.usage import (
    CALLS,
    EFFECTS,
    INPUT,
    OUTPUT,
    REPLAY,
    REQUESTS,
    UNCOUNTED,
    Usage,
    cost_of,
    stored_usage,
    total_of,
    unpriced,
    unseen,
)


def tools_caution(graph: Graph, remedy: str) -> str:
    """What to know before a run, if any tool will really run."""
    if not (tools := [one.name for one in graph.components if one.has_effects]):
        return ""
    return (
        f"These tools will really run: {', '.join(tools)}. They do so in each clean and each "
        "perturbed trace, in a few repeated ones, and in replay for new arguments, whatever they "
        f"send, save or pay. {remedy}"
    )


def tools_run(header: Header) -> dict[str, int]:
    """How often each tool really ran. One that is stubbed now may have run before."""
    infos = header.graph.components if header.graph else ()
    usage = stored_usage(header.meta)
    counts = {name: count for (name, _, what), count in usage.items() if what == EFFECTS}
    return {one.name: 0 for one in infos if one.has_effects} | counts


def has_asked_a_model(header: Header) -> bool:
    return any(what == REQUESTS for _, _, what in stored_usage(header.meta))


def unknown_costs(header: Header) -> list[str]:
    """A clause for each use whose cost is in no figure."""
    usage = stored_usage(header.meta)
    return [*unpriced(usage, header.settings.prices), *unseen(usage).values()]


def cost_of_an_answer(results: Results, earlier: Header) -> float | None:
    """The mean over its pairs. A component that was only reused costs what it did `earlier`.

    None if no model was asked, or if the cost of any component is not known.
    """
    table, costs = results.table, []
    runs = [(stored_usage(one.meta), usage_rows(one)) for one in (results.header, earlier)]
    for index, name in enumerate(table.graph.names if len(table) else ()):
        for usage, rows in runs:
            if calls := usage[name, "", CALLS]:
                each = rows[name]["cost"] / calls if name in rows else 0.0
                costs.append(each * table.count(Count.CALLS)[:, index].mean())
                break
    has_tokens = any(what == INPUT for usage, _ in runs for _, _, what in usage)
    return float(sum(costs)) if has_tokens and not math.isnan(sum(costs)) else None


def usage_rows(header: Header) -> dict[str, dict[str, Any]]:
    """Each component but main, then whatever else has used a service, with its requests for calls.

    Tokens and cost are NaN where they are not known. Runs before format 3 have no rows.
    """
    usage, prices, rows = stored_usage(header.meta), header.settings.prices, {}
    if not (header.graph and usage):
        return {}
    parts, hidden = (
        [name for name in header.graph.names if name != header.graph.main],
        unseen(usage),
    )
    others = sorted({name for name, _, what in usage if what == REQUESTS} | hidden.keys())
    for name in dict.fromkeys([*parts, *others]):
        own: Usage = Counter({key: count for key, count in usage.items() if key[0] == name})
        is_counted = name not in hidden and not total_of(own, UNCOUNTED)
        is_priced = is_counted and not unpriced(own, prices)
        row: dict[str, Any] = {}
        for prefix in ("", REPLAY):
            row[prefix + CALLS] = total_of(own, prefix + (CALLS if name in parts else REQUESTS))
            for measure in (prefix + INPUT, prefix + OUTPUT):
                row[measure] = total_of(own, measure) if is_counted else math.nan
            row[f"{prefix}cost"] = float(cost_of(own, prices, prefix)) if is_priced else math.nan
        # A judge is asked once for a question, whether a trace or a replay has it first.
        is_apart = name in header.graph.names
        rows[name] = {
            k: v if is_apart or not k.startswith(REPLAY) else math.nan for k, v in row.items()
        }
    return rows
