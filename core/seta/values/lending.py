"""Private copies of one large array for many calls, at the cost of the pages that each touches."""

import mmap
import os
import tempfile
import weakref
from contextlib import suppress
from typing import IO, Any

import numpy as np

from seta.usercode.tensors import is_tensor
from seta.values.copying import isolated

# Below this size, and for the first few readers, a plain copy is the quicker.
_LARGE_BYTES = 2**21
_PLAIN_COPIES = 3
# Each snapshot and each map holds a file descriptor, of which users' code needs some too.
_MOST_SNAPSHOTS, _MOST_MAPS = 16, 128

_readers: dict[int, int] = {}
_snapshots: dict[int, IO[bytes]] = {}
_maps: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


def lent(value: Any) -> Any:
    """As `isolated`, for a value that nobody alters: a page is copied when it is written."""
    kind = type(value)
    if kind is dict:
        return {
            key: lent(item) if _is_large(item) else isolated(item) for key, item in value.items()
        }
    if kind is tuple:
        return tuple(lent(item) if _is_large(item) else isolated(item) for item in value)
    if _is_large(value):
        with suppress(OSError):
            if (mapped := _mapped(value)) is not None:
                return mapped
    return isolated(value)


def _is_large(value: Any) -> bool:
    if type(value) is np.ndarray:
        return value.nbytes >= _LARGE_BYTES and not value.dtype.hasobject
    return (
        is_tensor(value)
        and type(value).__name__ == "Tensor"
        and (value.device.type, str(value.layout)) == ("cpu", "torch.strided")
        and value.is_contiguous()
        and value.nbytes >= _LARGE_BYTES
    )


def _mapped(value: Any) -> Any:
    key = id(value)
    if key not in _readers:
        weakref.finalize(value, _forget, key)
    _readers[key] = _readers.get(key, 0) + 1
    if _readers[key] <= _PLAIN_COPIES or len(_maps) >= _MOST_MAPS:
        return None
    if key not in _snapshots:
        if len(_snapshots) >= _MOST_SNAPSHOTS:
            _snapshots.pop(next(iter(_snapshots))).close()
        _snapshots[key] = _snapshot(value)
    pages = mmap.mmap(_snapshots[key].fileno(), value.nbytes, access=mmap.ACCESS_COPY)
    _maps.add(pages)
    if isinstance(value, np.ndarray):
        return np.frombuffer(pages, value.dtype).reshape(value.shape)
    import torch

    return torch.frombuffer(pages, dtype=value.dtype).reshape(value.shape)


def _snapshot(value: Any) -> IO[bytes]:
    if is_tensor(value):
        import torch

        value = value.detach().view(torch.uint8).numpy()
    in_memory = hasattr(os, "memfd_create")
    file = os.fdopen(os.memfd_create("seta"), "w+b") if in_memory else tempfile.TemporaryFile()  # noqa: SIM115
    file.write(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
    file.flush()
    return file


def _forget(key: int) -> None:
    del _readers[key]
    if file := _snapshots.pop(key, None):
        file.close()
