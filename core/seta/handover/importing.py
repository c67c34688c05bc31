"""Taking in a run from elsewhere. Only its rows are copied, and none of it is executed."""

import os
import time
from pathlib import Path

import numpy as np

from seta.analysis.results import Results
from seta.analysis.triage.detail import load_pair, load_remarks
from seta.analysis.triage.worst import worst_pairs
from seta.errors import SetaError
from seta.store.copying import check_tables, copy_run, drafting
from seta.store.database import damaged, explained
from seta.store.header import read_header
from seta.store.workspace import new_path

_PAIRS_OPENED = 20


def import_run(path: str | os.PathLike[str], workspace: str | os.PathLike[str] = ".seta") -> Path:
    """Checks the file and adds it to the workspace sealed: to read, never to resume.

    Args:
        path: A `.seta` file. No code in it is run.
        workspace: The folder of runs.

    Returns:
        The path of the copy.

    Raises:
        SetaError: The file is missing, damaged, or from a newer version.

    Example:
        >>> seta.open_run(import_run(run.path, "received"))
    """
    file = Path(path)
    check_tables(file)
    target = new_path(Path(workspace), read_header(file).name)
    with drafting(target) as draft:
        try:
            with explained(file):
                copy_run(file, draft, more_meta={"imported": time.time()})
            _check_contents(Results(read_header(draft)))
        except SetaError as error:
            raise SetaError(str(error).replace(str(draft), str(file))) from error
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise SetaError(damaged(file, f"{type(error).__name__}: {error}")) from error
    return target


def _check_contents(results: Results) -> None:
    """Reads it as the pages will, so that a bad file is refused now and not on some later click."""
    header, table = results.header, results.with_added_levels.table
    texts = [header.message, header.traceback, header.meta.get("log", ""), *table.graph.names]
    texts += [*header.meta.get("notes", ()), *(one.name for one in results.samples.values())]
    texts += [text for tags, comment in load_remarks(header).values() for text in (*tags, comment)]
    texts += [*header.settings.perturbations, *(one.perturbation for one in table.conditions)]
    texts += header.meta.get("versions", {}).values()
    if not all(isinstance(text, str) for text in (header.status, *texts)):
        raise ValueError("a name, note or tag is not text")
    counts = header.planned, header.done, header.scored, header.failed, header.calls, header.seconds
    if not all(isinstance(n, int | float) and n >= 0 for n in (*counts, header.revision)):
        raise ValueError("its progress is not in numbers")
    if [condition.id for condition in table.conditions] != list(range(len(table.conditions))):
        raise ValueError("its conditions are not numbered in order")
    if not (np.isfinite(table.weight) & (table.weight > 0)).all():
        raise ValueError("a sample's weight is not a positive number")
    if len(table) and table.condition.max() >= len(table.conditions):
        raise ValueError("a pair has no condition")
    if not set(table.sample.tolist()) <= results.samples.keys():
        raise ValueError("a pair has no sample")
    time.localtime(header.created)
    _ = header.reused, header.exports, header.added_pairs, results.table
    for sample in results.samples.values():
        _ = sample.label, sample.meta, sample.features
    if header.has_faults:
        faults = results.fault_pairs
        if not set(faults.table.sample.tolist()) <= results.samples.keys():
            raise ValueError("a pair has no sample")
        for one in faults.faults.values():
            table.graph.index(one.component or "")
    for failure in table.failures:
        results.advice(failure)
        results.health(failure)
    for pair in worst_pairs(table, "any", _PAIRS_OPENED):
        load_pair(header, pair)
