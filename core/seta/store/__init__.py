"""The run file: one SQLite database, with no pickle in it."""
