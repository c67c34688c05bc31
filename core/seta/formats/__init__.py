"""Text formats that people type or open: TOML settings, and CSV for spreadsheets."""
