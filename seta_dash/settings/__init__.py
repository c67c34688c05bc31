"""What to run and how: `seta.toml`, pipelines by name, and the first run."""
