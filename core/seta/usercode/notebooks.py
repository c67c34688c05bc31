"""What the engine knows of notebooks: whether it is in one, and which cell is running."""

import inspect
import sys
from importlib.metadata import entry_points
from typing import Any


class Displayed:
    """Shows as HTML in a notebook.

    The drawing is the reports', which the engine may not import: it is found as an entry point.
    """

    def _repr_html_(self) -> str | None:
        drawers = entry_points(group="seta.notebook", name="html")
        return next((str(drawer.load()(self)) for drawer in drawers), None)


def _shell() -> Any:
    """Nobody is in IPython without having imported it."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def is_in_notebook() -> bool:
    return hasattr(_shell(), "kernel")


def running_cell() -> int | None:
    """Its execution count, which is another each time that it is run."""
    return None if (shell := _shell()) is None else int(shell.execution_count)


def is_called_from_cell() -> bool:
    """Whether the code that called the engine was typed in a cell, and not read from a file."""
    shell, frame = _shell(), inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "seta":
        frame = frame.f_back
    return bool(shell and frame and frame.f_globals is shell.user_global_ns)
