"""Which fix to ship: real replacements and cleaners, tried on the run's samples."""

import streamlit as st

from seta.analysis import tried_fixes_of
from seta.execution import attempt_on
from seta_dash.widgets import fixes
from seta_dash.widgets.fragments import end_page
from seta_dash.widgets.loaded_runs import current_results
from seta_dash.widgets.text import show_error

st.title("Fixes", anchor=False)
results = current_results(whole=True)
header = results.header
attempt = attempt_on(header.path)
if attempt.is_live:
    fixes.follow(header)
    end_page()

if attempt.error:
    show_error(attempt.error)
if tried := tried_fixes_of(header.path):
    fixes.show_result(tried)
fixes.show_start(results, again=tried is not None)
