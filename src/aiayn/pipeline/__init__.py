"""The stages of a suite, which of them are stale, and how that is passed to Snakemake."""
