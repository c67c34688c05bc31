"""A run, written out for people and programs."""
