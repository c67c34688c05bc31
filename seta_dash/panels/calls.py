"""One aligned call in full: what it saw, what it gave, and how that was judged."""

import math
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from seta.analysis import CLASS_NAMES, AlignedCall, PairDetail, Side, duration, listed
from seta.pipelines import Graph
from seta.relations import WITH_MASKS, Checks, detections_in, object_changes
from seta.values import Unstored
from seta_dash.panels.badges import (
    badge,
    component_name,
    first_badge,
    injected_badge,
    masked_badge,
    origin_badge,
)
from seta_dash.panels.comparison import compared, is_same
from seta_dash.panels.images import is_viewable
from seta_dash.panels.kinds.video import at_frame
from seta_dash.panels.markup import Content, joined, note, sides, tag
from seta_dash.panels.masks import mask_change
from seta_dash.panels.objects import change_table
from seta_dash.panels.overlays import Overlay, objects_of
from seta_dash.panels.text_diff import shortened
from seta_dash.panels.timeline import tracks_of
from seta_dash.panels.track_table import frames_note, track_table
from seta_dash.panels.values import as_text, value_view

# A sign and words for each status; any other is a way of raising.
_STATUSES = {
    "ok": ("✓", "in spec"),
    "violated": ("✕", "breaks a relation"),
    "changed": ("≠", "changed, not judged"),
    "missing": ("−", "missing call"),
    "extra": ("+", "extra call"),
}
_COUNTS, _OF_TWINS = ("lost objects", "new objects"), ("IoU", "same labels")
_MASK_PIXELS = 300_000


def status_of(call: AlignedCall) -> tuple[str, str]:
    if call.status == "ok" and not call.info.judged:
        return "=", "unchanged"
    if call.status != "ok" and not call.differs:
        return "!", f"{call.status} on both sides"
    return _STATUSES.get(call.status, ("!", call.status))


def item_name(call: AlignedCall, graph: Graph) -> str:
    """Counted from 1, in the clean trace unless the call is extra."""
    side = call.clean or call.perturbed
    if side is None or not side.path:
        return ""
    if call.info.per_frame:  # Frames count from 0, as they do in an array.
        own = (call.perturbed or side).path[0]
        frame = f"frame {own}" + f" (a repeat of {side.path[0]})" * (own != side.path[0])
        return ", item ".join([frame, *(str(i + 1) for i in side.path[1:])])
    if call.own_twin:
        return f"call {call.own_twin.path[0] + 1} (on the frame of call {side.path[0] + 1}, frozen)"
    return f"{'call' if graph.main else 'item'} {'.'.join(str(i + 1) for i in side.path)}"


def call_view(
    call: AlignedCall, detail: PairDetail, graph: Graph, samples: tuple[Any, Any]
) -> Markup:
    """`samples` are the pair's clean and perturbed values."""
    side = call.clean or call.perturbed
    assert side
    index = side.path[0] if call.info.per_frame else side.video_frame
    if index is not None:
        samples = at_frame(samples, index)
        detail = replace(detail, frame=detail.frame and detail.frame.at(index))
    sign, words = status_of(call)
    broke = call.differs and call.info.judged
    head = tag(
        "div",
        "head",
        component_name(graph, call.info.name),
        tag("span", "muted", item_name(call, graph)),
        badge(
            f"{sign} {words}",
            "bad" if broke else "good" * (call.info.judged and call.status == "ok"),
        ),
        injected_badge() if call.is_injected else None,
        origin_badge(call.origin),
        first_badge(graph) if call.is_first and not detail.condition.fault else None,
        masked_badge() if broke and detail.masked else None,
        _class_badge(call),
    )
    checks = [
        tag(
            "span",
            "check holds" if c.holds(value) else "check broken",
            "✓ " if c.holds(value) else "✕ ",
            c.describe(value),
        )
        for c, value in sorted(
            _telling_checks(call, detail), key=lambda check: check[0].holds(check[1])
        )
    ]
    titles = (
        joined(
            name,
            tag("span", "muted", f" {duration(side.seconds)}" if side else " no call"),
            _by_label(side),
        )
        for name, side in (
            ("Clean", call.clean),
            ("With the fault" if detail.condition.fault else "Perturbed", call.perturbed),
        )
    )
    return tag(
        "section",
        "call",
        head,
        tag("div", "checks", checks) if checks else None,
        _row("", tag("div", "titles", sides(*titles))),
        _seen(call, samples),
        _inputs(call, detail, graph, samples),
        _outputs(call, detail, samples),
        data_component=call.info.name,
    )


def _class_badge(call: AlignedCall) -> Markup | None:
    if call.failure_class not in CLASS_NAMES:
        return None
    name = CLASS_NAMES[call.failure_class]
    counts = [c.name for c, value in call.checks if c.name.endswith(_COUNTS) and value > 0]
    if call.failure_class == "VS" and counts:
        return badge(listed(counts), hint=f"To a fault tree, a well-formed output is a {name}.")
    return badge(name, hint="Its failure class, as fault trees use it.")


def _telling_checks(call: AlignedCall, detail: PairDetail) -> Checks:
    """With no object in both outputs, the checks on such objects hold but say nothing."""
    changes = objects_of(call, detail.frame)
    if not changes or any(change.clean and change.perturbed for change in changes):
        return call.checks
    return [
        (c, v)
        for c, v in call.checks
        if not (c.name.endswith(_OF_TWINS) and c.holds(v) and "mask" not in c.name)
    ]


def _by_label(side: Side | None) -> Markup | None:
    if side is None or side.correct is None:
        return None
    return joined(" ", badge("right", "good") if side.correct else badge("wrong", "bad"))


def _row(name: str, *content: Content) -> Markup:
    return tag("div", "row", tag("div", "what", name), tag("div", "", content))


def _each_side(call: AlignedCall) -> tuple[Side | None, Side | None]:
    return call.clean, call.perturbed


def _named(call: AlignedCall, part: str) -> dict[str, list[Any]]:
    """Each of the "inputs" or "shown" values, by side; `...` where that side has none."""
    found: list[dict[str, Any]] = [getattr(side, part) if side else {} for side in _each_side(call)]
    return {name: [values.get(name, ...) for values in found] for name in found[0] | found[1]}


def _both(clean: Any, perturbed: Any) -> Markup:
    if clean is not ... and perturbed is not ...:
        return compared(clean, perturbed)
    return sides(*(None if value is ... else value_view(value) for value in (clean, perturbed)))


def _seen(call: AlignedCall, samples: tuple[Any, Any]) -> list[Markup]:
    shown = _named(call, "shown")
    rows = [_row(name, _both(*values)) for name, values in shown.items()]
    if not call.info.reads_sample or not call.info.for_each:
        return rows
    # With no crop of its own on a side, the sample inside the item's box is the nearest thing.
    crops = [values for values in shown.values() if all(map(is_viewable, values))]
    items = _named(call, "inputs").get(call.info.for_each, [..., ...])
    regions = [_region(sample, item) for sample, item in zip(samples, items, strict=True)]
    complete = call.clean and call.perturbed
    if not crops and (complete or not shown) and any(region is not ... for region in regions):
        rows.append(_row("sample in the item's box", _both(*regions)))
    return rows


def _region(sample: Any, item: Any) -> Any:
    found = detections_in(item, False) if is_viewable(sample) and item is not ... else None
    if not found or not math.isfinite(sum(found[0].box)):
        return ...
    x0, y0, x1, y1 = (max(0.0, corner) for corner in found[0].box)
    region = sample[math.floor(y0) : math.ceil(y1), math.floor(x0) : math.ceil(x1)]
    return region if region.size else ...


def _inputs(
    call: AlignedCall, detail: PairDetail, graph: Graph, samples: tuple[Any, Any]
) -> list[Markup]:
    rows = []
    folded: dict[str, dict[str, Markup]] = {"Unchanged": {}, "Not stored": {}}
    masks = {component.name for component in graph.components if component.geometry in WITH_MASKS}
    per_frame = {component.name for component in graph.components if component.per_frame}
    for name, (clean, perturbed) in _named(call, "inputs").items():
        if all(value is ... or isinstance(value, Unstored) for value in (clean, perturbed)):
            folded["Not stored"][name] = _row(name, _both(clean, perturbed))
            continue
        if ... is not clean and ... is not perturbed and is_same(clean, perturbed):
            folded["Unchanged"][name] = _row(name, value_view(clean))
            continue
        lists = isinstance(clean, list) and isinstance(perturbed, list)
        before, after = (detections_in(v, False) if lists else None for v in (clean, perturbed))
        view = _mask_view(name, (clean, perturbed), detail, samples) if name in masks else None
        if name in per_frame and lists and not call.info.per_frame:
            view = frames_note(clean, perturbed)
        elif before and after:
            view = change_table(object_changes(before, after, detail.frame))
        rows.append(_row(name if graph.main else f"from {name}", view or _both(clean, perturbed)))
    for title, views in folded.items():
        if views:
            summary = tag("summary", "", f"{title}: {', '.join(views)}")
            rows.append(_row("inputs", tag("details", "", summary, views.values())))
    return rows


def _outputs(call: AlignedCall, detail: PairDetail, samples: tuple[Any, Any]) -> list[Markup]:
    """What `of=` picked comes first. The whole output is folded, unless a relation judges it."""
    whole = _output(call, detail, samples)
    parts = [one for one in call.judged if one.criterion.relation not in ("detections", "box_iou")]
    if parts and call.is_judged_in_parts and not call.info.geometry:
        whole = tag("details", "", tag("summary", "", "The whole output"), whole)
    # Without relations, the function that picks what is compared is not the user's.
    titles = [f"judged: {one.name}" if one.name else "judged" for one in parts]
    rows = (
        _row(title if call.info.judged else "compared", compared(one.clean, one.perturbed))
        for title, one in zip(titles, parts, strict=True)
    )
    return [*rows, _row("output", whole)]


def _output(call: AlignedCall, detail: PairDetail, samples: tuple[Any, Any]) -> Markup:
    clean, perturbed = _each_side(call)
    if clean is None or perturbed is None or clean.error or perturbed.error:
        return sides(_one_output(clean), _one_output(perturbed))
    views = []
    outputs = clean.output, perturbed.output
    if call.info.geometry in WITH_MASKS and (
        view := _mask_view(call.info.name, outputs, detail, samples)
    ):
        views.append(view)
    if tracks := tracks_of(*outputs, detail.frame):
        views.append(track_table(tracks))
    elif changes := objects_of(call, detail.frame):
        views.append(change_table(changes))
    if not views:
        return compared(clean.output, perturbed.output)
    # A record holds more than its boxes or masks, and the rest may be what changed.
    parts = (
        part for output in outputs for part in (output if isinstance(output, list) else [output])
    )
    if any(isinstance(part, dict) for part in parts):
        summary = tag("summary", "", "The whole output")
        views.append(tag("details", "", summary, compared(*outputs), open=not call.info.geometry))
    return joined(views)


def _mask_view(
    name: str, values: tuple[Any, Any], detail: PairDetail, samples: tuple[Any, Any]
) -> Markup | None:
    known = all(map(is_viewable, samples)) and not any(value is ... for value in values)
    if not known or (change := mask_change(*values, detail.frame)) is None:
        return None
    overlay = Overlay(masks=((name, change),))
    images = (
        tag("div", "masked", overlay.over(sample, side, _MASK_PIXELS))
        for sample, side in zip(samples, ("clean", "perturbed"), strict=True)
    )
    texts = (note(as_text(value, 300)) for value in values)
    return joined(sides(*images), sides(*texts), overlay.legend())


def _one_output(side: Side | None) -> Markup:
    if side is None:
        return tag("div", "absent", "Not called in this trace.")
    return error_view(side.error, side.traceback) if side.error else value_view(side.output)


def error_view(message: str, traceback: str) -> Markup:
    lines = tag("details", "", tag("summary", "", "Traceback"), tag("pre", "", traceback[-20_000:]))
    return joined(tag("div", "text error", shortened(message, 2000)), lines if traceback else None)
