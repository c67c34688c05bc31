"""One decoded video frame as the RGB image that a player shows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta.data.sample_set import Note

_UNTAGGED, _PQ, _HLG = 2, 16, 18  # The codes of ITU-T H.273.
_WHITE_NITS = 203  # Where BT.2408 puts a white page.
_LUMINANCE = np.array([0.2627, 0.678, 0.0593], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def shown_image(frame: Any, width: int, height: int, note: Note) -> NDArray[np.uint8]:
    """`width` and `height` are those before any turn."""
    from av.sidedata.sidedata import SideDataContainer

    sides = frame.width, frame.height
    is_hd = max(sides) >= 1280 or min(sides) > 576
    colours = "ITU709" if frame.colorspace == _UNTAGGED and is_hd else None
    is_hdr = frame.color_trc in (_PQ, _HLG)
    picture = _top_field(frame, note) if frame.interlaced_frame else frame
    form = "rgb48le" if is_hdr else "rgb24"
    pixels = picture.reformat(width, height, form, colours, interpolation="AREA").to_ndarray()
    if is_hdr:
        note("HDR videos were tone-mapped to the standard range.")
        pixels = _tone_mapped(pixels.astype(np.float32) / 65535, frame.color_trc)
    # `frame.side_data` makes a cycle, which would keep every frame until a collection.
    if matrix := SideDataContainer(frame).get("DISPLAYMATRIX"):  # type: ignore[call-arg]
        note("Videos were turned or mirrored as their display matrix says.")
        a, b, _, c, d, *_ = np.frombuffer(matrix, np.int32)  # (x, y) goes to (ax + cy, bx + dy).
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.asarray(pixels)


def _top_field(frame: Any, note: Note) -> Any:
    """A filter that drew on the neighbouring frames would differ at the ends of a clip."""
    from av.filter import Graph

    note("Interlaced videos were read by one field of each frame.")
    graph = Graph()
    graph.link_nodes(graph.add_buffer(frame), graph.add("field"), graph.add("buffersink"))
    graph.push(frame)
    return graph.pull()


def _tone_mapped(signal: NDArray[Any], transfer: int) -> NDArray[np.uint8]:
    """BT.2100's display light, kept as it is up to half of white and compressed above that.

    FFmpeg's own mapping takes seconds to set up for each clip, and shows white as 60% grey.
    """
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** 6.2773946
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal < 0.5, signal**2 / 3, bright)
        nits = 1000 * scene * (scene @ _LUMINANCE)[..., None] ** 0.2
    light = (nits @ _BT2020_TO_BT709.T / _WHITE_NITS).clip(0)
    peak = light.max(axis=2, keepdims=True).clip(0.5)
    return np.asarray(np.rint(255 * (light * (peak - 0.25) / peak**2) ** (1 / 2.2)), np.uint8)
