"""From the scores of mixes of two versions to what each change did."""
