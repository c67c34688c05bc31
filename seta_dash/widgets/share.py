"""The cards of the Share page. A file is made only when asked for, outside the workspace."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from seta.analysis import Results, held_back_rows
from seta.handover import export_dataset, export_run
from seta_dash.hosting import actions
from seta_dash.reports import flat_tables
from seta_dash.reports.formats import encoded, in_memory, run_json
from seta_dash.reports.html import EXAMPLES, run_html
from seta_dash.reports.markdown import run_markdown
from seta_dash.widgets.clicks import once
from seta_dash.widgets.controls import kept
from seta_dash.widgets.downloads import download, save
from seta_dash.widgets.navigation import ADVISED, go
from seta_dash.widgets.text import errors_shown, escape

_CONTENTS = {"whole": "Everything", "slim": "The worst examples", "strip": "No data"}
_ENDINGS = {"whole": "-handover.seta", "slim": "-slimmed.seta", "strip": "-no-data.seta"}
_MEANINGS = {
    "whole": "All samples and outputs, with tags and comments.",
    "slim": "Samples of the worst failed pairs, and of those with tags or comments.",
    "strip": "No samples, outputs, labels, names, messages, comments or paths. Tags stay.",
}


def show_report(results: Results, failure: str) -> None:
    st.subheader("Report", anchor=False)
    st.caption("One page that opens with no server and no network, and prints well.")
    examples = 0
    if not results.header.settings.private:
        examples = kept(
            st.number_input,
            "Examples to show, as far as 10 MB allows",
            key="examples",
            value=EXAMPLES,
            min_value=0,
            max_value=100,
        )
    with st.container(horizontal=True):
        for label, suffix, write in (
            ("HTML report", "html", partial(run_html, examples=examples, fit=True)),
            ("Markdown", "md", run_markdown),
            ("JSON", "json", run_json),
        ):
            _download(results, label, f".{suffix}", partial(_text, write, results, failure))


def show_tables(results: Results) -> None:
    st.subheader("Tables", anchor=False)
    st.caption("A row for each pair, with tags and comments; a row for each call, with its output.")
    for table in flat_tables.TABLES:
        with st.container(horizontal=True):
            for label, write in (("CSV", flat_tables.as_csv), ("Parquet", flat_tables.as_parquet)):
                make = partial(_table, write, results, table)
                _download(results, f"{table.title()} as {label}", f"-{table}.{label.lower()}", make)


def show_handover(results: Results, failure: str) -> None:
    st.subheader("Hand the run over", anchor=False)
    st.caption("One file for another dashboard, with the same rates and attribution.")
    names, meanings = _CONTENTS, _MEANINGS
    if results.header.settings.private:
        names = {"whole": "All that this run has", "strip": _CONTENTS["strip"]}
        meanings = _MEANINGS | {
            "whole": "Figures, tags and comments. It has no samples or outputs."
        }
    contents = kept(
        st.radio,
        "It holds",
        key="contents",
        value="whole",
        options=list(names),
        format_func=names.__getitem__,
        horizontal=True,
    )
    st.caption(meanings[contents])
    worst = None
    if contents == "slim":
        worst = kept(st.number_input, "Failed pairs to keep", key="slim", value=50, min_value=0)
    write = partial(export_run, results, worst=worst, strip=contents == "strip", failure=failure)
    _download(results, "Run file", _ENDINGS[contents], partial(in_memory, "run.seta", write))


def show_dataset(results: Results, failure: str) -> None:
    st.subheader("Data set for retraining", anchor=False)
    st.caption("The perturbed samples of failed pairs, with their labels; boxes as COCO JSON.")
    rows = results.table.failed(failure)
    if results.header.settings.private or not rows.any():
        st.caption(
            "This run holds no samples." if rows.any() else "No pair failed, so there is none."
        )
        return
    component = kept(
        st.selectbox,
        "For retraining",
        key="data set of",
        value="",
        options=["", *results.table.graph.names],
        format_func=lambda name: f"{name}: its own inputs and outputs" if name else "The pipeline",
    )
    hold_back = kept(
        st.checkbox,
        "Hold back half of the samples",
        key="hold back",
        value=True,
        help="Always the same half. Compare and gate then judge later runs on that half alone.",
    )
    failed = max(1, int((rows & ~(held_back_rows(results) & hold_back)).sum()))
    label = f"The worst, of {failed:,} failed pairs"
    worst = kept(st.number_input, label, key="data set", value=200, min_value=1, max_value=failed)
    # Made in the draw, since only making it shows whether any samples had to be left out.
    if st.button("Data set", icon=":material/download:"):
        with errors_shown(), st.spinner("Writing the samples"):
            made = []
            write = partial(
                export_dataset,
                results,
                failure=failure,
                worst=worst,
                component=component or None,
                hold_back=hold_back,
            )
            data = in_memory("failures.zip", lambda path: made.append(write(path)))
            st.caption(escape(made[0]))
            save("Data set", lambda: data, f"{results.header.path.stem}-failures.zip")


def show_import() -> None:
    with st.popover("Import a run", icon=":material/upload:"), errors_shown():
        upload = st.file_uploader("A run file from another machine", type="seta")
        st.caption("The file is checked, and none of its code is run. It cannot be resumed here.")
        if upload is not None and st.button("Import", key="once-import", type="primary"):
            path = once(f"import {upload.file_id}", partial(actions.import_run, upload))
            go("attribution", run=path.stem, failure=ADVISED)


def _download(results: Results, label: str, ending: str, make: Callable[[], bytes]) -> None:
    kind = "primary" if ending == ".html" else "secondary"
    download(label, make, f"{results.header.path.stem}{ending}", type=kind)


def _text(write: Callable[[Results, str], str], results: Results, failure: str) -> bytes:
    return encoded(write(results, failure))


def _table(write: Callable[..., bytes], results: Results, table: str) -> bytes:
    return write(flat_tables.flat_table(results, table))
