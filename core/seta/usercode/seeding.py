"""Seeding the generators that users' code draws from without asking."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

# The seed that torch gets if the code that is running imports it. None outside a run.
_seed_for_torch: int | None = None


def seed_globals(seed: int, *, every_device: bool = False) -> None:
    """`every_device` also seeds GPUs that are not in use yet, which is too slow for each call."""
    global _seed_for_torch
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if (torch := _loaded_torch()) is None:
        _seed_for_torch = seed
        _await_torch()
    elif every_device:
        torch.manual_seed(seed % 2**63)
    else:
        torch.default_generator.manual_seed(seed % 2**63)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed % 2**63)
        if sys.platform == "darwin" and torch.backends.mps.is_available():
            torch.mps.manual_seed(seed % 2**63)


@contextmanager
def globals_restored() -> Iterator[None]:
    """A run in the caller's process leaves the caller's random streams where they were."""
    global _seed_for_torch
    torch = _loaded_torch()
    python_state, numpy_state = random.getstate(), np.random.get_state()
    torch_state = None if torch is None else torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch is not None:
            torch.set_rng_state(torch_state)
        elif (imported := _loaded_torch()) is not None:
            imported.seed()
        _seed_for_torch = None


@cache
def _await_torch() -> None:
    from wrapt import register_post_import_hook

    def seed(torch: Any) -> None:
        if _seed_for_torch is not None:
            torch.manual_seed(_seed_for_torch % 2**63)

    if "torch" not in sys.modules:
        register_post_import_hook(seed, "torch")


def _loaded_torch() -> Any:
    torch = sys.modules.get("torch")
    # Another thread may be half-way through importing it.
    return None if getattr(getattr(torch, "__spec__", None), "_initializing", False) else torch
