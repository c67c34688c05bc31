"""A run's progress in a notebook: one bar, updated in place."""

from collections.abc import Callable
from importlib import import_module

from seta.execution.ledger import Progress
from seta.usercode.notebooks import is_in_notebook


def notebook_progress() -> Callable[[Progress], None] | None:
    """Shows the bar, and gives what updates it. None outside a notebook."""
    if not is_in_notebook():
        return None
    # IPython is no dependency of ours: it is what called us.
    display = import_module("IPython.display").display
    handle = display(_bundle(Progress()), raw=True, display_id=True)
    return lambda progress: handle.update(_bundle(progress), raw=True)


def _bundle(progress: Progress) -> dict[str, str]:
    done, planned = progress.done, progress.planned
    text = f"{done:,}/{planned:,} {progress.in_words}" if planned else "Starting"
    position = f' value="{done}" max="{planned}"' if planned else ""
    return {"text/plain": text, "text/html": f"<progress{position}></progress> {text}"}
