"""Failure groups: a component's own errors, gathered by what changed."""
