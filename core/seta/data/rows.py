"""Tables whose cells have types: Parquet, DataFrames and Hugging Face's data sets."""

import sys
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
from PIL import Image

from seta.data import columns
from seta.data.audio import from_waveform
from seta.data.chats import as_chat, cut_chat, without_nulls
from seta.data.columns import columns_of, filled, first_matching, matching
from seta.data.images import CHANNELS, from_pil, from_pixels, mask_values, read_mask
from seta.data.media import MEDIA, read_one
from seta.data.sample_set import Note, some
from seta.data.storage import Embedded, File
from seta.data.tables import Names, names_a_file
from seta.errors import SetaError
from seta.sample import Sample

_MEDIA_NAMES = ("image", "img", "pixelvalues", "audio", "wav")
_SAMPLE_NAMES = _MEDIA_NAMES + columns.TEXT_NAMES + columns.PATH_NAMES + columns.CHAT_NAMES
_MASK_NAMES = columns.MASK_NAMES + columns.LABEL_NAMES
_SUFFIXES = {"Image": ".png", "Audio": ".wav"}  # These choose the reader of a cell's bytes.


class Layout:
    """What each column is for, by the first row and by Hugging Face's `features`, as in JSON.

    A table that `is_manifest` holds no more than a text file could. Any other is read row by row.
    """

    def __init__(self, table: File, first: Any, features: Mapping[str, Any], fields: Names) -> None:
        features = {name: one for name, one in features.items() if isinstance(one, dict)}
        self.kinds = {name: one.get("_type", "") for name, one in features.items()}
        self.classes = {name: one["names"] for name, one in features.items() if "names" in one}
        cells = self.cells(first)
        self.table, self.fields = table, columns_of(fields, list(cells), table.name)
        media = [c for c in cells if self.kinds.get(c) in _SUFFIXES or _is_media(cells[c])]
        named = [cells[name] for name in matching(cells, _SAMPLE_NAMES)]
        is_text = isinstance(named[0], str) or as_chat(named[0]) if named else len(cells) > 1
        has_media = media or "'_type': 'Image'" in str(features)  # Such as a list of images.
        self.is_manifest = not has_media and (fields or is_text)
        others = [name for name in cells if name not in self.fields.values()]
        numbered = next((name for name in others if name in self.classes), None)
        self.label = first_matching(others, columns.LABEL_NAMES) or numbered
        masks = [name for name in matching(others, _MASK_NAMES) if name in media]
        self.mask = masks[0] if masks and len(masks) < len(media) else None
        self.rivals = [c for c in others if c != self.label and not (self.mask and c in masks)]
        self.media = [name for name in self.rivals if name in media]

    def value_column(self) -> str:
        rivals = self.media or self.rivals
        named = matching(rivals, _MEDIA_NAMES if self.media else _SAMPLE_NAMES)
        if self.fields or named or len(rivals) == 1:
            return "" if self.fields else (named or rivals)[0]
        raise SetaError(
            f"Cannot tell which column holds the samples ({some(rivals)}). "
            "Name it 'image', 'audio' or 'text', or give fields=[...] for records."
        )

    def cells(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        return {str(k): class_name(python_value(v), self.classes.get(k)) for k, v in row.items()}

    def sample(self, rows: Any, position: int, note: Note) -> Sample:
        cells, column = self.cells(rows[position]), self.value_column()
        if self.mask and (cell := cells[self.mask]) is not None:
            cells.setdefault("mask", mask := self._mask(cell, note))
            if isinstance(cell, Mapping):  # An undecoded file is of no use to a component.
                cells[self.mask] = mask
        label = filled(cells.get(self.label or ""))
        if self.fields:
            value: Any = {f: self._value(c, cells[c], note) for f, c in self.fields.items()}
        elif filled(cells[column]) is None:
            raise SetaError(f"its '{column}' is empty.")
        elif chat := as_chat(cells[column]):
            value, label = cut_chat(chat, label, f"its '{column}'", note)
        else:
            value = self._value(column, cells[column], note)
        taken = column, self.label, *self.fields.values()
        return Sample(value, label=label, meta={k: v for k, v in cells.items() if k not in taken})

    def _value(self, column: str, cell: Any, note: Note) -> Any:
        if isinstance(cell, Mapping) and {"array", "sampling_rate"} <= cell.keys():
            return from_waveform(np.asarray(cell["array"]).T, int(cell["sampling_rate"]), note)
        if file := self._file_in(cell, _SUFFIXES.get(self.kinds.get(column, ""), "")):
            return read_one(file, note)
        if self.kinds.get(column) == "Image" and isinstance(cell, np.ndarray):
            return from_pixels(cell, None, note)
        return image_or_same(cell, note)

    def _mask(self, cell: Any, note: Note) -> Any:
        if file := self._file_in(cell):
            return read_mask(file, note)
        if isinstance(cell, Image.Image):
            return mask_values(cell, note)
        values = np.asarray(cell)
        is_channels_first = is_a(cell, "torch", "Tensor") and values.ndim == 3
        values = np.moveaxis(values, 0, -1) if is_channels_first else values
        return values[..., 0] if values.shape[2:] == (1,) else values

    def _file_in(self, cell: Any, suffix: str = "") -> File | None:
        """The file that a cell names, or holds as Hugging Face's {bytes, path}."""
        if isinstance(cell, Mapping) and cell and cell.keys() <= {"bytes", "path"}:
            cell = cell.get("bytes") or PurePath(cell.get("path") or "")
        if isinstance(cell, bytes):
            return File(Embedded(cell), PurePath(f"cell{suffix}"))
        is_path = isinstance(cell, PurePath) or names_a_file(cell, MEDIA)
        return self.table.at(self.table.path.parent / cell) if is_path else None


def _is_media(cell: Any) -> bool:
    if isinstance(cell, Mapping):
        return cell.keys() >= {"bytes", "path"} or cell.keys() >= {"array", "sampling_rate"}
    return isinstance(cell, Image.Image)


def python_value(cell: Any) -> Any:
    """A cell of pandas, Arrow or torch as JSON would give it. Arrays of numbers stay."""
    if getattr(cell, "ndim", 1) == 0 or (isinstance(cell, np.ndarray) and cell.dtype.kind in "OU"):
        cell = cell.tolist()
    if type(cell) is list:
        items = list(map(python_value, cell))
        return without_nulls(items) if as_chat(items) else items
    if type(cell) is dict:
        return {key: python_value(part) for key, part in cell.items()}
    return filled(cell) if isinstance(cell, float) else cell


def class_name(label: Any, names: Any) -> Any:
    if not names or type(label) is not int or label >= len(names):
        return label
    return names[label] if label >= 0 else None


def image_or_same(value: Any, note: Note) -> Any:
    if is_a(value, "torch", "Tensor") and value.ndim == 3:
        tensor = value.detach().cpu()
        pixels = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
        pixels = np.moveaxis(pixels, 0, -1) if pixels.shape[0] in CHANNELS else pixels
        return from_pixels(pixels, None, note) if pixels.shape[2] in CHANNELS else value
    return from_pil(value, note) if isinstance(value, Image.Image) else value


def is_a(value: Any, module: str, name: str) -> bool:
    """`isinstance` that does not import the library: if nobody has, this is none of its objects."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
