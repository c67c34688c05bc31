"""One short script for each view of the dashboard."""
