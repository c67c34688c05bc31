"""The data that each sample pipeline runs on when it is given none."""
