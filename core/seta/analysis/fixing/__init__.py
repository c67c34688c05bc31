"""Which fix to ship: what each did to every pair, the choice among them, and its report."""
