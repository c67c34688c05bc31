"""A run's progress, and its bar in a notebook."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from seta.usercode.notebooks import is_in_notebook


@dataclass
class Progress:
    """How far a run has got, in pairs but for `calls`. Those of a set-aside sample are done."""

    planned: int = 0
    done: int = 0
    scored: int = 0
    failed: int = 0
    # Of the scored pairs, those with an injected fault. None of them is among the failed.
    injected: int = 0
    silent: int = 0
    # At the levels that a search for limits has added. They are in none of the counts above.
    added: int = 0
    calls: int = 0
    seconds: float = 0.0
    model_seconds: float = 0.0
    seconds_left: float | None = None

    @property
    def in_words(self) -> str:
        """To follow its count of pairs."""
        left = self.seconds_left
        remaining = f", {int(left) // 60}:{int(left) % 60:02} left" if left else ""
        failed = f", {self.failed} failed" * (self.scored > self.injected or not self.injected)
        silent = f", {self.silent} silent" * bool(self.injected)
        added = f", {self.added} more for limits" * bool(self.added)
        return f"pairs{failed}{silent}{added}{remaining}"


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
