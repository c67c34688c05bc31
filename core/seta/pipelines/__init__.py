"""Defining a pipeline, checking the definition, and loading one from a file."""
