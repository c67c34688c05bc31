"""Cooperative games and their Shapley values. Nothing here knows about pipelines."""
