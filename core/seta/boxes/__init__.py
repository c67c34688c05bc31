"""Boxes and tracks: reading them from what models return, and matching two sets of them."""
