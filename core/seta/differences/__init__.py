"""What changed between a clean and a perturbed output, in terms that many pairs can share."""
