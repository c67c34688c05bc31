"""A pair's aligned trace at a glance: a row for each component, and a mark for each call."""

from collections import Counter

from markupsafe import Markup

from seta.analysis import AlignedCall, PairDetail, counted
from seta.pipelines import Graph
from seta_dash.panels.badges import badge, component_name, first_badge, injected_badge, origin_badge
from seta_dash.panels.calls import item_name, status_of
from seta_dash.panels.markup import tag

_FEW_MARKS, _MOST_MARKS = 16, 200


def calls_to_show(detail: PairDetail, component: str | None = None) -> list[int]:
    """Positions in `detail.calls`: all of `component`, or else the violating ones, if any.

    The first violation leads, then calls whose error is their own, then the other violating ones.
    """
    calls = dict(enumerate(detail.calls))
    if component is not None:
        calls = {i: call for i, call in calls.items() if call.info.name == component}
    else:
        calls = {i: call for i, call in calls.items() if call.differs or call.is_injected} or calls
    return sorted(
        calls,
        key=lambda i: (
            not calls[i].is_injected,
            not calls[i].is_first,
            calls[i].origin != "own",
            not calls[i].differs,
        ),
    )


def outline(
    detail: PairDetail, graph: Graph, component: str | None = None, position: int | None = None
) -> Markup:
    """Its buttons carry `data-node` or `data-call`. The arguments say which is chosen."""
    rows = []
    for info in graph.components:
        calls = {i: call for i, call in enumerate(detail.calls) if call.info.name == info.name}
        origins = {call.origin for call in calls.values()}
        is_first = any(call.is_first for call in calls.values())
        name = component_name(graph, info.name)
        if calls:
            name = tag("button", "plain", name, data_node=info.name, title="Show all its calls")
        cells = (
            (name, badge("output", hint="An output of the pipeline.") if info.output else None),
            (
                _marks(calls, graph, position),
                _summary(list(calls.values())),
                (origin_badge(origin) for origin in sorted(filter(None, origins), reverse=True)),
                injected_badge() if any(call.is_injected for call in calls.values()) else None,
                first_badge(graph) if is_first and not detail.condition.fault else None,
            ),
        )
        state = "chosen" if info.name == component else "" if calls else "muted"
        rows.append(tag("tr", state, (tag("td", "", cell) for cell in cells)))
    return tag("table", "outline", rows)


def mark(call: AlignedCall, graph: Graph, position: int, chosen: int | None) -> Markup:
    sign, words = status_of(call)
    kind = call.status if call.status in ("ok", "changed", "missing", "extra") else "violated"
    kind = "changed" if kind == "violated" and not call.differs else kind
    hint = f"{call.info.name} {item_name(call, graph)}".strip() + f": {words}"
    classes = f"mark {kind}{' chosen' * (position == chosen)}"
    return tag("button", classes, sign, data_call=position, title=hint, aria_label=hint)


def _marks(calls: dict[int, AlignedCall], graph: Graph, chosen: int | None) -> Markup:
    drawn = sorted(sorted(calls, key=lambda i: not calls[i].differs)[:_MOST_MARKS])
    marks = [mark(calls[i], graph, i, chosen) for i in drawn]
    rest = len(calls) - len(drawn)
    return tag(
        "div",
        "marks dense" if len(drawn) > _FEW_MARKS else "marks",
        marks,
        f"and {rest:,} more" if rest else None,
    )


def _summary(calls: list[AlignedCall]) -> str:
    if not calls:
        return "not called"
    statuses = Counter(call.status for call in calls if call.status != "ok")
    if not statuses:
        return (
            f"{counted(len(calls), 'call')}, {'in spec' if calls[0].info.judged else 'unchanged'}"
        )
    if len(calls) == 1:
        return f"1 call, {'out of spec' if 'violated' in statuses else calls[0].status}"
    words = ", ".join(
        f"{n:,} {'out of spec' if s == 'violated' else s}" for s, n in statuses.items()
    )
    return f"{counted(len(calls), 'call')}: {words}"
