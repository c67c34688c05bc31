"""A trace of plain code in the order of time: its calls, with their nesting and loop turns."""

from collections.abc import Iterator
from dataclasses import dataclass

from markupsafe import Markup

from seta.analysis import AlignedCall, PairDetail
from seta.pipelines import Graph
from seta_dash.panels.badges import component_name, first_badge, injected_badge, origin_badge
from seta_dash.panels.calls import status_of
from seta_dash.panels.markup import tag
from seta_dash.panels.trace import mark
from seta_dash.panels.turns import Step, Turn, traces_of, turns_of

_MOST_ROWS = 300


@dataclass(frozen=True)
class Row:
    """`position` is in the pair's calls. `turn` names the turn that this call begins, if any."""

    position: int
    depth: int
    turn: str = ""


def in_order_of_time(detail: PairDetail) -> list[Row]:
    """The perturbed trace, with each missing call in the turn that made it when clean.

    Empty for a graph, and for a run that stored no order.
    """
    if not (traces := traces_of(detail)):
        return []
    twins = {step.position: step for step in traces[0].with_inner()}

    def rows(step: Step, depth: int, turn: str) -> Iterator[Row]:
        yield Row(step.position, depth, turn)
        made = step.inner if detail.calls[step.position].perturbed else []
        clean = twins[step.position].inner if step.position in twins else []
        for title, steps in _merged(detail, clean, made):
            for place, inner in enumerate(steps):
                yield from rows(inner, depth + 1, "" if place else title)

    return list(rows(traces[1], 0, ""))


def _merged(
    detail: PairDetail, clean: list[Step], made: list[Step]
) -> list[tuple[str, list[Step]]]:
    """One caller's turns with their titles. One that only the clean trace has says so."""
    real = turns_of(made, clean)
    begun_by = {turn.steps[0].position: turn for turn in real if turn.steps}
    extra = {
        (turn.steps[0].name, turn.number): turn
        for turn in real[1:]
        if not detail.calls[turn.steps[0].position].clean
    }
    turns, home = list(real), real[0]
    for index, turn in enumerate(turns_of(clean, made)):
        if index:
            first = turn.steps[0]
            twin = begun_by.get(first.position) or extra.get((first.name, turn.number))
            if twin is None:
                place = turns.index(home) + 1
                # What follows a loop follows its extra turns too.
                while not turn.number and place < len(turns) and turns[place].number > 1:
                    place += 1
                turns.insert(place, twin := Turn(turn.number))
            home = twin
        _add_missing(detail, turn.steps, home.steps)
    return [
        (f"{'clean ' * (turn not in real)}turn {turn.number}" * bool(turn.number), turn.steps)
        for turn in turns
    ]


def _add_missing(detail: PairDetail, clean: list[Step], steps: list[Step]) -> None:
    """Each after the call that it followed when clean."""
    place = 0
    for step in clean:
        if detail.calls[step.position].perturbed is None:
            steps.insert(place, step)
        place = next((i + 1 for i, one in enumerate(steps) if one.position == step.position), place)


def call_order(detail: PairDetail, graph: Graph, chosen: int | None = None) -> Markup:
    order = in_order_of_time(detail)
    rows = []
    for row in order[:_MOST_ROWS]:
        call = detail.calls[row.position]
        cells = (
            tag(
                "div",
                "",
                _label(call, graph, row.position, chosen),
                style=f"margin-left:{22 * row.depth}px",
            ),
            row.turn,
            (
                status_of(call)[1],
                origin_badge(call.origin) if call.origin else None,
                injected_badge() if call.is_injected else None,
                first_badge(graph) if call.is_first and not detail.condition.fault else None,
            ),
        )
        state = "turn" * bool(row.turn) + " muted" * (call.perturbed is None)
        rows.append(tag("tr", state, (tag("td", "", cell) for cell in cells)))
    if len(order) > _MOST_ROWS:
        rows.append(tag("tr", "", tag("td", "", f"and {len(order) - _MOST_ROWS:,} more")))
    return tag("table", "outline in-order", rows)


def _label(
    call: AlignedCall, graph: Graph, position: int, chosen: int | None
) -> list[Markup | str]:
    return [mark(call, graph, position, chosen), " ", component_name(graph, call.info.name)]
