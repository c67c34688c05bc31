"""Records, then typed plot data, then a Plotly figure. Nothing here imports Streamlit."""
