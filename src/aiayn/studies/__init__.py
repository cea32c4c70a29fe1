"""Measurements of what the paper argues but does not test: Table 1, and three experiments on synthetic data."""
