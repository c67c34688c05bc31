"""A selection of pairs as a zip: a table of all of them, and the samples of the first."""

import io
import json
import re
import time
import zipfile
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from seta import SetaError
from seta.analysis import (
    Results,
    Selection,
    clean_sample,
    load_remarks,
    pairs_frame,
    weights_note,
    weights_text,
)
from seta.formats.spreadsheet import to_csv
from seta.kinds import RECORD, kind_of
from seta.pair_filters import selected_rows
from seta.store import condition_of, sample_of, storable
from seta.values import Unstored, with_field
from seta_dash.panels.samples import seen_by_models
from seta_dash.panels.values import as_text

MOST_PAIRS, MOST_MEGABYTES, MOST_SECONDS = 200, 200, 60


def selection_archive(
    results: Results,
    pair_ids: Sequence[int],
    selection: Selection | None = None,
    failure: str = "any",
) -> bytes:
    """Samples are added in the order given, until a cap is reached. pairs.csv says which were.

    selection.txt says how the pairs were chosen, if a `selection` chose them.
    """
    header, table = results.header, results.table
    frame = pairs_frame(table.select(np.isin(table.ids, pair_ids)), results.samples, [])
    frame = frame.set_index("pair").loc[list(pair_ids)].drop(columns=["status", "reason"])
    buffer, deadline = io.BytesIO(), time.monotonic() + MOST_SECONDS
    written: dict[int, tuple[str, str, str]] = {}
    clean_files: dict[int, str] = {}
    with zipfile.ZipFile(buffer, "w") as archive:
        for pair in pair_ids[:MOST_PAIRS]:
            if buffer.tell() > MOST_MEGABYTES * 1e6 or time.monotonic() > deadline:
                break
            sample, condition = sample_of(pair), header.conditions[condition_of(pair)]
            try:
                if sample not in clean_files:
                    stem = f"clean/{sample}-{_slug(results.samples[sample].name)}"
                    clean_files[sample] = _write(archive, stem, clean_sample(header, sample).value)
                seen = seen_by_models(header, pair)
            except SetaError as error:
                written[pair] = clean_files.get(sample, ""), "", str(error)
                continue
            stem = f"perturbed/{pair}-{_slug(condition.perturbation)}-{condition.severity}"
            why = seen.value.reason if isinstance(seen.value, Unstored) else ""
            written[pair] = (
                clean_files[sample],
                _write(archive, stem, seen.value),
                seen.notice or why,
            )
        remarks, left_out = load_remarks(header), ("", "", "over the cap of this download")
        extra = pd.DataFrame(
            [(*written.get(pair, left_out), *remarks.get(pair, ([], ""))) for pair in pair_ids],
            index=frame.index,
            columns=["clean_file", "perturbed_file", "notice", "tags", "comment"],
        )
        frame = frame.join(extra)
        if selection:
            archive.writestr("selection.txt", storable(_described(results, selection, failure)))
        if selection and selection.thresholds:
            failing = selected_rows(Selection(thresholds=selection.thresholds), results, failure)
            frame["failed_at_moved_thresholds"] = frame.index.isin(table.ids[failing])
        for column in ("violating", "tags"):
            # As in the run's own tables: a name may hold a comma.
            frame[column] = [json.dumps(list(names), ensure_ascii=False) for names in frame[column]]
        text = storable(to_csv(frame)).encode("utf-8-sig")
        archive.writestr("pairs.csv", text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _described(results: Results, selection: Selection, failure: str) -> str:
    run = results.header.path.stem
    lines = [f"Run {run}, failure={failure}", *selection.describe(results.table.graph)]
    if selection.thresholds:
        lines.append("Only failed_at_moved_thresholds is scored again; other columns are as run.")
    if results.weights:
        lines.append(weights_note(results.as_stored.table, results.weights))
    # Even if there are none, since a link without weights takes those of the reader's seta.toml.
    view = {"run": run, "failure": failure, "weights": weights_text(results.weights)}
    query = urlencode(view | {"outcome": selection.outcome} | selection.to_params())
    return "\n".join([*lines, f"/triage?{query}", ""])


def _write(archive: zipfile.ZipFile, stem: str, value: Any) -> str:
    """The name that it got, or nothing if the run does not hold it."""
    if isinstance(value, Unstored):
        return ""
    kind = kind_of(value)
    if kind.suffix and kind.is_usable(value):
        name, data = stem + kind.suffix, kind.to_bytes(value)
    elif isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        name, data = f"{stem}.npy", buffer.getvalue()
    else:
        # A record's images and audio become files, which its JSON names.
        for place, (path, part) in enumerate(RECORD.leaves(value).items()):
            if kind_of(part).folder:
                value = with_field(value, path, _write(archive, f"{stem}-{place}", part))
        name, data = _as_json(stem, value)
    archive.writestr(name, data)
    return name


def _as_json(stem: str, value: Any) -> tuple[str, bytes]:
    def plain(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            return part.tolist()
        return sorted(part, key=repr) if isinstance(part, frozenset) else vars(part)

    try:
        return f"{stem}.json", json.dumps(value, default=plain).encode()
    except TypeError:
        return f"{stem}.described.txt", storable(as_text(value, 1_000_000)).encode()


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_+]+", "-", text).strip("-")[-60:]
