"""A trace of plain code in the order of time: its calls, with their nesting and loop turns."""

from collections import Counter

from markupsafe import Markup

from seta.analysis import AlignedCall, PairDetail
from seta.pipelines import Graph
from seta_dash.panels.badges import component_name, first_badge, injected_badge, origin_badge
from seta_dash.panels.calls import status_of
from seta_dash.panels.markup import tag
from seta_dash.panels.trace import mark

_MOST_ROWS = 300


def in_order_of_time(detail: PairDetail) -> list[int]:
    """Positions in `detail.calls`. A missing call stands after the one that it followed when clean.

    Empty for a graph, and for a run that stored no order.
    """
    calls = detail.calls
    made = {c.perturbed.moment: i for i, c in enumerate(calls) if c.perturbed}
    clean = {c.clean.moment: i for i, c in enumerate(calls) if c.clean}
    if None in made or None in clean:
        return []
    order = [made[moment] for moment in range(len(made))]
    previous = None
    for moment in range(len(clean)):
        position = clean[moment]
        if calls[position].perturbed is None and previous is not None:
            place = order.index(previous) + 1
            # Past any extra calls further in, which would look like this one's own.
            while place < len(order) and _depth(calls[order[place]]) > _depth(calls[position]):
                place += 1
            order.insert(place, position)
        previous = position
    return order


def call_order(detail: PairDetail, graph: Graph, chosen: int | None = None) -> Markup:
    order = in_order_of_time(detail)
    rows = []
    # For each level of nesting: how often each part has been called there.
    levels: list[Counter[str]] = []
    for position in order[:_MOST_ROWS]:
        call = detail.calls[position]
        depth = _depth(call)
        levels = [*levels, Counter()][: depth + 1]
        called = levels[-1]
        called[call.info.name] += 1
        # A loop has come round when its first part to repeat is called once more.
        turn = called[call.info.name]
        is_new_turn = turn > 1 and sum(count >= turn for count in called.values()) == 1
        cells = (
            tag(
                "div",
                "",
                _label(call, graph, position, chosen),
                style=f"margin-left:{22 * depth}px",
            ),
            f"turn {turn}" if is_new_turn else "",
            (
                status_of(call)[1],
                origin_badge(call.origin) if call.origin else None,
                injected_badge() if call.is_injected else None,
                first_badge(graph) if call.is_first and not detail.condition.fault else None,
            ),
        )
        state = "turn" * is_new_turn + " muted" * (call.perturbed is None)
        rows.append(tag("tr", state, (tag("td", "", cell) for cell in cells)))
    if len(order) > _MOST_ROWS:
        rows.append(tag("tr", "", tag("td", "", f"and {len(order) - _MOST_ROWS:,} more")))
    return tag("table", "outline in-order", rows)


def _depth(call: AlignedCall) -> int:
    side = call.perturbed or call.clean
    return side.depth if side else 0


def _label(
    call: AlignedCall, graph: Graph, position: int, chosen: int | None
) -> list[Markup | str]:
    return [mark(call, graph, position, chosen), " ", component_name(graph, call.info.name)]
