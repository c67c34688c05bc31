"""Samples from Python objects: lists, arrays, generators, and torch or Hugging Face data sets."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image

from seta.data.images import from_pil
from seta.data.manifests import typed_manifest
from seta.data.media import MEDIA, file_entries, read_one
from seta.data.rows import Layout, class_name, image_or_same, is_a, python_value
from seta.data.sample_set import Entry, Note, Position, Ready, bounded, check_count, some
from seta.data.storage import Disk, File, printable
from seta.data.tables import Names
from seta.errors import SetaError
from seta.kinds import is_image
from seta.sample import Sample


def sequence_entries(source: Any, disk: Disk, note: Note, fields: Names = ()) -> list[Entry]:
    _refuse_lookalikes(source)
    origin = f"The {type(source).__name__}"
    table = File(disk, Path.cwd() / origin)  # Its paths count from the working folder.
    if is_a(source, "pandas", "Series"):
        source = source.tolist()
    if is_a(source, "pandas", "DataFrame"):
        # A named index is a column, as it is once saved.
        named = [name for name in source.index.names if name not in (None, *source.columns)]
        rows = source.reset_index(named or None, drop=not named).to_dict("records")
        return typed_manifest(rows, {}, table, note, fields).entries
    if hasattr(source, "column_names") and hasattr(source, "features"):
        features = source.features.to_dict() if source.features else {}
        # The library's own decoder of audio is a further package, with FFmpeg.
        for name in (name for name in features if type(source.features[name]).__name__ == "Audio"):
            source = source.cast_column(name, replace(source.features[name], decode=False))
        rows = source if hasattr(source, "__len__") else bounded(source, origin)
        return typed_manifest(rows, features, table, note, fields).entries
    if is_image(source):
        note("The array has the shape of one image, so it is one sample.")
        source = [source]

    indexed = hasattr(source, "__len__") and hasattr(source, "__getitem__")
    streams = is_a(source, "torch.utils.data", "IterableDataset")
    items = source if indexed and not streams else bounded(source, origin)
    check_count(len(items), origin)
    ids = _own_ids(source, len(items))
    if isinstance(items, list | tuple) and not streams:
        return _list_entries(items, ids, disk, note)
    ids = ids or [Position(position) for position in range(len(items))]
    read = partial(_read_item, source, items, table)
    return [Entry(name, partial(read, position)) for position, name in enumerate(ids)]


def _refuse_lookalikes(source: Any) -> None:
    """Things that can be iterated, but whose items are not what the caller means."""
    kind = type(source).__name__
    if isinstance(source, Mapping):
        keys = some([repr(key) for key in source])
        raise SetaError(f"A {kind} is not a list of samples. Pass one part ({keys}), or a list.")
    if isinstance(source, set | frozenset):
        raise SetaError("A set has no stable order, so runs would not repeat. Pass sorted(...).")
    if is_a(source, "torch.utils.data", "DataLoader"):
        raise SetaError("A DataLoader gives batches, not samples. Pass its .dataset.")
    iterable = isinstance(source, Iterable) or hasattr(source, "__getitem__")
    if not iterable or isinstance(source, bytes) or getattr(source, "ndim", None) == 0:
        raise SetaError(
            f"Samples must be a path or a sequence, not {kind}. Put a single value in a list."
        )


def _own_ids(source: Any, count: int) -> list[str] | None:
    ids = getattr(source, "ids", None)
    if ids is None or callable(ids):
        return None
    if len(ids) != count:
        raise SetaError(f"The {type(source).__name__} has {count:,} samples but {len(ids):,} ids.")
    return [str(name) for name in ids]


def _list_entries(items: Any, ids: list[str] | None, disk: Disk, note: Note) -> list[Entry]:
    entries = []
    for position, item in enumerate(items):
        sample = item if isinstance(item, Sample) else Sample(item)
        name = ids[position] if ids else None if sample.id is None else str(sample.id)
        if isinstance(sample.value, PurePath):
            file = File(disk, Path(sample.value).expanduser().absolute())
            disk.check(file.path, str(sample.value))
            for entry in file_entries(file, name or printable(sample.value.as_posix())):
                meta = {**sample.meta, **entry.meta}
                entries.append(replace(entry, label=sample.label, meta=meta))
        elif isinstance(sample.value, Image.Image):
            read = partial(from_pil, sample.value)
            entries.append(Entry(name or Position(position), read, sample.label, sample.meta))
        else:
            entries.append(Entry(name or Position(position), Ready(sample)))
    if items and all(isinstance(item, str) and item.lower().endswith(MEDIA) for item in items):
        note("Strings in a list are texts. To read these as files, give each as a pathlib.Path.")
    return entries


def _read_item(source: Any, items: Any, table: File, position: int, note: Note) -> Sample:
    item, is_torch = items[position], is_a(source, "torch.utils.data", "Dataset")
    is_pair = isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], Image.Image)
    if is_torch and isinstance(item, Mapping):
        return Layout(table, item, {}, ()).sample([item], 0, note)
    if (is_torch or is_pair) and not isinstance(item, Sample):
        item = _from_dataset(item, source, note)
    if not isinstance(item, Sample):
        item = Sample(str(item) if isinstance(item, np.str_) else item)
    if isinstance(item.value, PurePath):
        file = table.at(Path(item.value).expanduser().absolute())
        return replace(item, value=read_one(file, note))
    if isinstance(item.value, Image.Image):
        return replace(item, value=from_pil(item.value, note))
    return item


def _from_dataset(item: Any, dataset: Any, note: Note) -> Sample:
    value, *rest = item if isinstance(item, tuple | list) and item else (item,)
    label = python_value(rest[0]) if rest else None
    # A subset hides the class names, and a target transform changes what the numbers mean.
    while is_a(dataset, "torch.utils.data", "Subset"):
        dataset = dataset.dataset
    names = getattr(dataset, "classes", None)
    if isinstance(names, list | tuple) and not getattr(dataset, "target_transform", None):
        label = class_name(label, names)
    meta = {f"item_{index}": python_value(extra) for index, extra in enumerate(rest[1:], 2)}
    return Sample(image_or_same(value, note), label=label, meta=meta)
