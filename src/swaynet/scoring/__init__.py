"""Error measures and the classical baselines."""
