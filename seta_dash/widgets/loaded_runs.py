"""The run that a page shows: named by the URL, and loaded once for all browsers."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import streamlit as st

from seta import SetaError
from seta.analysis import Advice, Results, parse_weights, weights_note
from seta.store import Header, list_runs, read_header
from seta_dash.hosting.confinement import run_path
from seta_dash.settings.config import load_config
from seta_dash.widgets.fragments import end_page, fragment
from seta_dash.widgets.navigation import ADVISED, failure, page_link, param, set_params
from seta_dash.widgets.progress import POLL_SECONDS, show_progress
from seta_dash.widgets.text import empty_state, escape, show_error

_T = TypeVar("_T")
_RUNS_KEPT = 4
_FIGURES_KEPT = 256
# Drawing a growing run more often would take the processor from it, and clicks from the reader.
_REDRAW_SECONDS = 8

_lock = threading.Lock()
_loaded: OrderedDict[Path, Results] = OrderedDict()
_derived: WeakKeyDictionary[Results, OrderedDict[Hashable, Any]] = WeakKeyDictionary()


def current_results(*, whole: bool = False) -> Results:
    """The URL's run, weighted. Stops the page, saying why, if there is nothing to show yet.

    Unless `whole`, it has only the pairs that the URL's definition of failure is about.
    """
    run_id = param("run") or latest_run()
    if run_id is None:
        empty_state("There is no run yet.", "Start one from the Runs page.")
        page_link("runs", "Runs", icon=":material/list:")
        end_page()
    set_params(run=run_id)
    results = results_of(run_id)
    header = results.header
    if header.is_live:
        _follow(header, time.monotonic())
    if header.graph is None:
        if header.is_live:
            empty_state("This run has no results yet.", "They will appear here as they come.")
        else:
            empty_state(f"This run is {header.status}, with no results.", "See the Runs page.")
            if header.message:
                show_error(header.message, header.traceback)
        end_page()
    weights, lacking = _weights_for(results)
    results = results.weighted(weights)
    counted = weights_note(results.as_stored.table, results.weights) if results.weights else ""
    if note := f"{counted} {lacking}".strip():
        st.caption(f":material/balance: {escape(note)}")
    return results if whole else results.under(failure())


def _weights_for(results: Results) -> tuple[dict[str, float], str]:
    """The address keeps its weights from run to run, so they may name what this one lacks."""
    return results.applicable(parse_weights([param("weights") or ""]))


def default_advice(results: Results) -> Advice:
    return cached(results, "default advice", results.advice)


def settle_definition(run_id: str) -> tuple[str, ...]:
    """Works out what ADVISED stands for. Gives the definitions that the run can be put to."""
    st.session_state[ADVISED] = "any"
    # The page itself says what is wrong with a run that does not load.
    with suppress(SetaError):
        results = results_of(run_id)
        if param("failure") == ADVISED:
            weighted = results.weighted(_weights_for(results)[0])
            st.session_state[ADVISED] = default_advice(weighted).failure
            if not results.header.is_live:
                set_params(failure=failure())
        return results.table.failures
    return ("any", "output")


def latest_run() -> str | None:
    headers = list_runs(load_config().workspace)[0]
    best = next((one for one in headers if one.scored or one.is_live), next(iter(headers), None))
    return None if best is None else best.path.stem


def results_of(run_id: str) -> Results:
    """Raises SetaError unless `run_id` names a run in the workspace."""
    header = read_header(run_path(load_config().workspace, run_id))
    with _lock:
        known = _loaded.get(header.path)
        if known is None or state_of(known.header) != state_of(header):
            known = _loaded[header.path] = Results(header)
        known.header = header  # Its name, note and progress move without its results.
        _keep(_loaded, header.path, _RUNS_KEPT)
    return known


def cached(results: Results, key: Hashable, compute: Callable[[], _T]) -> _T:
    """`compute()`, shared by all browsers while `results` stand. Do not alter what it returns."""
    with _lock:
        known = _derived.setdefault(results, OrderedDict())
        if key in known:
            known.move_to_end(key)
            return cast(_T, known[key])
    value = compute()
    with _lock:
        known[key] = value
        _keep(known, key, _FIGURES_KEPT)
    return value


def state_of(header: Header) -> tuple[float, int, str, bool]:
    """Equal for two headers of one file when their results are."""
    return header.created, header.revision, header.status, header.graph is None


def _keep(entries: OrderedDict[Any, Any], newest: Hashable, most: int) -> None:
    entries.move_to_end(newest)
    while len(entries) > most:
        entries.popitem(last=False)


@fragment(every=POLL_SECONDS)
def _follow(drawn: Header, drawn_at: float) -> None:
    try:
        header = read_header(drawn.path)
    except SetaError as error:
        st.caption(escape(error))
        return
    due = not drawn.scored or time.monotonic() - drawn_at > _REDRAW_SECONDS
    has_moved = header.status != drawn.status or (header.graph and not drawn.graph)
    if has_moved or (due and header.scored != drawn.scored):
        st.rerun()
    show_progress(header, "Partial results. " if drawn.scored else "")
