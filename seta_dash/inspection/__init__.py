"""Learning about a pipeline before a run. Its code runs in a child process, never in the server."""
