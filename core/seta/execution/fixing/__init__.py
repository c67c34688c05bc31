"""Trying fixes: a baseline, and a run for each fix that reuses its calls."""
