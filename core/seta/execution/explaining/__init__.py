"""Running mixes of two versions of a pipeline, to find which change broke it."""
