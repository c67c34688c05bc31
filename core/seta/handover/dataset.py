"""The perturbed samples of failed pairs, with their labels, as a data set to retrain on."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seta.analysis.compare.comparison import RunLike, results_of
from seta.analysis.held_back import held_back_rows, note_export
from seta.analysis.phrasing import counted
from seta.analysis.results import Results
from seta.analysis.triage.detail import PairDetail, load_pair, perturbed_sample
from seta.analysis.triage.worst import worst_pairs
from seta.data.columns import LABEL_NAMES, PATH_NAMES, TEXT_NAMES, fold
from seta.errors import SetaError
from seta.geometry import move
from seta.handover.coco import Coco
from seta.handover.component_calls import call_examples
from seta.kinds import is_image, kind_of
from seta.values.encoding import Unstored
from seta.values.plain import plain

# The reader would take a meta field of such a name for the sample, its label or its id.
_RESERVED = {*PATH_NAMES, *TEXT_NAMES, *LABEL_NAMES, "id"}


@dataclass(frozen=True)
class Dataset:
    """`skipped` samples were not kept and could not be made again exactly as the models saw them.

    `model_labelled` ones got the boxes, or a component's output, of their clean trace. `held_back`
    failed pairs were left out, to judge a retrained model on.
    """

    path: Path
    samples: int
    skipped: int
    model_labelled: int
    held_back: int

    def __str__(self) -> str:
        parts = [f"{counted(self.samples, 'example')} written."]
        if self.skipped:
            parts.append(f"{self.skipped:,} were not kept and could not be made again exactly.")
        if self.model_labelled:
            parts.append(f"{self.model_labelled:,} are model-labelled, from the clean trace.")
        if self.held_back:
            parts.append(
                f"Half of the samples, with {counted(self.held_back, 'failed pair')}, are held "
                "back: later runs are compared and gated on those."
            )
        return " ".join(parts)


def export_dataset(
    run: RunLike,
    path: str | os.PathLike[str],
    *,
    failure: str = "any",
    worst: int | None = None,
    component: str | None = None,
    hold_back: bool = True,
) -> Dataset:
    """Writes the perturbed samples of failed pairs, with labels, for `seta.load_samples` to read.

    The export is noted in the run, and later runs are judged on the samples that it held back.

    Args:
        run: A run, or its path.
        path: A new folder, or a new file that ends in .zip.
        failure: What fails a pair: "any", "output" or "wrong".
        worst: Only this many pairs, the worst first.
        component: Write this component's failing calls instead: its inputs, and the right output.
        hold_back: Leave out half of the samples, the same half each time.

    Returns:
        Its `.path`, and the numbers of `.samples`, of those `.skipped` since they could not be made
        again exactly, of those that are `.model_labelled`, and of failed pairs `.held_back`.

    Raises:
        SetaError: The run is private or read-only, no pair failed, or `path` exists or cannot be
            written.

    Example:
        >>> print(export_dataset(run, "failures.zip", worst=500))
    """
    results, target = results_of(run), Path(path)
    if results.header.settings.private:
        raise SetaError("This run holds no samples: it is private. Export from one that is not.")
    if worst is not None and worst < 1:
        raise SetaError(f"The number of examples must be 1 or more, not {worst}.")
    table = results.table
    failed = table.failed(failure)
    if component is not None:
        failed = failed & table.differs[:, table.graph.index(component)]
    if not failed.any():
        where = "" if component is None else f" with {component} out of spec"
        raise SetaError(
            f"No pair failed{where}, so there is nothing to retrain on. Try higher severities."
        )
    held = failed & held_back_rows(results) & hold_back
    if not (pairs := worst_pairs(table, failure, worst, failed & ~held)):
        raise SetaError(
            "Every failed pair is of a held-back sample. Run on more samples, or export them all "
            "(--no-hold-back) and judge the retrained model on others."
        )
    if target.is_file() or (target.is_dir() and any(target.iterdir())):
        raise SetaError(f"{target} exists already. Delete it, or choose another name.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft", dir=target.parent) as drafts:
            made = Path(drafts, "samples")
            made.mkdir()
            files = _write(results, sorted(pairs), made, component)
            if target.suffix.lower() == ".zip":
                made = Path(shutil.make_archive(str(made), "zip", made))
            note_export(results, hold_back)
            made.replace(target)
    except OSError as error:
        raise SetaError(
            f"Cannot write {target}: {error.strerror}. Choose another place."
        ) from error
    return Dataset(target, len(files.rows), files.skipped, files.model_labelled, int(held.sum()))


def _write(results: Results, pairs: list[int], folder: Path, component: str | None) -> "_Files":
    files = _Files(results, folder)
    for pair in pairs:
        seen = perturbed_sample(results.header, pair)
        if seen.notice or isinstance(seen.value, Unstored):
            files.skipped += 1
        elif component is None:
            files.add_sample(load_pair(results.header, pair), seen.value)
        else:
            files.add_calls(load_pair(results.header, pair), component, seen.value)
    if not files.rows and files.skipped:
        raise SetaError("This run kept none of its failing samples. Export from the whole run.")
    if not files.rows:
        raise SetaError(
            f"No failing call of {component} has a known right output: its errors are inherited, "
            "or it is wrong on the clean sample too. Export the component that the advice names."
        )
    files.finish()
    return files


class _Files:
    """A data set while it is written: its media at once, and its manifest at the end."""

    def __init__(self, results: Results, folder: Path) -> None:
        self._results, self._folder, header = results, folder, results.header
        self._coco = Coco(header.name, header.meta.get("data", {}).get("categories", []))
        self._arrays: list[Any] = []
        self.rows: list[dict[str, Any]] = []
        self.skipped = self.model_labelled = 0

    def add_sample(self, detail: PairDetail, value: Any) -> None:
        sample = self._results.samples[detail.sample]
        label, meta = sample.label, dict(sample.meta)
        cells = self._cells(value, _stem(detail))
        if is_image(value) and self._coco.add(cells["path"], value, detail, meta):
            meta = {key: value for key, value in meta.items() if key not in ("objects", "crowds")}
        if detail.frame:
            label, meta = (move(one, detail.frame, None, clip=True) for one in (label, meta))
        self._add_row(detail, cells, {"label": plain(label)}, meta)

    def add_calls(self, detail: PairDetail, component: str, sample: Any) -> None:
        for call in call_examples(self._results, detail, component, sample):
            if isinstance(call.value, Unstored):
                self.skipped += 1
                continue
            stem, kind = f"{_stem(detail)}-{call.position}", kind_of(call.output)
            label = call.output
            if kind.folder and kind.is_usable(label):
                label = kind.export(label, self._folder, f"{stem}-output")["path"]
            whose = "model-labelled" if call.is_model_labelled else "true"
            ours = {"label": plain(label), "labelling": whose}
            self._add_row(detail, self._cells(call.value, stem), ours, {})
            self.model_labelled += call.is_model_labelled

    def finish(self) -> None:
        if self._arrays:
            _write_arrays(self._arrays, self.rows, self._folder)
        else:
            lines = "".join(f"{json.dumps(row)}\n" for row in self.rows)
            (self._folder / "samples.jsonl").write_text(lines, encoding="utf-8")
        if self._coco.images:
            document = json.dumps(self._coco.document())
            (self._folder / "annotations.json").write_text(document, encoding="utf-8")
            self.model_labelled += self._coco.model_labelled

    def _cells(self, value: Any, stem: str) -> dict[str, Any]:
        cells = kind_of(value).export(value, self._folder, stem)
        if not cells:  # Arrays share one file.
            self._arrays.append(value)
        return cells

    def _add_row(
        self, detail: PairDetail, cells: dict[str, Any], ours: dict[str, Any], meta: dict[str, Any]
    ) -> None:
        ours = ours | {
            "clean_sample": self._results.samples[detail.sample].name,
            "perturbation": detail.condition.perturbation,
            "severity": detail.condition.severity,
            "pair": detail.id,
        }
        cells = {f"field_{key}" if key in ours else key: cell for key, cell in plain(cells).items()}
        self.rows.append(cells | ours | _renamed(plain(meta), cells | ours))


def _stem(detail: PairDetail) -> str:
    slug = re.sub(r"[^\w+-]+", "_", detail.condition.perturbation, flags=re.ASCII)[:40]
    return f"{detail.id:09d}-{slug}-{detail.condition.severity}"


def _renamed(meta: Mapping[str, Any], taken: Mapping[str, Any]) -> dict[str, Any]:
    return {
        f"meta_{key}" if fold(key) in _RESERVED or key in taken else key: value
        for key, value in meta.items()
    }


def _write_arrays(arrays: list[Any], rows: list[dict[str, Any]], folder: Path) -> None:
    try:
        stacked = np.stack(arrays)
    except (ValueError, TypeError):
        stacked = np.array(None)
    if stacked.dtype.kind not in "biuf" or len(arrays) != len(rows):
        raise SetaError(
            "A data set holds images, sound, video, text, or numbers and arrays of one shape; "
            f"this run's samples are of type {type(arrays[0]).__name__}. Export the calls as "
            "Parquet instead."
        )
    columns: dict[str, Any] = {"x": stacked}
    for name in dict.fromkeys(key for row in rows for key in row):
        cells = [row.get(name) for row in rows]
        if any(cell is not None for cell in cells):
            is_flat = all(isinstance(cell, str | int | float) for cell in cells)
            key = {"label": "labels", "x": "meta_x", "allow_pickle": "meta_allow_pickle"}.get(
                name, name
            )
            columns[key] = np.array(cells if is_flat else [json.dumps(cell) for cell in cells])
    np.savez(folder / "samples.npz", **columns)
