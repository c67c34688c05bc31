"""The command line, the dashboard's charts and widgets, and reports."""
