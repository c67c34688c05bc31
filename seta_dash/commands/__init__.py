"""One module for each command of `seta`. They import the engine only when they run."""
