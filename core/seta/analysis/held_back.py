"""The half of the samples that nothing is trained or chosen on, so that a gain on it is real."""

import hashlib
import time
from collections.abc import Container, Sequence

import numpy as np

from seta.analysis.results import Results
from seta.analysis.table import Array
from seta.errors import SetaError
from seta.store.header import read_header
from seta.store.reader import read_run
from seta.store.workspace import list_runs, set_meta

# How pages and links spell the argument `held_back`.
HELD_BACK_CHOICES = {"held-back": True, "all": False}


def is_held_back(digest: str) -> bool:
    """Whether the sample with this hexadecimal digest of its content is in the held-back half.

    Neither seed, name, order nor the other samples matter, and copies of a sample stay together.
    Exported data sets rest on this split, so it must never change.
    """
    return hashlib.sha256(f"held back {digest}".encode()).digest()[0] < 128


def held_back_rows(results: Results) -> Array:
    """A mask over `results.table`: the pairs of the held-back samples."""
    return rows_without(results, _first_half(results))


def rows_without(results: Results, digests: Container[str]) -> Array:
    """A mask over `results.table`: the pairs of all samples but these."""
    kept = [index for index, one in results.samples.items() if one.digest not in digests]
    return np.isin(results.table.sample, kept)


def note_export(results: Results, hold_back: bool) -> None:
    """Notes in the run's file that something may be trained on its samples from now on."""
    path = results.header.path
    try:
        set_meta(
            path, exports={"half" if hold_back else "all": time.time()} | read_header(path).exports
        )
    except SetaError as error:
        raise SetaError(
            "The export must be noted in the run, so that a retrained model is not judged on it. "
            f"Add a copy to your workspace with `seta import`, and export from that. {error}"
        ) from error


def maybe_trained_on(
    runs: Sequence[Results], held_back: bool | None, began: float | None = None
) -> set[str]:
    """The digests of the samples that these runs must not be judged on.

    They are those that were open to an export before the latest run began, from one of the runs or
    from another in the last one's folder. With `held_back` they are the first half in any case,
    and with False there are none.
    """
    if held_back is False:
        return set()
    found = _first_half(runs[-1]) if held_back else set()
    began = began or max(run.header.created for run in runs)
    headers = [read_header(run.header.path) for run in runs]
    for header in (*headers, *list_runs(runs[-1].header.path.parent)[0]):
        if parts := [part for part, when in header.exports.items() if when < began]:
            with read_run(header.path) as stored:
                digests = stored.sample_digests().values()
            found |= {one for one in digests if "all" in parts or not is_held_back(one)}
    return found


def require_unexported_half(results: Results) -> None:
    """For code that is tried from now on, and may have been trained on any export so far."""
    exported = maybe_trained_on([results], None, time.time())
    if any(one.digest in exported and is_held_back(one.digest) for one in results.samples.values()):
        raise SetaError(
            "These samples were exported with none held back, so a fix may have been trained on "
            "them, and none is left to confirm it on. Try fixes on other samples, or, if nothing "
            "was trained on that export, in another workspace."
        )


def _first_half(results: Results) -> set[str]:
    return {one.digest for one in results.samples.values() if not is_held_back(one.digest)}


def held_back_note(kept: int, samples: int) -> str:
    """Why only some of the samples count, and what to do about it."""
    remedy = "If nothing was trained or chosen on them, judge on all samples (--all-samples)."
    if not kept:
        return f"No sample is held back: all may have been trained on. Run on others. {remedy}"
    return (
        f"Only the {kept:,} of {samples:,} samples that are held back count, since the others may "
        f"have been trained on. {remedy}"
    )
