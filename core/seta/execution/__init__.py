"""Carrying out a run: calling models, in this process or in workers, and recording it."""
