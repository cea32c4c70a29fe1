# Snakemake finds this folder beside the Snakefile. The workflow relies on it.
cores: all
rerun-triggers: [mtime] # Stamps decide what is stale, and tell Snakemake through the date of a marker.
rerun-incomplete: true
keep-going: true # One run's failure does not stop the others.
nolock: true # A lock of our own, which ends with its holder, guards each suite.
