"""Operating limits: how strong a perturbation may be before the final answer gives way."""
