"""The stages of a suite, which of them are stale, and how Snakemake is told."""
