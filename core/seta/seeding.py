"""Seeding the generators that users' code draws from without asking."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if (torch := _loaded_torch()) is not None:
        # torch.manual_seed would queue work for every back end, at a cost on each call.
        torch.default_generator.manual_seed(seed % 2**63)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed % 2**63)
        if sys.platform == "darwin" and torch.backends.mps.is_available():
            torch.mps.manual_seed(seed % 2**63)


@contextmanager
def globals_restored() -> Iterator[None]:
    """A run in the caller's process leaves the caller's random streams where they were."""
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


def _loaded_torch() -> Any:
    torch = sys.modules.get("torch")
    # Another thread may be half-way through importing it.
    return None if getattr(getattr(torch, "__spec__", None), "_initializing", False) else torch
