"""Any one stored value, readably and within bounds."""

from collections.abc import Mapping, Set
from itertools import islice
from typing import Any

import numpy as np
from markupsafe import Markup

from seta.boxes.detection import Detection
from seta.store import NOT_KEPT
from seta.values import Fields, Unstored
from seta_dash.panels.images import MOST_PIXELS, as_pixels, image_view, stride_for
from seta_dash.panels.kinds import view_of
from seta_dash.panels.markup import joined, note, tag
from seta_dash.panels.objects import describe_detection

_ROOM = 4000
_SHORT_ARRAY = 12


def as_text(value: Any, room: int = _ROOM) -> str:
    """One line of about `room` characters at most, which says what it leaves out."""
    if isinstance(value, Unstored):
        return str(value)
    if isinstance(value, Detection):
        return describe_detection(value)
    if line := view_of(value).line(value):
        return line
    if isinstance(value, np.ndarray):
        return _array_text(value)
    if isinstance(value, str | bytes):
        return repr(value[:room]) + (f"… ({len(value):,} long)" if len(value) > room else "")
    if isinstance(value, Mapping | Set | list | tuple):
        return _container_text(value, room)
    return f"{value:.6g}" if isinstance(value, float) else f"{value!r:.{room}}"


def value_view(value: Any, alt: str = "") -> Markup:
    if isinstance(value, Unstored):
        what = "Not shown" if value.description == NOT_KEPT.description else value.description
        return tag("div", "absent", f"{what}: {value.reason}.")
    if own := view_of(value).alone(value):
        return own
    if found := as_pixels(value):
        pixels, notice = found
        stride = stride_for(pixels, MOST_PIXELS)
        thinned = f" One pixel in {stride} each way is shown." if stride > 1 else ""
        size = f"{pixels.shape[1]} × {pixels.shape[0]} px"
        return joined(
            tag("div", "crop", image_view(pixels, alt)), note(f"{size}. {notice}{thinned}")
        )
    return tag("div", "text", as_text(value))


def _container_text(value: Any, room: int) -> str:
    keyed = isinstance(value, Mapping)
    parts: list[str] = []
    items = sorted(islice(value, _ROOM), key=repr) if isinstance(value, Set) else value
    for item in items:
        if room <= 0:
            parts.append(f"… {len(value) - len(parts):,} more")
            break
        text = as_text(value[item] if keyed else item, room - 2)
        if keyed:
            name = f"{item}=" if isinstance(value, Fields) else f"{as_text(item, 80)}: "
            text = name + text
        parts.append(text)
        room -= len(text) + 2
    body = ", ".join(parts)
    if isinstance(value, Fields):
        return f"{value.type_name}({body})"
    return (
        f"[{body}]"
        if isinstance(value, list)
        else f"({body})"
        if isinstance(value, tuple)
        else f"{{{body}}}"
    )


def _array_text(array: Any) -> str:
    if array.size <= _SHORT_ARRAY:
        return as_text(array.tolist())
    text = f"{' × '.join(map(str, array.shape))} {array.dtype} array"
    if array.dtype.kind not in "biuf":
        return text
    finite = array[np.isfinite(array)]
    if finite.size:
        text += f", {float(finite.min()):.4g} to {float(finite.max()):.4g}"
        text += f", mean {finite.mean(dtype=float):.4g}"
    if finite.size < array.size:
        text += f", {array.size - finite.size:,} not finite"
    if array.squeeze().ndim == 1 and finite.size == array.size:
        text += f", largest at {int(array.argmax())}"
    return text
