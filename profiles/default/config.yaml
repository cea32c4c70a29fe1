# Snakemake finds this folder beside the Snakefile. The workflow relies on it.
cores: all
rerun-triggers: [mtime] # aiayn decides what is stale, and gives each stale job a new marker file as an input.
rerun-incomplete: true
keep-going: true # One run's failure does not stop the others.
nolock: true # aiayn has its own lock on each suite, which is released when its process dies.
