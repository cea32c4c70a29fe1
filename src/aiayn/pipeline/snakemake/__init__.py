"""The only code that knows about Snakemake. It uses Snakemake's command line, rule syntax and logger plugins."""
