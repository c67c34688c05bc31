"""The runs of the workspace."""

import streamlit as st

st.title("Runs")
