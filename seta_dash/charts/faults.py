"""The grid of components by faults."""

import plotly.graph_objects as go

from seta.analysis import Results, Selection, percent
from seta_dash.charts.grids import heat_figure
from seta_dash.charts.marks import Mark


def fault_marks(results: Results, ending: str) -> list[Mark]:
    """For each fault that hit a pair, the share that ended so. Components are in running order."""
    pairs, marks = results.fault_pairs, []
    order = pairs.table.graph.running_order
    for one in sorted(results.fault_effects, key=lambda one: order.index(one.component)):
        shares = {"tolerated": one.tolerated, "flagged": one.flagged, "silent": one.silent}
        count = int((pairs.rows_of(one.name) & (pairs.ending == ending)).sum())
        note = ", ".join(f"{percent(share.value)} {name}" for name, share in shares.items())
        note += f"; stopped at {one.stopped_at}" if one.stopped_at else ""
        marks.append(
            Mark(
                one.fault,
                one.component,
                shares[ending].value,
                count or one.pairs,
                # A cell of none still opens the fault's pairs.
                Selection(ending=ending if count else "any", fault=one.name),
                (shares[ending].low, shares[ending].high),
                note=note,
            )
        )
    return marks


def fault_grid(results: Results, ending: str, *, dark: bool = False) -> go.Figure:
    faults = dict.fromkeys(str(one.fault) for one in results.fault_pairs.faults.values())
    sign = 1 if ending == "silent" else -1
    marks = fault_marks(results, ending)
    grid = heat_figure(marks, list(faults), heat=lambda mark: sign * mark.value, dark=dark)
    # Plotly makes no room for the titles of a figure as low as one row.
    return grid.update_layout(margin_t=28)
