"""NumPy's .npy and .npz files, mapped rather than loaded, and never unpickled."""

import io
import math
from dataclasses import dataclass
from functools import lru_cache, partial
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from seta.data.image_files import check_pixels
from seta.data.images import CHANNELS, from_pixels, narrow_range, stretched, white_level
from seta.data.sample_set import Entry, Note, Position, check_count, some
from seta.data.storage import Archive, File
from seta.errors import SetaError

_VALUE_KEYS = ("images", "x", "data", "texts", "samples", "inputs", "x_test", "test_images")
_LABEL_KEYS = ("labels", "label", "y", "targets")
_NAME_KEYS = ("class_names", "classes", "label_names")
_SMALLEST_SIDE = 8  # Under this, a three-dimensional array is more likely features than images.


@dataclass(frozen=True, eq=False)
class _Stack:
    """An array with a sample at each index. `white` is set when those are images."""

    file: File
    single: bool = False
    channels_first: bool = False
    white: int | None = None
    narrow: tuple[float, float] | None = None

    def read(self, position: int, note: Note) -> Any:
        value = _map(self.file) if self.single else _mapped(self)[position]
        if self.white:
            pixels = np.moveaxis(value, 0, -1) if self.channels_first else value
            if self.narrow:
                return stretched(pixels, *self.narrow, note)
            return from_pixels(pixels, self.white, note)
        return _plain(value) if value.ndim == 0 else np.array(value)


def npy_entries(file: File, note: Note) -> list[Entry]:
    stack, count = _lay_out(file, _map(file), file.name, note)
    return [Entry(Position(position), partial(stack.read, position)) for position in range(count)]


def read_array(file: File, note: Note) -> Any:
    """A file that is one sample."""
    array = _map(file)
    is_last = array.ndim == 3 and array.shape[2] in CHANNELS
    if is_last or (array.ndim == 2 and array.dtype == np.uint8):
        return from_pixels(array, None, note)
    if array.ndim == 3 and array.shape[0] in CHANNELS:
        return from_pixels(np.moveaxis(array, 0, -1), None, note)
    return np.array(array)


def is_stack(file: File) -> bool:
    """Whether a .npy among others holds many samples, and not one."""
    try:
        return _map(file).ndim == 4
    except (SetaError, OSError):
        return False


def npz_entries(file: File, note: Note) -> list[Entry]:
    archive = Archive(file)
    members = {
        name.removesuffix(".npy"): File(archive, archive.root / name)
        for name, is_folder in archive.children(archive.root).items()
        if name.endswith(".npy") and not is_folder
    }
    key = _first_of(_VALUE_KEYS, members) or _only_candidate(members, file)
    values = members.pop(key)
    stack, count = _lay_out(values, _map(values, file), f"'{key}' in {file.name}", note)
    paired = ("y_test", "test_labels") if "test" in key.lower() else ()
    labels: list[Any] = [None] * count
    if label_key := _first_of((*paired, *_LABEL_KEYS), members):
        name_key = _first_of(_NAME_KEYS, members)
        names = _plain(_map(members.pop(name_key), file).ravel()) if name_key else None
        labels = _labels(_map(members.pop(label_key), file), names, count, file)
    columns, unused = {}, []
    for name, member in members.items():
        try:
            column = _map(member, file)
        except SetaError:
            column = np.empty(0)
        if column.shape == (count,):
            columns[name] = _plain(column)
        else:
            unused.append(name)
    if unused:
        note(f"Of {file.name}, '{key}' was read and these were not: {some(unused)}.")
    return [
        Entry(Position(i), partial(stack.read, i), labels[i], {n: c[i] for n, c in columns.items()})
        for i in range(count)
    ]


def _first_of(wanted: tuple[str, ...], members: dict[str, File]) -> str | None:
    return next((name for want in wanted for name in members if name.lower() == want), None)


def _only_candidate(members: dict[str, File], file: File) -> str:
    candidates = [name for name in members if name.lower() not in (*_LABEL_KEYS, *_NAME_KEYS)]
    if len(candidates) != 1:
        raise SetaError(
            f"{file.name}: cannot tell which array holds the samples "
            f"({some(list(members)) or 'it has none'}). Name it 'images' or 'x'."
        )
    return candidates[0]


def _labels(array: NDArray[Any], names: list[Any] | None, count: int, file: File) -> list[Any]:
    array = np.atleast_1d(array)
    if len(array) != count:
        raise SetaError(f"{file.name} has {count:,} samples but {len(array):,} labels.")
    if array.size == count:
        array = array.reshape(count)
    elif names and array.shape[1:] == (len(names),) and _is_one_hot(array):
        array = array.argmax(axis=1)
    if names is None or array.ndim > 1 or array.dtype.kind not in "iuf":
        return list(_plain(array))
    # A negative label is the usual mark of an unlabelled sample.
    if not np.isin(array[~(array < 0)], np.arange(len(names))).all():
        raise SetaError(
            f"{file.name} has {len(names)} class names, but its labels are not all whole numbers "
            f"from 0 to {len(names) - 1}."
        )
    return [names[int(label)] if label >= 0 else None for label in array]


def _is_one_hot(array: NDArray[Any]) -> bool:
    return bool(np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all())


def _plain(array: Any) -> Any:
    return (np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array).tolist()


def _lay_out(file: File, array: NDArray[Any], shown: str, note: Note) -> tuple[_Stack, int]:
    shape, numeric = array.shape, array.dtype.kind in "buif"
    if not shape or not array.size:
        raise SetaError(f"{shown} holds no samples: its shape is {shape}.")
    single = len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) >= _SMALLEST_SIDE
    grey = len(shape) == 3 and min(shape[1:]) >= _SMALLEST_SIDE
    last = len(shape) == 4 and shape[3] in CHANNELS
    first = len(shape) == 4 and not last and shape[1] in CHANNELS
    if grey and shape[0] == 3:
        raise SetaError(
            f"{shown} has the shape {shape}: one colour image, or three grey ones? "
            "Save it as N×H×W×C."
        )
    count = 1 if single else shape[0]
    check_count(count, shown)
    white = None
    if numeric and (single or grey or last or first):
        try:
            check_pixels(*(shape[:2] if single else shape[2:] if first else shape[1:3]))
            white = _white(array)
        except SetaError as error:
            if len(shape) == 4 or array.dtype == np.uint8:
                raise SetaError(f"{shown}: {error}") from error
    if white is None:
        if len(shape) > 1:
            note(f"{shown} holds no images, so each of its {shape[0]:,} rows is a sample as it is.")
        return _Stack(file), shape[0]
    narrow = narrow_range(array) if white == 65535 else None
    return _Stack(file, single, first, white, narrow), count


def _white(array: NDArray[Any]) -> int:
    """One scale for the whole array, or a dark image would be judged by itself and brightened."""
    if array.dtype == np.uint8:
        return 255
    low, high = (extreme.reduce(array, axis=None) for extreme in (np.fmin, np.fmax))
    return white_level(array.dtype, low, high)


@lru_cache(maxsize=4)
def _mapped(stack: _Stack) -> NDArray[Any]:
    return _map(stack.file)


def _map(file: File, inside: File | None = None) -> NDArray[Any]:
    shown = f"'{file.path.stem}' in {inside.name}" if inside else file.name
    with file.open() as stream:
        try:
            old = npy.read_magic(stream) == (1, 0)
            header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            shape, fortran, dtype = header(stream)
        except (ValueError, TypeError, SyntaxError, TokenError) as error:
            raise SetaError(f"{shown} is damaged, or is not a NumPy array.") from error
        if dtype.hasobject:
            raise SetaError(
                f"{shown} holds pickled objects, which could run code and are never loaded. "
                "Save an array of numbers or strings."
            )
        start, size = stream.tell(), math.prod(shape) * dtype.itemsize
        if min(shape, default=0) < 0 or start + size > file.size():
            raise SetaError(f"{shown} is truncated: it is too short for the shape {shape}.")
        if isinstance(stream, io.BytesIO) or not size:
            return np.ndarray(shape, dtype, stream.read(size), order="F" if fortran else "C")
        return np.memmap(stream, dtype, "r", start, shape, "F" if fortran else "C")
