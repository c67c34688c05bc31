"""Running a pipeline on a sample, judging it against the clean trace, and replaying it."""
